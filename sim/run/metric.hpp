#pragma once

#include <optional>

#include "sim/config/settings.hpp"

namespace hearsay {

/// What tables, plots, stops and tuning must know of a metric.
struct MetricTraits {
    enum class Better : std::uint8_t { neither, lower, higher };

    const char* unit = "";
    Better better = Better::neither;
    bool is_cost = false;       ///< counts what a run has spent, so a stop on it is a budget and no target
    bool is_guarantee = false;  ///< runs combine by their greatest, and it is rounded up
    bool is_list = false;
    bool is_share = false;  ///< runs from 0 to 1
    bool is_event = false;  ///< is 0 or 1 in each run, so its mean estimates a probability

    /// Whether a target is met from below; empty if that depends on where a run starts.
    [[nodiscard]] std::optional<bool> rises() const {
        return better == Better::neither ? std::nullopt : std::optional(better == Better::higher);
    }
};

constexpr Kind<MetricTraits()> kMetric{"metric"};

inline Component& add_metric(Registry& registry, const char* name, const char* description, MetricTraits traits) {
    Component& metric = registry.add(kMetric, name, description, {}, [traits] { return traits; });
    if (*traits.unit != 0) metric.description += std::string(". In ") + traits.unit;
    return metric;
}

/// Of a metric or analysis.NAME. An unknown name has the defaults.
inline MetricTraits traits_of(const Registry& registry, std::string_view name) {
    const Component* metric = registry.find(kMetric.name, name.substr(name.find('.') + 1));
    return metric != nullptr ? (*metric->factory(kMetric))() : MetricTraits();
}

/// Refuses a name that is not among those offered. `owner` is "this run", or the like.
void require_metric(const Settings& name, const std::vector<std::string>& offered, std::string_view owner);

}  // namespace hearsay
