#pragma once

#include "tools/results/result_folder.hpp"

namespace hearsay {

/// Where one run first met a target.
struct Crossing {
    NamedValues row;
    bool is_exact;  ///< else an earlier round, which was not measured, may have met it too
};

/// Empty if the run never did.
std::optional<Crossing> find_crossing(const RunResult& run, const Target& target);

/// What a plot's `target` asks for: one for each of its metrics.
std::vector<Target> targets_of(const Json& plot, const Json& sweep);

/// Whether a plot shows final values and not curves.
bool shows_final_values(const Json& plot, const Json& sweep);

Lines plotted_metrics(const Json& plot);
bool is_plotted(const Json& plot, const Point& point);

}  // namespace hearsay
