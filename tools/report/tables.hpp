#pragma once

#include <optional>

#include "tools/report/table.hpp"
#include "tools/study/digest.hpp"

namespace hearsay {

/// Means over repeats, with 95% margins, for the first `limit` points.
Table final_values(const Digest& digest, std::size_t limit);

/// When each mean curve first reaches `target`. By default that is the worst final value, which all reach.
std::optional<Table> cost_to_reach(const Digest& digest, const std::string& metric, std::optional<double> target);

Table tuning_table(const Digest& digest);

/// The analyses' sentences, each once, with the points that it is about unless that is all of them.
Lines gather_notes(const Digest& digest);

/// What stands for a point in tables and legends.
std::string label_of(const Digest& digest, std::size_t point);

bool is_caching(const Digest& digest);
/// Whether any point has the metric.
bool has_metric(const Digest& digest, const std::string& metric);

}  // namespace hearsay
