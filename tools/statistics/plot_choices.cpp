#include "tools/statistics/plot_choices.hpp"

#include <algorithm>
#include <numeric>
#include "tools/scenario/catalog.hpp"
#include "tools/statistics/derived_metrics.hpp"

namespace hearsay {
namespace {

std::vector<PointNumbers> group_by_variant(const Manifest& manifest, const PointNumbers& points) {
    std::vector<PointNumbers> groups;
    for (const std::size_t point : points) {
        if (groups.empty() || manifest.points[groups.back()[0]].variant != manifest.points[point].variant)
            groups.emplace_back();
        groups.back().push_back(point);
    }
    return groups;
}

}  // namespace

bool shows_final_values(const Json& plot, const Json& sweep) {
    const std::string x = plot["x"];
    return plot.value("final", false) || x == "variant" || x.starts_with("analysis.") || sweep.contains(x);
}

Lines plotted_metrics(const Json& plot) {
    return plot["y"].is_array() ? plot["y"].get<Lines>() : Lines{plot["y"].get<std::string>()};
}

Lines derived_metrics_of(const Json& study) {
    Lines metrics = study.value(Json::json_pointer("/table/columns"), Lines());
    for (const Json& plot : study.value("plots", Json::array()))
        std::ranges::copy(plotted_metrics(plot), std::back_inserter(metrics));
    std::erase_if(metrics, std::not_fn(is_derived));
    return metrics;
}

bool is_plotted(const Json& plot, const Point& point) {
    const Lines variants = plot.value("variants", Lines());
    return variants.empty() || std::ranges::count(variants, point.variant) > 0;
}

std::vector<Target> targets_of(const Json& plot, const Json& sweep) {
    std::vector<Target> targets;
    if (!plot.contains("target")) return targets;
    const bool is_final = shows_final_values(plot, sweep);
    for (const std::string& metric : plotted_metrics(plot)) {
        targets.push_back({metric, plot["target"].get<double>(), traits_of(metric).rises(),
                           is_final ? "" : plot["x"].get<std::string>(), is_final || metric.starts_with("analysis.")});
    }
    return targets;
}

Json value_at(const Point& point, const std::string& key) {
    return key == "variant" ? Json(point.variant) : point.parameters.value(key, Json());
}

PointNumbers all_points(const Manifest& manifest) {
    PointNumbers points(manifest.points.size());
    std::iota(points.begin(), points.end(), 0);
    return points;
}

PointNumbers share_among_variants(const Manifest& manifest, const PointNumbers& points, std::size_t limit) {
    if (points.size() <= limit) return points;
    std::vector<PointNumbers> groups = group_by_variant(manifest, points);
    groups.resize(std::min(groups.size(), limit));
    PointNumbers chosen;
    for (const PointNumbers& group : groups) {
        const std::size_t count = std::min(limit / groups.size(), group.size());
        for (std::size_t at = 0; at < count; ++at)
            chosen.push_back(group[at * (group.size() - 1) / std::max<std::size_t>(count - 1, 1)]);
    }
    return chosen;
}

PointNumbers points_with_lines(const Manifest& manifest, const PointNumbers& points, std::size_t metrics) {
    constexpr std::size_t kMaxLines = 24;
    constexpr std::size_t kMaxVariants = 64;
    const std::size_t one_for_each_variant = std::min(group_by_variant(manifest, points).size(), kMaxVariants);
    return share_among_variants(manifest, points, std::max(kMaxLines / metrics, one_for_each_variant));
}

Panels panels_of(const Manifest& manifest, const Json& plot) {
    constexpr std::size_t kMaxPanels = 12;
    const std::string key = plot.value("panels", "");
    Panels panels;
    for (std::size_t at = 0; at < manifest.points.size(); ++at) {
        if (!is_plotted(plot, manifest.points[at])) continue;
        const Json value = value_at(manifest.points[at], key);
        const auto panel = std::ranges::find(panels.drawn, value, &Panel::value);
        if (panel != panels.drawn.end()) {
            panel->points.push_back(at);
        } else if (panels.drawn.size() < kMaxPanels) {
            panels.drawn.push_back({value, {at}});
        } else {
            panels.has_more = true;
        }
    }
    return panels;
}

}  // namespace hearsay
