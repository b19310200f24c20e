#pragma once

#include "tools/statistics/study_summary.hpp"

namespace hearsay {

/// Cells of text. The first column is aligned left and the others right.
struct Table {
    [[nodiscard]] std::string as_text() const;
    [[nodiscard]] std::string as_html() const;
    [[nodiscard]] std::string as_latex() const;

    /// Parts that each fit the width of a page.
    [[nodiscard]] std::vector<Table> split(std::size_t characters_in_line) const;

    std::string name;  ///< of its file
    std::string title;
    Lines header;
    std::vector<Lines> rows{};
    Lines remarks{};                  ///< shown below it in every format
    std::size_t leading_columns = 1;  ///< repeated in every part
};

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

/// Each distinct note, with the points and runs that it applies to unless it applies to all.
Lines gather_notes(const StudySummary& summary);

/// A point's label in tables and legends.
std::string label_of(const StudySummary& summary, std::size_t point);

/// Drops the prefix "analysis.", unless that would clash with another of `metrics`.
std::string name_among(const std::string& metric, const Lines& metrics);
/// The metrics that users have written, and the numbers that algorithms log.
Lines own_metrics(const StudySummary& summary);
bool has_model(const StudySummary& summary);
bool is_caching(const StudySummary& summary);
/// Whether any point has the metric.
bool has_metric(const StudySummary& summary, const std::string& metric);
/// Prefixes an accuracy that is not measured on test data, as in "training accuracy". Keeps other names.
std::string label_with_split(const StudySummary& summary, const std::string& metric);
/// Whether a caching study has an upper bound that applies to all its runs.
bool has_upper_bound(const StudySummary& summary);

}  // namespace hearsay
