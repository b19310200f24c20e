#include "tools/report/tables.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/report/quantities.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

Lines present(const StudySummary& summary, Lines metrics) {
    std::erase_if(metrics, [&](const std::string& metric) { return !has_metric(summary, metric); });
    return metrics;
}

Lines usual_metrics(const StudySummary& summary) {
    if (is_caching(summary)) {
        Lines metrics{"channel_uses",          "decoded", "load",       "analysis.load",           "analysis.mean_load",
                      "analysis.cut_set_load", "rate",    "efficiency", "analysis.achievable_rate"};
        if (has_upper_bound(summary)) metrics.emplace_back("analysis.upper_bound");
        const auto shows_outage = [](const PointSummary& point) { return point.final("failed").mean > 0; };
        if (std::ranges::any_of(summary.points, shows_outage)) metrics.insert(metrics.begin() + 2, "failed");
        return present(summary, metrics);
    }
    Lines metrics{"rounds", "seconds", "bits", "channel_uses", "joules"};
    if (!has_model(summary)) metrics.emplace_back("messages");
    if (has_metric(summary, "allocation_ratio")) metrics.insert(metrics.end(), {"nominal_bits", "allocation_ratio"});
    metrics.insert(metrics.end(),
                   {"loss", "test_loss", "accuracy", "mean_node_accuracy", "worst_node_accuracy", "local_loss",
                    "local_accuracy", "worst_local_accuracy", "gap", "error", "variance", "staleness", "epsilon"});
    for (const std::string& metric : own_metrics(summary)) metrics.push_back(metric);
    if (std::ranges::any_of(summary.points, [](const PointSummary& point) { return point.final("late").mean > 0; }))
        metrics.emplace_back("late");
    return present(summary, metrics);
}

/// The scenario's `table.columns`, or else the usual ones and whatever is plotted.
Lines shown_metrics(const StudySummary& summary) {
    const Json& study = summary.manifest.study;
    if (study.contains("table")) return study["table"]["columns"];
    Lines metrics = usual_metrics(summary);
    for (const Json& plot : study.value("plots", Json::array())) {
        for (const std::string& metric : present(summary, plotted_metrics(plot))) {
            if (std::ranges::count(metrics, metric) == 0) metrics.push_back(metric);
        }
    }
    return metrics;
}

/// Adds the column "remarks" if any row has one. `remarks` has an entry for each row.
void add_remarks(Table& table, const Lines& remarks) {
    if (std::ranges::all_of(remarks, &std::string::empty)) return;
    table.header.emplace_back("remarks");
    for (std::size_t row = 0; row < remarks.size(); ++row) table.rows[row].push_back(remarks[row]);
}

/// The plot's own cost comes first.
Lines shown_costs(const StudySummary& summary, const Target& target) {
    Lines costs = is_caching(summary) ? Lines{"channel_uses", "seconds", "bits"}
                                      : Lines{"rounds", "seconds", "bits", "channel_uses", "joules", "epsilon"};
    std::erase(costs, target.cost);
    costs.insert(costs.begin(), target.cost);
    return present(summary, costs);
}

