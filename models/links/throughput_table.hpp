#pragma once

#include "models/links/rate_trace.hpp"
#include "sim/config/file_part.hpp"

namespace hearsay {

struct ThroughputTable {
    RateTrace trace{};
    std::string remark{};  ///< on how it was read, with its leading semicolon
    std::optional<FilePart> used_part{};
};

/// A table of times and rates, perhaps with more columns. A rate of 1 is `unit` bits a second. `column` is the name or
/// the number of the rates' column, or is empty.
ThroughputTable parse_throughput(std::string_view text, const std::string& file, double unit,
                                 const std::string& column = "");

}  // namespace hearsay
