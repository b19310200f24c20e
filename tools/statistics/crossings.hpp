#pragma once

#include "tools/statistics/averages.hpp"

namespace hearsay {

/// Where one run first met a target.
struct Crossing {
    NamedValues row;
    bool is_exact;  ///< if false, an earlier unmeasured round may also have met it
};

/// Empty if the run never met the target.
std::optional<Crossing> find_crossing(const RunResult& run, const Target& target);

/// What the runs of one point spent until they met a target.
struct CostToTarget {
    /// A run that failed does not count as reaching the target.
    void add(const RunResult& run, std::size_t repeat, const Target& target);

    std::size_t reached = 0;
    std::size_t at_start = 0;  ///< of those, the runs that met it in their initial state
    bool is_bound = false;     ///< some run may have met it between two of its measurements
    Averages costs{};
    ValuesByRepeat by_repeat{};
};

}  // namespace hearsay
