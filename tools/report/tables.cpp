#include "tools/report/tables.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/report/labels.hpp"
#include "tools/scenario/quantities.hpp"
#include "tools/scenario/text.hpp"
#include "tools/statistics/interval_text.hpp"

namespace hearsay {
namespace {

Lines usual_metrics(const StudySummary& summary) {
    if (is_caching(summary)) {
        Lines metrics{"channel_uses",
                      "decoded",
                      "load",
                      "analysis.load",
                      "analysis.mean_load",
                      "analysis.cut_set_load",
                      "analysis.converse_load",
                      "rate",
                      "efficiency",
                      "analysis.achievable_rate"};
        if (has_upper_bound(summary)) metrics.emplace_back("analysis.upper_bound");
        if (summary.has_metric("messages")) metrics.insert(metrics.begin(), {"seconds", "bits", "joules"});
        const auto shows_outage = [](const PointSummary& point) { return point.final("failed").mean > 0; };
        if (std::ranges::any_of(summary.points, shows_outage)) metrics.insert(metrics.begin() + 2, "failed");
        return measured_among(summary, metrics);
    }
    Lines metrics{"rounds", "seconds", "bits", "channel_uses", "joules"};
    if (!has_model(summary)) metrics.emplace_back("messages");
    if (summary.has_metric("allocation_ratio")) metrics.insert(metrics.end(), {"nominal_bits", "allocation_ratio"});
    metrics.insert(metrics.end(), {"loss", "test_loss", "accuracy", "perplexity", "mean_node_accuracy",
                                   "worst_node_accuracy", "local_loss", "local_accuracy", "worst_local_accuracy", "gap",
                                   "error", "variance", "staleness", "epsilon"});
    for (const std::string& metric : own_metrics(summary)) metrics.push_back(metric);
    if (std::ranges::any_of(summary.points, [](const PointSummary& point) { return point.final("late").mean > 0; }))
        metrics.emplace_back("late");
    return measured_among(summary, metrics);
}

/// The scenario's `table.columns`, or else the usual ones and whatever is plotted.
Lines shown_metrics(const StudySummary& summary) {
    const Json& study = summary.manifest.study;
    if (study.contains("table")) return study["table"]["columns"];
    Lines metrics = usual_metrics(summary);
    for (const Json& plot : study.value("plots", Json::array())) {
        for (const std::string& metric : measured_among(summary, plotted_metrics(plot))) {
            if (std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
        }
    }
    return metrics;
}

std::string label_of_search(const StudySummary& summary, std::size_t point) {
    return summary.manifest.points[point].label().empty() ? "" : label_of(summary, point);
}

}  // namespace

Table final_values(const StudySummary& summary, std::size_t limit) {
    const Lines metrics = shown_metrics(summary);
    Table table{"final-values", "Final values", {"", "ok"}};
    table.leading_columns = 2;  // a mean is always shown with its number of runs
    Lines measurable = metrics;
    measurable.emplace_back("load");  // so that the theoretical load is never mistaken for a missing measurement
    for (const std::string& metric : metrics) table.header.push_back(label_of_metric(summary, metric, measurable));
    Lines remarks;
    std::size_t unshown_failures = 0;
    for (const PointSummary& point : summary.points) unshown_failures += point.repeats - point.ok;
    for (const std::size_t at : share_among_variants(summary.manifest, all_points(summary.manifest), limit)) {
        const PointSummary& point = summary.points[at];
        unshown_failures -= point.repeats - point.ok;
        Lines& row =
            table.rows.emplace_back(Lines{label_of(summary, at), fmt::format("{}/{}", point.ok, point.repeats)});
        for (const std::string& metric : metrics) {
            const Average value = point.final(metric);
            const bool lacks_runs = value.count > 0 && value.count < point.finished;
            row.push_back(mean_text(value, metric) +
                          (lacks_runs ? fmt::format(" ({} of {})", value.count, point.repeats) : ""));
        }
        remarks.push_back(point.remark());
    }
    table.add_column_if_used("remarks", remarks);
    if (summary.points.size() > limit) {
        table.remarks.push_back(
            fmt::format("{} more rows are in plots/final-values.tex and summary.json; {} of their runs are not ok.",
                        summary.points.size() - table.rows.size(), unshown_failures));
    }
    return table;
}

Table slopes_table(const StudySummary& summary) {
    Table table{"slopes", "Fitted slopes", {"", "y", "x", "slope", "from x", "to x"}};
    Lines theories;
    Lines remarks;
    for (const Slope& slope : summary.slopes) {
        table.rows.push_back({label_of(summary, slope.point), label_of_metric(summary, slope.of.metric),
                              renamed(summary, slope.of.x),
                              std::isnan(slope.value) ? "-" : fmt::format("{:.3g}", slope.value),
                              number_text(slope.from), number_text(slope.to)});
        theories.push_back(std::isnan(slope.theory) ? "" : fmt::format("{:.3g}", slope.theory));
        remarks.push_back(slope.failed > 0 ? "without " + counted(slope.failed, "failed run") : "");
    }
    table.add_column_if_used("in theory", theories);
    table.add_column_if_used("remarks", remarks);
    return table;
}

Table tuning_table(const StudySummary& summary) {
    Table table{"tuning", "Tuning", {"", "chosen", "trials", "score"}};
    Lines remarks;
    for (std::size_t point = 0; point < summary.manifest.tuning.size(); ++point) {
        const Json& search = summary.manifest.tuning[point];
        const std::string metric = search["metric"];
        const bool has_winner = search["score"].is_number();
        const bool has_choice = has_winner || !search["chosen"].empty();
        const std::string score = number_text(has_winner ? search["score"].get<double>() : NAN, metric);
        table.rows.push_back(
            {label_of_search(summary, point), has_choice ? Point{"", search["chosen"]}.label() : "none",
             std::to_string(search["trials"].size()), search.value("score_label", metric) + " " + score});
        std::map<std::string, std::size_t> failures;
        for (const Json& trial : search["trials"]) {
            if (trial["score"].is_null()) ++failures[trial.value("failure", "failed")];
        }
        Lines parts;
        parts.reserve(failures.size());
        for (const auto& [failure, count] : failures) parts.push_back(fmt::format("{} {}", count, failure));
        remarks.push_back(fmt::format("{}", fmt::join(parts, "; ")));
    }
    table.add_column_if_used("remarks", remarks);
    return table;
}

Table trials_table(const StudySummary& summary) {
    Table table{"tuning-trials", "Every trial", {"", "values", "score", ""}};
    for (std::size_t point = 0; point < summary.manifest.tuning.size(); ++point) {
        const Json& search = summary.manifest.tuning[point];
        const std::string metric = search["metric"];
        table.header[2] = search.value("score_label", metric);
        for (const Json& trial : search["trials"]) {
            const bool has_score = trial["score"].is_number();
            table.rows.push_back(
                {label_of_search(summary, point), Point{"", trial["values"]}.label(),
                 has_score ? number_text(trial["score"].get<double>(), metric) : trial.value("failure", "failed"),
                 has_score && trial["values"] == search["chosen"] ? "chosen" : ""});
        }
    }
    return table;
}

Table busiest_links(const StudySummary& summary) {
    const std::size_t shown = summary.points.size() == 1 ? 10 : 3;
    Table table{"busiest-links", "Busiest links", {"", "link", "bits", "share of its capacity"}};
    for (std::size_t at = 0; at < summary.points.size(); ++at) {
        const NamedValues& analysis = summary.points[at].analysis;
        const auto* names = std::get_if<Lines>(analysis.find("busiest_links"));
        for (std::size_t rank = 0; names != nullptr && rank < std::min(names->size(), shown); ++rank) {
            const std::string bits = quantity_text(std::get<Numbers>(*analysis.find("busiest_bits"))[rank], "bit");
            const double use = std::get<Numbers>(*analysis.find("busiest_use"))[rank];
            table.rows.push_back({label_of(summary, at), (*names)[rank], bits, fmt::format("{:.1f}%", 100 * use)});
        }
    }
    return table;
}

Lines gather_notes(const StudySummary& summary) {
    constexpr std::size_t kNamed = 4;
    Lines notes;
    for (const Note& note : summary.notes) {
        Lines owners;
        std::size_t runs = 0;
        for (const std::size_t point : note.points) {
            runs += summary.points[point].present;
            if (note.points.size() < summary.points.size() && owners.size() < kNamed)
                owners.push_back(label_of(summary, point));
        }
        if (!owners.empty() && note.points.size() > kNamed)
            owners.back() = fmt::format("and {} more", note.points.size() - kNamed + 1);
        if (note.runs < runs) {
            owners.push_back(fmt::format("{} of {} runs, with seed {}{}", note.runs, runs, fmt::join(note.seeds, ", "),
                                         note.has_more_seeds ? " and others" : ""));
        }
        notes.push_back(owners.empty() ? note.sentence
                                       : fmt::format("[{}] {}", fmt::join(owners, "; "), note.sentence));
    }
    if (summary.has_more_notes) notes.emplace_back("There are more notes in summary.json.");
    return notes;
}

}  // namespace hearsay
