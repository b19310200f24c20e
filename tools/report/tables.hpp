#pragma once

#include <optional>

#include "tools/report/table.hpp"
#include "tools/statistics/study_summary.hpp"

namespace hearsay {

/// Means over repeats, with 95% margins, for the first `limit` points.
Table final_values(const Digest& digest, std::size_t limit);

/// What the runs spent until they first met each plot's target. Without targets, a study that compares points gets one
/// table for the worst final value of its first plot.
std::vector<Table> cost_tables(const Digest& digest, const Json& plots);

Table tuning_table(const Digest& digest);
/// The whole grid, with the losing scores.
Table trials_table(const Digest& digest);

/// The most used links of each point's first run. It has no rows unless the medium names some.
Table busiest_links(const Digest& digest);

/// The analyses' sentences, each once, with the points and runs that it is about unless that is all of them.
Lines gather_notes(const Digest& digest);

/// What stands for a point in tables and legends.
std::string label_of(const Digest& digest, std::size_t point);

/// Without "analysis.", unless that tells it from another of these.
std::string name_among(const std::string& metric, const Lines& metrics);
bool is_caching(const Digest& digest);
/// Whether any point has the metric.
bool has_metric(const Digest& digest, const std::string& metric);
/// Whether a caching study has one that applies to all its runs.
/// As in "training accuracy": an accuracy that is not on test data says what it is on. Other names stay as they are.
std::string with_its_rows(const Digest& digest, const std::string& metric);
bool has_upper_bound(const Digest& digest);

}  // namespace hearsay
