#pragma once

#include "tools/results/result_folder.hpp"

namespace hearsay {

/// Each point's grid, point by point; none if the scenario has no `tune`.
std::vector<Point> list_trials(const Scenario& scenario);

/// The metric that `tune` compares, as written in the scenario.
Settings tuned_metric(const Scenario& scenario);

/// The metrics that a trial must measure to be scored.
Lines metrics_of_trials(const Scenario& scenario);
/// The minimum number of points in a trial's curves, enough to detect nodes that drift apart.
constexpr std::size_t kPointsOfTrial = 16;

/// The caution shown with the epsilon of a tuned run.
constexpr const char* kTunedOnPrivateData = "had parameters tuned on the private data, which epsilon does not cover";
/// Adds a note if the run was tuned on private data, and returns whether it was.
bool note_private_tuning(const Json& resolved, NamedValues& analysis);

/// Once every trial has run: the scenario's points with their winners. Fills in `manifest.tuning`.
std::vector<Point> choose_winners(const Scenario& scenario, const ResultFolder& folder, Manifest& manifest);

/// Warns of winners on a grid's edge, and of grids of unequal size.
Lines tuning_warnings(const Json& tuning);

}  // namespace hearsay
