#pragma once

#include <optional>

#include "tools/report/table.hpp"
#include "tools/statistics/study_summary.hpp"

namespace hearsay {

/// Means over repeats, with 95% margins, for the first `limit` points.
Table final_values(const StudySummary& summary, std::size_t limit);

/// What the runs spent until they first met each plot's target. Without targets, a study that compares points gets one
/// table for the worst final value of its first plot.
std::vector<Table> cost_tables(const StudySummary& summary, const Json& plots);

Table tuning_table(const StudySummary& summary);
/// The whole grid, with the losing scores.
Table trials_table(const StudySummary& summary);

/// The most used links of each point's first run. It has no rows unless the medium names some.
Table busiest_links(const StudySummary& summary);

/// The analyses' sentences, each once, with the points and runs that it is about unless that is all of them.
Lines gather_notes(const StudySummary& summary);

/// What stands for a point in tables and legends.
std::string label_of(const StudySummary& summary, std::size_t point);

/// Without "analysis.", unless that tells it from another of these.
std::string name_among(const std::string& metric, const Lines& metrics);
bool is_caching(const StudySummary& summary);
/// Whether any point has the metric.
bool has_metric(const StudySummary& summary, const std::string& metric);
/// Whether a caching study has one that applies to all its runs.
/// As in "training accuracy": an accuracy that is not on test data says what it is on. Other names stay as they are.
std::string with_its_rows(const StudySummary& summary, const std::string& metric);
bool has_upper_bound(const StudySummary& summary);

}  // namespace hearsay
