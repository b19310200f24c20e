#pragma once

#include "tools/report/plot.hpp"
#include "tools/statistics/study_summary.hpp"

namespace hearsay {

/// The scenario's `plots`, or those that suit its problem.
Json chosen_plots(const Digest& digest);

/// One plot, or one for each of its panels, which share their axes. `number` counts from 1.
std::vector<Plot> make_plots(const Digest& digest, const Json& choice, std::size_t number);

/// The same choice against each other cost that the runs have. None for final values.
std::vector<Json> against_other_costs(const Digest& digest, const Json& choice);

}  // namespace hearsay
