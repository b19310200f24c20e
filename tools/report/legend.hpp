#pragma once

#include "tools/report/plot.hpp"
#include "tools/statistics/study_summary.hpp"

namespace hearsay {

/// What a plot calls its curves and how they look. A variant has the same colour in every plot of a study.
class Legend {
public:
    Legend(const StudySummary& summary, const Json& choice);

    /// The point without the keys that the x axis and the panel already show.
    [[nodiscard]] Point rest_of(Point point) const;
    [[nodiscard]] std::string name(const Point& point, const std::string& metric) const;
    [[nodiscard]] std::string label(const Point& point, const std::string& metric) const;
    [[nodiscard]] Style style(const Point& point, const std::string& metric) const;

    [[nodiscard]] std::string variant_label(const std::string& variant) const;
    /// Set if the x axis shows the variants, and nothing else needs the colours.
    [[nodiscard]] std::optional<std::size_t> colour_on_axis(const Point& point) const;
    /// The scenario's label if it has one; otherwise the end of a swept key, or a metric without "analysis.".
    [[nodiscard]] std::string key_label(const std::string& key) const;

private:
    [[nodiscard]] std::size_t number_of(const std::string& variant) const;
    [[nodiscard]] std::string with_metric(const std::string& point, const std::string& metric) const;

    const StudySummary& summary_;
    std::string study_name_;
    Json sweep_;
    Json renamed_;
    Lines metrics_;
    Lines shown_elsewhere_;  ///< the keys of the x axis and of the panels
    Lines variants_;
    std::size_t combinations_ = 1;  ///< of the other swept keys
};

}  // namespace hearsay
