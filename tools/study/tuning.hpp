#pragma once

#include "tools/study/result_folder.hpp"

namespace hearsay {

/// Each point's grid, point by point; none if the scenario has no `tune`.
std::vector<Point> list_trials(const Scenario& scenario);

/// The metric that `tune` compares, as written in the scenario.
Settings tuned_metric(const Scenario& scenario);

/// Once every trial has run: the scenario's points with their winners. Fills in `manifest.tuning`.
std::vector<Point> choose_winners(const Scenario& scenario, const ResultFolder& folder, Manifest& manifest);

/// What a reader should know of the search: winners on a grid's edge, and grids of unequal size.
Lines tuning_warnings(const Json& tuning);

}  // namespace hearsay
