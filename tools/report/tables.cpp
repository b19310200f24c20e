#include "tools/report/tables.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/study/text.hpp"

namespace hearsay {
namespace {

std::string with_margin(const Average& average, const std::string& name) {
    const std::string value = number_text(average.value(name), name);
    const bool has_margin = !name.ends_with("epsilon") && average.margin() > 1e-9 * std::abs(average.mean);
    return has_margin ? fmt::format("{} ± {:.2g}", value, average.margin()) : value;
}

Lines present(const Digest& digest, Lines metrics) {
    std::erase_if(metrics, [&](const std::string& metric) { return !has_metric(digest, metric); });
    return metrics;
}

Lines shown_metrics(const Digest& digest) {
    if (is_caching(digest))
        return present(digest, {"channel_uses", "decoded", "rate", "efficiency", "analysis.achievable_rate",
                                "analysis.upper_bound"});
    Lines metrics{"rounds", "seconds", "bits"};
    if (has_metric(digest, "allocation_ratio")) metrics.insert(metrics.end(), {"nominal_bits", "allocation_ratio"});
    metrics.insert(metrics.end(), {"loss", "test_loss", "accuracy", "mean_node_accuracy", "worst_node_accuracy", "gap",
                                   "error", "variance", "staleness", "epsilon"});
    if (std::ranges::any_of(digest.points, [](const PointDigest& point) { return point.final("late").mean > 0; }))
        metrics.emplace_back("late");
    return present(digest, metrics);
}

}  // namespace

std::string label_of(const Digest& digest, std::size_t point) {
    const std::string label = digest.manifest.points[point].label();
    return label.empty() ? digest.manifest.study["name"].get<std::string>() : label;
}

bool has_metric(const Digest& digest, const std::string& metric) {
    return std::ranges::any_of(digest.points, [&](const PointDigest& point) { return point.final(metric).count > 0; });
}

bool is_caching(const Digest& digest) { return has_metric(digest, "channel_uses"); }

Table final_values(const Digest& digest, std::size_t limit) {
    const Lines metrics = shown_metrics(digest);
    Table table{"final-values", "Final values", {"", "ok"}};
    for (const std::string& metric : metrics) table.header.push_back(metric.substr(metric.find('.') + 1));
    for (std::size_t at = 0; at < std::min(limit, digest.points.size()); ++at) {
        const PointDigest& point = digest.points[at];
        Lines& row = table.rows.emplace_back(
            Lines{label_of(digest, at), fmt::format("{}/{}", point.ok, digest.manifest.points[at].repeats)});
        for (const std::string& metric : metrics) row.push_back(with_margin(point.final(metric), metric));
    }
    if (digest.points.size() > limit)
        table.rows.push_back({fmt::format("and {} more in summary.json", digest.points.size() - limit)});
    return table;
}

std::optional<Table> cost_to_reach(const Digest& digest, const std::string& metric, std::optional<double> target) {
    const double sign = metric.ends_with("accuracy") || metric == "progress" || metric == "decoded" ? -1 : 1;
    const std::size_t points = std::min(digest.points.size(), kPointsInDetail);
    double worst = -INFINITY;
    for (std::size_t at = 0; at < points; ++at) {
        if (digest.points[at].ok > 0) worst = std::fmax(worst, sign * digest.points[at].final(metric).value(metric));
    }
    const double goal = target.value_or(sign * worst);
    if (!std::isfinite(goal)) return std::nullopt;

    const Lines costs = present(digest, {"rounds", "seconds", "bits", "epsilon"});
    Table table{"cost-" + slug(metric), fmt::format("Cost to reach {} {}", metric, number_text(goal)), {""}};
    table.header.insert(table.header.end(), costs.begin(), costs.end());
    for (std::size_t at = 0; at < points; ++at) {
        const Curves& curves = digest.points[at].curves;
        Lines& row = table.rows.emplace_back(Lines{label_of(digest, at)});
        const std::vector<Average> curve = curves.contains(metric) ? curves.at(metric) : std::vector<Average>();
        const auto reached = static_cast<std::size_t>(
            std::ranges::find_if(curve, [&](const Average& y) { return sign * y.value(metric) <= sign * goal; }) -
            curve.begin());
        for (const std::string& cost : costs) {
            row.push_back(reached == curve.size() ? "not reached"
                          : curves.contains(cost) ? number_text(curves.at(cost)[reached].value(cost), cost)
                                                  : "-");
        }
    }
    return table;
}

Table tuning_table(const Digest& digest) {
    Table table{"tuning", "Tuning", {"", "chosen", "trials", "score"}};
    for (const Json& search : digest.manifest.tuning) {
        const std::string metric = search["metric"];
        table.rows.push_back(
            {search["label"], Point{"", search["chosen"]}.label(), std::to_string(search["trials"].size()),
             metric + " " + number_text(search["score"].is_number() ? search["score"].get<double>() : NAN, metric)});
    }
    return table;
}

Lines gather_notes(const Digest& digest) {
    constexpr std::size_t kNamed = 4;
    const std::size_t points = std::min(digest.points.size(), kPointsInDetail);
    std::vector<std::pair<std::string, Lines>> owners;
    for (std::size_t at = 0; at < points; ++at) {
        const Lines* notes = std::get_if<Lines>(digest.points[at].analysis.find("notes"));
        for (const std::string& note : notes != nullptr ? *notes : Lines()) {
            const auto found = std::ranges::find(owners, note, &std::pair<std::string, Lines>::first);
            (found != owners.end() ? *found : owners.emplace_back(note, Lines()))
                .second.push_back(label_of(digest, at));
        }
    }
    Lines notes;
    for (auto& [note, labels] : owners) {
        const std::size_t count = labels.size();
        if (count > kNamed) labels[kNamed - 1] = fmt::format("and {} more", count - kNamed + 1);
        labels.resize(std::min(count, kNamed));
        notes.push_back(count == points ? note : fmt::format("[{}] {}", fmt::join(labels, "; "), note));
    }
    return notes;
}

}  // namespace hearsay
