#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sim/core/types.hpp"

namespace hearsay {

/// A finite decimal number, and nothing else.
std::optional<double> parse_decimal(std::string_view text);
/// A decimal, or a fraction such as "1/6".
std::optional<double> parse_number(std::string_view text);
/// Exact to the tick, and at least one if it is positive. Empty if negative or past the clock's range.
std::optional<Time> parse_time(std::string_view text);
/// In bits per second.
std::optional<double> parse_rate(std::string_view text);
/// In bytes.
std::optional<double> parse_size(std::string_view text);

constexpr std::string_view kTimeUnits = "ns|us|ms|s|min|h";
constexpr std::string_view kRateUnits = "bit/s|kbit/s|Mbit/s|Gbit/s|B/s|kB/s|MB/s|GB/s";
constexpr std::string_view kSizeUnits = "B|kB|MB|GB|KiB|MiB|GiB";

/// Exact, in the largest unit up to seconds that keeps it at least 1: "1.5ms".
std::string format_time(Time time);

/// "1 row", "2 rows", "2 classes".
std::string counted(std::size_t count, std::string_view noun);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// Sixteen hexadecimal digits.
std::string hex(std::uint64_t value);

}  // namespace hearsay