/// `number` is the plot's, and counts from 1.
Table cost_table(const StudySummary& summary, const Json& plot, std::size_t number, const Target& target,
                 const std::vector<CostToTarget>& costs_to_targets) {
    const Lines costs = shown_costs(summary, target);
    const std::string title =
        fmt::format("Cost to reach {} {}", label_with_split(summary, target.metric), number_text(target.value));
    Table table{fmt::format("{}-cost-{}", number, slug(target.metric)), title, {""}};
    table.header.insert(table.header.end(), costs.begin(), costs.end());
    table.header.emplace_back("reached it");
    Lines remarks;
    bool has_bounds = false;
    bool has_misses = false;
    for (std::size_t at = 0; at < summary.points.size(); ++at) {
        if (!is_plotted(plot, summary.manifest.points[at])) continue;
        const CostToTarget& to_target = costs_to_targets[at];
        Lines& row = table.rows.emplace_back(Lines{label_of(summary, at)});
        for (const std::string& cost : costs) {
            const char* sign = to_target.is_bound && to_target.costs[cost].count > 0 ? "≤ " : "";
            row.push_back(to_target.reached == 0 ? "not reached" : sign + with_margin(to_target.costs[cost], cost));
        }
        row.push_back(fmt::format("{} of {}", to_target.reached, summary.points[at].repeats));
        remarks.push_back(summary.points[at].remark(false));
        if (to_target.at_start > 0)
            remarks.back() +=
                fmt::format("{}met at the start, and perhaps not later", remarks.back().empty() ? "" : "; ");
        has_bounds |= to_target.is_bound;
        has_misses |= to_target.reached > 0 && to_target.reached < summary.points[at].repeats;
    }
    add_remarks(table, remarks);
    if (has_misses)
        table.remarks.emplace_back(
            "Each mean is of the runs that reached the target, so it is optimistic where some did not.");
    if (std::ranges::count(costs, "epsilon") > 0)
        table.remarks.emplace_back(
            "An epsilon in this table is a cost and not a guarantee, since the stopping time depends on the data. "
            "Quote the epsilon of the whole run.");
    if (has_bounds)
        table.remarks.emplace_back(
            "≤ marks an upper bound: not every round was measured. With record.every 1 it is exact.");
    return table;
}

/// The worst final mean, which nearly all points reach.
std::optional<Target> default_target(const StudySummary& summary, const Json& plot) {
    const std::string metric = plotted_metrics(plot)[0];
    const std::optional<bool> rises = traits_of(metric).rises();
    Numbers finals;
    for (const PointSummary& point : summary.points) {
        if (point.finished > 0 && point.final(metric).count > 0) finals.push_back(point.final(metric).value(metric));
    }
    if (!rises || finals.size() < 2 || summary.points.size() > kPointsInDetail || is_caching(summary))
        return std::nullopt;
    const bool is_curve = !shows_final_values(plot, summary.manifest.study["sweep"]);
    return Target{metric, *rises ? std::ranges::min(finals) : std::ranges::max(finals), rises,
                  is_curve ? plot["x"].get<std::string>() : ""};
}

}  // namespace

std::string label_of(const StudySummary& summary, std::size_t point) {
    const std::string label = summary.manifest.points[point].label();
    return label.empty() ? summary.manifest.study["name"].get<std::string>() : label;
}

bool has_metric(const StudySummary& summary, const std::string& metric) {
    return std::ranges::any_of(summary.points,
                               [&](const PointSummary& point) { return point.final(metric).count > 0; });
}

std::string name_among(const std::string& metric, const Lines& metrics) {
    const std::string plain = metric.substr(metric.find('.') + 1);
    return std::ranges::count(metrics, plain) > 0 ? metric : plain;
}

std::string label_with_split(const StudySummary& summary, const std::string& metric) {
    const std::set<std::string> kinds = summary.evaluation_splits();
    const bool is_accuracy =
        metric.ends_with("accuracy") && !metric.ends_with("local_accuracy") && traits_of(metric).is_share;
    const bool is_on_test_rows = kinds.empty() || kinds == std::set<std::string>{"test"};
    if (metric == "test_loss" && kinds.contains("validation") && !kinds.contains("test")) return "validation loss";
    return is_accuracy && !is_on_test_rows ? fmt::format("{} {}", fmt::join(kinds, " or "), metric) : metric;
}

bool has_upper_bound(const StudySummary& summary) {
    const auto lacks_it = [](const PointSummary& point) { return point.final("analysis.bound_applies").mean < 1; };
    return has_metric(summary, "analysis.upper_bound") && std::ranges::none_of(summary.points, lacks_it);
}

Lines own_metrics(const StudySummary& summary) {
    Lines names = summary.manifest.user_metrics();
    for (const PointSummary& point : summary.points) {
        const Value* logged = point.analysis.find("logged");
        for (const std::string& name : logged != nullptr ? std::get<Lines>(*logged) : Lines()) {
            if (std::ranges::count(names, name) == 0) names.push_back(name);
        }
    }
    return names;
}

bool has_model(const StudySummary& summary) { return has_metric(summary, "variance"); }

bool is_caching(const StudySummary& summary) { return has_metric(summary, "decoded"); }

