#pragma once

#include "models/network/links/rate_trace.hpp"
#include "sim/io/file_part.hpp"

namespace hearsay {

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
