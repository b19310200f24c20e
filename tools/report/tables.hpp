#pragma once

#include "tools/report/table.hpp"
#include "tools/statistics/study_summary.hpp"

namespace hearsay {

// A `limit` on the number of points is shared among the variants.

/// Means over repeats, with 95% intervals.
Table final_values(const StudySummary& summary, std::size_t limit);

/// Each variant's paired difference from the baseline, with the verdict. It has no rows if nothing is compared.
Table comparisons_table(const StudySummary& summary, std::size_t limit);

/// One sentence for each variant and compared metric; none if there would be many.
Lines summarize_verdicts(const StudySummary& summary);

/// What the runs spent until they first met each plot's target. Without targets, a study that compares points gets one
/// table for a final value of its first plot.
std::vector<Table> cost_tables(const StudySummary& summary, const Json& plots, std::size_t limit);

/// It has no rows if no slope was fitted.
Table slopes_table(const StudySummary& summary);

Table tuning_table(const StudySummary& summary);
/// The whole grid, with the losing scores.
Table trials_table(const StudySummary& summary);

/// The most used links of each point's first run. It has no rows unless the medium names some.
Table busiest_links(const StudySummary& summary);

/// Each distinct note, with the points and runs that it applies to unless it applies to all.
Lines gather_notes(const StudySummary& summary);

}  // namespace hearsay