Table final_values(const StudySummary& summary, std::size_t limit) {
    const Lines metrics = shown_metrics(summary);
    Table table{"final-values", "Final values", {"", "ok"}};
    table.leading_columns = 2;  // a mean is always shown with its number of runs
    Lines measurable = metrics;
    measurable.emplace_back("load");  // so that the theoretical load is never mistaken for a missing measurement
    const Json headings = summary.manifest.study.value(Json::json_pointer("/table/headings"), Json::object());
    for (const std::string& metric : metrics)
        table.header.push_back(headings.value(metric, label_with_split(summary, name_among(metric, measurable))));
    Lines remarks;
    std::size_t unshown_failures = 0;
    for (std::size_t at = 0; at < summary.points.size(); ++at) {
        const PointSummary& point = summary.points[at];
        if (at >= limit) {
            unshown_failures += point.repeats - point.ok;
            continue;
        }
        Lines& row =
            table.rows.emplace_back(Lines{label_of(summary, at), fmt::format("{}/{}", point.ok, point.repeats)});
        for (const std::string& metric : metrics) {
            const Average value = point.final(metric);
            const bool lacks_runs = value.count > 0 && value.count < point.finished;
            row.push_back(with_margin(value, metric) +
                          (lacks_runs ? fmt::format(" ({} of {})", value.count, point.repeats) : ""));
        }
        remarks.push_back(point.remark());
    }
    add_remarks(table, remarks);
    if (summary.points.size() > limit) {
        table.remarks.push_back(
            fmt::format("{} more rows are in plots/final-values.tex and summary.json; {} of their runs are not ok.",
                        summary.points.size() - limit, unshown_failures));
    }
    return table;
}

std::vector<Table> cost_tables(const StudySummary& summary, const Json& plots) {
    std::vector<Table> tables;
    std::size_t next_target = 0;
    for (std::size_t at = 0; at < plots.size(); ++at) {
        for (const Target& target : targets_of(plots[at], summary.manifest.study["sweep"])) {
            std::vector<CostToTarget> costs_to_targets;
            costs_to_targets.reserve(summary.points.size());
            for (const PointSummary& point : summary.points)
                costs_to_targets.push_back(point.costs_to_targets[next_target]);
            ++next_target;
            tables.push_back(cost_table(summary, plots[at], at + 1, target, costs_to_targets));
        }
    }
    if (!tables.empty() || plots.empty()) return tables;
    if (const std::optional<Target> target = default_target(summary, plots[0])) {
        tables.push_back(cost_table(summary, plots[0], 1, *target, cost_to_target(summary, *target)));
        tables[0].remarks.emplace_back(
            "The target is the worst final mean. Give a plot a target to find its exact cost.");
    }
    return tables;
}

Table tuning_table(const StudySummary& summary) {
    Table table{"tuning", "Tuning", {"", "chosen", "trials", "score"}};
    Lines remarks;
    for (const Json& search : summary.manifest.tuning) {
        const std::string metric = search["metric"];
        const bool has_winner = search["score"].is_number();
        const bool has_choice = has_winner || !search["chosen"].empty();
        const std::string score = number_text(has_winner ? search["score"].get<double>() : NAN, metric);
        table.rows.push_back({search["label"], has_choice ? Point{"", search["chosen"]}.label() : "none",
                              std::to_string(search["trials"].size()),
                              search.value("score_label", metric) + " " + score});
        std::map<std::string, std::size_t> failures;
        for (const Json& trial : search["trials"]) {
            if (trial["score"].is_null()) ++failures[trial.value("failure", "failed")];
        }
        Lines parts;
        parts.reserve(failures.size());
        for (const auto& [failure, count] : failures) parts.push_back(fmt::format("{} {}", count, failure));
        remarks.push_back(fmt::format("{}", fmt::join(parts, "; ")));
    }
    add_remarks(table, remarks);
    return table;
}

Table trials_table(const StudySummary& summary) {
    Table table{"tuning-trials", "Every trial", {"", "values", "score", ""}};
    for (const Json& search : summary.manifest.tuning) {
        const std::string metric = search["metric"];
        table.header[2] = search.value("score_label", metric);
        for (const Json& trial : search["trials"]) {
            const bool has_score = trial["score"].is_number();
            table.rows.push_back(
                {search["label"], Point{"", trial["values"]}.label(),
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
