#pragma once

#include "tools/results/result_folder.hpp"

namespace hearsay {

/// Each point's grid, point by point; none if the scenario has no `tune`.
std::vector<Point> list_trials(const Scenario& scenario);

/// The metric that `tune` compares, as written in the scenario.
Settings tuned_metric(const Scenario& scenario);

/// What a trial must measure for that.
Lines metrics_of_trials(const Scenario& scenario);
/// A trial's curves have at least this many points, so that they show nodes that fly apart.
constexpr std::size_t kPointsOfTrial = 16;

/// Beside the epsilon of a run whose parameters were tuned.
constexpr const char* kTunedOnPrivateData = "had parameters tuned on the private data, which epsilon does not cover";
/// Adds a note to that effect if it applies, and returns whether it does.
bool note_private_tuning(const Point& point, const Json& resolved, NamedValues& analysis);

/// Once every trial has run: the scenario's points with their winners. Fills in `manifest.tuning`.
std::vector<Point> choose_winners(const Scenario& scenario, const ResultFolder& folder, Manifest& manifest);

/// What a reader should know of the search: winners on a grid's edge, and grids of unequal size.
Lines tuning_warnings(const Json& tuning);

}  // namespace hearsay
