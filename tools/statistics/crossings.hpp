#pragma once

#include "tools/results/result_folder.hpp"

namespace hearsay {

/// Where one run first met a target.
struct Crossing {
    NamedValues row;
    bool is_exact;  ///< if false, an earlier unmeasured round may also have met it
};

/// Empty if the run never met the target.
std::optional<Crossing> find_crossing(const RunResult& run, const Target& target);

/// One target for each metric of a plot that has a `target`.
std::vector<Target> targets_of(const Json& plot, const Json& sweep);

/// Whether a plot shows final values and not curves.
bool shows_final_values(const Json& plot, const Json& sweep);

Lines plotted_metrics(const Json& plot);
bool is_plotted(const Json& plot, const Point& point);

}  // namespace hearsay
