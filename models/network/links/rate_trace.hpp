#pragma once

#include <vector>

#include "sim/base/named_values.hpp"
#include "sim/core/types.hpp"
#include "sim/io/file_part.hpp"

namespace hearsay {

/// A rate that changes in steps. Each holds from its start until the next, and the first starts at 0.
struct RateTrace {
    /// Appends a step, unless the rate stays as it is.
    void add(Time start, double rate);

    [[nodiscard]] double rate_at(Time time) const;
    /// The first change after `time`, or never.
    [[nodiscard]] Time next_change(Time time) const;
    /// How many bits could have passed by then.
    [[nodiscard]] double bits_until(Time time) const;

    std::vector<Time> starts;
    Numbers rates;                ///< in bit/s
    Time period = Time::never();  ///< after which it repeats
};

struct ThroughputTable {
    RateTrace trace{};
    std::string remark{};  ///< a note on how it was read, with a leading semicolon
    std::optional<FilePart> used_part{};
};

struct ThroughputOptions {
    double unit = 1;                 ///< the table's unit, in bit/s
    std::string column{};            ///< the name or the number of the rates' column, or empty
    std::optional<double> origin{};  ///< the table's time at which the run starts
};

/// A table of times and rates, perhaps with more columns.
ThroughputTable parse_throughput(std::string_view text, const std::string& file, const ThroughputOptions& options);

}  // namespace hearsay
