#include "sim/config/units.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace hearsay {
namespace {

struct Unit {
    std::string_view name;
    double size;
};

// Within a table, a name that is a suffix of another comes after it.
constexpr Unit kTimes[]{{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 6e10}, {"h", 36e11}};
constexpr Unit kRates[]{{"kbit/s", 1e3}, {"Mbit/s", 1e6}, {"Gbit/s", 1e9}, {"bit/s", 1},
                        {"kB/s", 8e3},   {"MB/s", 8e6},   {"GB/s", 8e9},   {"B/s", 8}};
constexpr Unit kSizes[]{{"kB", 1e3},     {"MB", 1e6},     {"GB", 1e9}, {"KiB", 0x1p10},
                        {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"B", 1}};

struct Quantity {
    double count;
    double unit;
};

std::optional<Quantity> parse_quantity(std::string_view text, std::span<const Unit> units) {
    text = trim(text);
    for (const Unit& unit : units) {
        if (!text.ends_with(unit.name)) continue;
        const auto count = parse_number(text.substr(0, text.size() - unit.name.size()));
        if (count) return Quantity{*count, unit.size};
    }
    return std::nullopt;
}

std::optional<double> parse_scaled(std::string_view text, std::span<const Unit> units) {
    const auto quantity = parse_quantity(text, units);
    return quantity ? std::optional(quantity->count * quantity->unit) : std::nullopt;
}

}  // namespace

std::string_view trim(std::string_view text) {
    const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
    while (!text.empty() && blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && blank(text.back())) text.remove_suffix(1);
    return text;
}

std::string counted(std::size_t count, std::string_view noun) {
    const char* plural = noun.ends_with('s') ? "es" : "s";
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : plural);
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
    return lower;
}

std::optional<double> parse_decimal(std::string_view text) {
    text = trim(text);
    if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
    return value;
}

std::optional<double> parse_number(std::string_view text) {
    const std::size_t slash = text.find('/');
    if (slash == std::string_view::npos) return parse_decimal(text);
    const auto above = parse_decimal(text.substr(0, slash));
    const auto below = parse_decimal(text.substr(slash + 1));
    if (!above || !below || !std::isfinite(*above / *below)) return std::nullopt;
    return *above / *below;
}

std::optional<Time> parse_time(std::string_view text) {
    if (trim(text) == "0") return Time{};
    const auto time = parse_quantity(text, kTimes);
    if (!time || time->count < 0 || time->count * time->unit > 9e18) return std::nullopt;
    // A double has too few digits for days in nanoseconds, so plain decimals are read in two halves.
    double whole = std::floor(time->count);
    double fraction = time->count - whole;
    const std::string_view digits = trim(text).substr(0, trim(text).find_first_not_of("0123456789."));
    if (const std::size_t point = digits.find('.'); point != digits.npos && parse_decimal(digits) == time->count) {
        whole = parse_decimal(digits.substr(0, point)).value_or(0);
        fraction = parse_decimal(digits.substr(point)).value_or(0);
    }
    const std::int64_t ticks =
        static_cast<std::int64_t>(whole) * static_cast<std::int64_t>(time->unit) + std::llround(fraction * time->unit);
    return Time{std::max<std::int64_t>(ticks, time->count > 0 ? 1 : 0)};
}

std::optional<double> parse_rate(std::string_view text) { return parse_scaled(text, kRates); }
std::optional<double> parse_size(std::string_view text) { return parse_scaled(text, kSizes); }

std::string format_time(Time time) {
    constexpr std::array<std::string_view, 4> kNames{"ns", "us", "ms", "s"};
    std::size_t thousands = 0;
    std::int64_t unit = 1;
    for (; thousands < 3 && (time.ns >= unit * 1000 || time.ns == 0); ++thousands) unit *= 1000;
    std::string text = fmt::format("{}.{:0{}}", time.ns / unit, time.ns % unit, 3 * thousands);
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
    return text.append(kNames[thousands]);
}

std::string hex(std::uint64_t value) { return fmt::format("{:016x}", value); }

}  // namespace hearsay
