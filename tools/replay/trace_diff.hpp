#pragma once

#include "tools/replay/replayer.hpp"

namespace hearsay {

struct DiffOptions {
    bool with_payloads = true;
    /// Two values agree if |a − b| ≤ tolerance × max(1, |a|, |b|). Without one, their bits must be equal.
    std::optional<double> tolerance{};
    std::size_t context = 3;  ///< events shown on each side
};

struct TraceDiff {
    std::optional<std::string> difference{};  ///< the first, the events around it, and how the scenarios differ
    double largest_deviation = 0;             ///< among the values that agree, on the tolerance's scale
};

/// With a tolerance, values come from a trace if it has them, and otherwise from executing its run again.
TraceDiff compare_traces(TraceFile& a, TraceFile& b, const Lab& lab, const DiffOptions& options);

}  // namespace hearsay
