#pragma once

#include "tools/chart/chart.hpp"
#include "tools/statistics/study_summary.hpp"

namespace hearsay {

/// Writes report.html and plots/.
void write_report(const StudySummary& summary);

/// The results as text, for a terminal.
std::string describe_results(const StudySummary& summary);

/// An analysis's values and notes as text, one on each line.
std::string describe_analysis(const NamedValues& analysis);

/// The scenario's `plots`, or those that suit its problem.
Json chosen_plots(const StudySummary& summary);

/// One plot, or one for each of its panels, which share their axes. `number` counts from 1.
std::vector<Chart> make_plots(const StudySummary& summary, const Json& choice, std::size_t number);

/// A plot of a finished study that its scenario need not list. `given` has the keys of an entry of `plots`.
Chart plot_results(const ResultFolder& folder, const Json& given, const Registry& registry);

/// Copies of a plot with each other available cost on the x axis. None for plots of final values.
std::vector<Json> against_other_costs(const StudySummary& summary, const Json& choice);

}  // namespace hearsay
