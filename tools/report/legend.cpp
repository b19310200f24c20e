#include "tools/report/legend.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/report/labels.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {

Legend::Legend(const StudySummary& summary, const Json& choice)
    : summary_(summary),
      study_name_(summary.manifest.study["name"]),
      sweep_(summary.manifest.study["sweep"]),
      renamed_(choice.value("legend", Json::object())),
      metrics_(plotted_metrics(choice)),
      shown_elsewhere_{choice["x"], choice.value("panels", "")} {
    for (const Point& point : summary.manifest.points) {
        if (variants_.empty() || variants_.back() != point.variant) variants_.push_back(point.variant);
    }
    for (const auto& [key, values] : sweep_.items())
        combinations_ *= std::ranges::count(shown_elsewhere_, key) > 0 ? 1 : values.size();
}

Point Legend::rest_of(Point point) const {
    for (const std::string& key : shown_elsewhere_) {
        point.parameters.erase(key);
        if (key == "variant") point.variant.clear();
    }
    return point;
}

std::size_t Legend::number_of(const std::string& variant) const {
    return std::ranges::find(variants_, variant) - variants_.begin();
}

std::string Legend::variant_label(const std::string& variant) const {
    return variant.empty() ? study_name_ : renamed_.value(variant, variant);
}

std::string Legend::key_label(const std::string& key) const {
    if (renamed_.contains(key)) return renamed_[key];
    if (!sweep_.contains(key)) return label_with_split(summary_, name_among(key, metrics_));
    for (std::size_t dot = key.rfind('.'); dot != std::string::npos && dot > 0; dot = key.rfind('.', dot - 1)) {
        const std::string ending = key.substr(dot);
        bool is_ambiguous = ending == ".type" || std::isdigit(static_cast<unsigned char>(ending[1])) != 0;
        for (const auto& [other, values] : sweep_.items()) is_ambiguous |= other != key && other.ends_with(ending);
        if (!is_ambiguous) return ending.substr(1);
    }
    return key;
}

std::string Legend::with_metric(const std::string& point, const std::string& metric) const {
    if (point.empty()) return metric;
    return metrics_.size() > 1 ? point + ": " + metric : point;
}

std::string Legend::name(const Point& point, const std::string& metric) const {
    return with_metric(rest_of(point).label(), name_among(metric, metrics_));
}

std::string Legend::label(const Point& point, const std::string& metric) const {
    const Point rest = rest_of(point);
    Lines parts;
    if (!rest.variant.empty()) parts.push_back(variant_label(rest.variant));
    for (const auto& [key, value] : rest.parameters.items()) parts.push_back(key_label(key) + "=" + value_text(value));
    return with_metric(fmt::format("{}", fmt::join(parts, ", ")), key_label(metric));
}

std::optional<std::size_t> Legend::colour_on_axis(const Point& point) const {
    const bool applies = shown_elsewhere_[0] == "variant" && variants_.size() > 1 && combinations_ == 1;
    return applies ? std::optional(number_of(point.variant) % kNeutralColour) : std::nullopt;
}

Style Legend::style(const Point& point, const std::string& metric) const {
    const Point rest = rest_of(point);
    std::size_t combination = 0;
    for (const auto& [key, value] : rest.parameters.items()) {
        const Json& values = sweep_[key];
        combination = combination * values.size() + (std::find(values.begin(), values.end(), value) - values.begin());
    }
    const std::size_t of_metric = std::ranges::find(metrics_, metric) - metrics_.begin();
    const bool colours_variants = variants_.size() > 1 && shown_elsewhere_[0] != "variant";
    const std::size_t colour = colours_variants    ? number_of(point.variant)
                               : combinations_ > 1 ? combination
                                                   : of_metric;
    const bool shares_colour = colours_variants && combinations_ > 1;
    const std::size_t dash = metrics_.size() > 1 ? of_metric : shares_colour ? combination : 0;
    const std::size_t marker = shares_colour ? combination : colour_on_axis(point) ? of_metric : colour;
    return {colour_on_axis(point) ? kNeutralColour : colour % kNeutralColour, marker % kMarkers, dash % Style::kDotted};
}

}  // namespace hearsay
