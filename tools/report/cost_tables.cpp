#include <fmt/format.h>
#include <algorithm>
#include "tools/report/labels.hpp"
#include "tools/report/tables.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/text.hpp"
#include "tools/statistics/interval_text.hpp"

namespace hearsay {
namespace {

/// The plot's own cost comes first.
Lines shown_costs(const StudySummary& summary, const Target& target) {
    Lines costs = is_caching(summary) ? Lines{"channel_uses", "seconds", "bits"}
                                      : Lines{"rounds", "seconds", "bits", "channel_uses", "joules", "epsilon"};
    std::erase(costs, target.cost);
    costs.insert(costs.begin(), target.cost);
    return measured_among(summary, costs);
}

/// `number` is the plot's, and counts from 1.
Table cost_table(const StudySummary& summary, const Json& plot, std::size_t number, const Target& target,
                 const std::vector<CostToTarget>& costs_to_targets, std::size_t limit) {
    const Lines costs = shown_costs(summary, target);
    const std::string title = "Cost to reach " + label_of_target(summary, target);
    Table table{fmt::format("{}-cost-{}", number, slug(target.metric)), title, {""}};
    table.header.insert(table.header.end(), costs.begin(), costs.end());
    table.header.emplace_back("reached it");
    Lines remarks;
    bool has_bounds = false;
    bool has_misses = false;
    PointNumbers plotted = all_points(summary.manifest);
    std::erase_if(plotted, [&](std::size_t point) { return !is_plotted(plot, summary.manifest.points[point]); });
    const PointNumbers shown = share_among_variants(summary.manifest, plotted, limit);
    for (const std::size_t at : shown) {
        const CostToTarget& to_target = costs_to_targets[at];
        Lines& row = table.rows.emplace_back(Lines{label_of(summary, at)});
        for (const std::string& cost : costs) {
            const char* sign = to_target.is_bound && to_target.costs[cost].count > 0 ? "≤ " : "";
            row.push_back(to_target.reached == 0 ? "not reached" : sign + mean_text(to_target.costs[cost], cost));
        }
        row.push_back(fmt::format("{} of {}", to_target.reached, summary.points[at].repeats));
        remarks.push_back(summary.points[at].remark(false));
        if (to_target.at_start > 0)
            remarks.back() +=
                fmt::format("{}met at the start, but possibly not later", remarks.back().empty() ? "" : "; ");
        has_bounds |= to_target.is_bound;
        has_misses |= to_target.reached > 0 && to_target.reached < summary.points[at].repeats;
    }
    table.add_column_if_used("remarks", remarks);
    if (shown.size() < plotted.size())
        table.remarks.push_back(
            fmt::format("{} more rows are in plots/{}.tex.", plotted.size() - shown.size(), table.name));
    if (has_misses)
        table.remarks.emplace_back(
            "Each mean includes only the runs that reached the target, so it is optimistic if some runs did not.");
    if (std::ranges::count(costs, "epsilon") > 0)
        table.remarks.emplace_back(
            "An epsilon in this table is a cost and not a guarantee, since the stopping time depends on the data. "
            "Quote the epsilon of the whole run.");
    if (has_bounds)
        table.remarks.emplace_back(
            "≤ marks an upper bound: not every round was measured. Set record.every to 1 for exact values.");
    return table;
}

/// The worst final mean that is better than every point's start. A target that is met at the start would cost nothing.
std::optional<Target> default_target(const StudySummary& summary, const Json& plot) {
    const std::string metric = plotted_metrics(plot)[0];
    const std::optional<bool> rises = traits_of(metric).rises();
    const bool has_few_points = summary.points.size() >= 2 && summary.points.size() <= kPointsInDetail;
    if (!rises || !has_few_points || is_caching(summary)) return std::nullopt;

    const double sign = *rises ? -1 : 1;  // so that lower is better
    double best_start = INFINITY;
    Numbers finals;
    for (const PointSummary& point : summary.points) {
        const std::span<const Average> curve = point.curves[metric];
        if (curve.empty() || point.final(metric).count == 0) continue;
        best_start = std::min({best_start, sign * curve[0].minimum, sign * curve[0].maximum});
        finals.push_back(sign * point.final(metric).mean);
    }
    std::erase_if(finals, [&](double value) { return value >= best_start; });
    if (finals.empty()) return std::nullopt;
    const bool is_curve = !shows_final_values(plot, summary.manifest.study["sweep"]);
    return Target{metric, sign * std::ranges::max(finals), rises, is_curve ? plot["x"].get<std::string>() : ""};
}

}  // namespace

std::vector<Table> cost_tables(const StudySummary& summary, const Json& plots, std::size_t limit) {
    std::vector<Table> tables;
    std::size_t next_target = 0;
    for (std::size_t at = 0; at < plots.size(); ++at) {
        for (const Target& target : targets_of(plots[at], summary.manifest.study["sweep"])) {
            std::vector<CostToTarget> costs_to_targets;
            costs_to_targets.reserve(summary.points.size());
            for (const PointSummary& point : summary.points)
                costs_to_targets.push_back(point.costs_to_targets[next_target]);
            ++next_target;
            tables.push_back(cost_table(summary, plots[at], at + 1, target, costs_to_targets, limit));
        }
    }
    if (!tables.empty() || plots.empty()) return tables;
    if (const std::optional<Target> target = default_target(summary, plots[0])) {
        tables.push_back(cost_table(summary, plots[0], 1, *target, cost_to_target(summary, *target), limit));
        tables[0].remarks.emplace_back(
            "The target is the worst final mean that improves on the initial value. Set `target` in a plot to get "
            "exact costs and to compare the variants by them.");
    }
    return tables;
}

}  // namespace hearsay
