#include "tools/report/labels.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/quantities.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {

std::string renamed(const StudySummary& summary, const std::string& name) {
    const Json& study = summary.manifest.study;
    if (!study.contains("plots")) return name;
    for (const Json& plot : study["plots"]) {
        if (plot.contains("legend") && plot["legend"].contains(name)) return plot["legend"][name];
    }
    return name;
}

std::string label_of(const StudySummary& summary, const Point& point) {
    Lines parts;
    if (!point.variant.empty()) parts.push_back(renamed(summary, point.variant));
    for (const auto& [key, value] : point.parameters.items())
        parts.push_back(renamed(summary, key) + "=" + value_text(value));
    return parts.empty() ? summary.manifest.study["name"].get<std::string>()
                         : fmt::format("{}", fmt::join(parts, ", "));
}

std::string label_of(const StudySummary& summary, std::size_t point) {
    return label_of(summary, summary.manifest.points[point]);
}

std::string label_of_metric(const StudySummary& summary, const std::string& metric, const Lines& among) {
    const Json headings = summary.manifest.study.value(Json::json_pointer("/table/headings"), Json::object());
    const std::string in_legend = renamed(summary, metric);
    return headings.value(metric,
                          in_legend != metric ? in_legend : label_with_split(summary, name_among(metric, among)));
}

std::string name_among(const std::string& metric, const Lines& metrics) {
    const std::string plain = metric.starts_with("analysis.") ? metric.substr(metric.find('.') + 1) : metric;
    return std::ranges::count(metrics, plain) > 0 ? metric : plain;
}

std::string label_with_split(const StudySummary& summary, const std::string& metric) {
    const std::set<std::string> kinds = summary.evaluation_splits();
    const bool is_accuracy =
        metric.ends_with("accuracy") && !metric.ends_with("local_accuracy") && traits_of(metric).is_share;
    const bool is_on_test_rows = kinds.empty() || kinds == std::set<std::string>{"test"};
    if (metric == "test_loss" && kinds.contains("validation") && !kinds.contains("test")) return "validation loss";
    return (is_accuracy || metric == "perplexity") && !is_on_test_rows
               ? fmt::format("{} {}", fmt::join(kinds, " or "), metric)
               : metric;
}

bool has_upper_bound(const StudySummary& summary) {
    const auto lacks_it = [](const PointSummary& point) { return point.final("analysis.bound_applies").mean < 1; };
    return summary.has_metric("analysis.upper_bound") && std::ranges::none_of(summary.points, lacks_it);
}

std::string label_of_target(const StudySummary& summary, const Target& target) {
    return fmt::format("{} {}", label_of_metric(summary, target.metric), number_text(target.value));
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

bool has_model(const StudySummary& summary) { return summary.has_metric("variance"); }

bool is_caching(const StudySummary& summary) { return summary.has_metric("decoded"); }

Lines measured_among(const StudySummary& summary, Lines metrics) {
    std::erase_if(metrics, [&](const std::string& metric) { return !summary.has_metric(metric); });
    return metrics;
}

}  // namespace hearsay
