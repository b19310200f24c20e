#pragma once

#include "tools/statistics/study_summary.hpp"

namespace hearsay {

// What a report calls a study's points and metrics, and what kind of study it is.

/// The text that a plot's `legend` gives a variant, a swept key or a metric; otherwise the name itself.
std::string renamed(const StudySummary& summary, const std::string& name);

/// A point's label in tables and remarks.
std::string label_of(const StudySummary& summary, const Point& point);
std::string label_of(const StudySummary& summary, std::size_t point);

/// Drops the prefix "analysis.", unless that would clash with another of `metrics`.
std::string name_among(const std::string& metric, const Lines& metrics);
/// Prefixes an accuracy that is not measured on test data, as in "training accuracy". Keeps other names.
std::string label_with_split(const StudySummary& summary, const std::string& metric);
/// Its entry in `table.headings` or in a `legend`, or else its name with the split.
std::string label_of_metric(const StudySummary& summary, const std::string& metric, const Lines& among = {});

/// Such as "error 0.01".
std::string label_of_target(const StudySummary& summary, const Target& target);

/// The metrics that users have written, and the numbers that algorithms log.
Lines own_metrics(const StudySummary& summary);
bool has_model(const StudySummary& summary);
bool is_caching(const StudySummary& summary);
/// Whether a caching study has an upper bound that applies to all its runs.
bool has_upper_bound(const StudySummary& summary);
/// Those of the metrics that some run has.
Lines measured_among(const StudySummary& summary, Lines metrics);

}  // namespace hearsay
