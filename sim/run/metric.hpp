#pragma once

#include <optional>

#include "sim/config/settings.hpp"

namespace hearsay {

/// What tables, plots, stops and tuning must know of a metric.
struct MetricTraits {
    enum class Better : std::uint8_t { neither, lower, higher };

    const char* unit = "";
    Better better = Better::neither;
    bool is_cost = false;       ///< a resource that a run spends, so a stop on it is a budget, not a target
    bool is_guarantee = false;  ///< runs are combined by their maximum, which is rounded up
    bool is_list = false;
    bool is_share = false;         ///< a fraction from 0 to 1
    bool is_event = false;         ///< is 0 or 1 in each run, so its mean estimates a probability
    bool may_be_negative = false;  ///< even if no run so far was, as for any metric that a user defines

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

/// The traits of a metric or analysis.NAME. Nothing is assumed of an unknown metric.
inline MetricTraits traits_of(const Registry& registry, std::string_view name) {
    const bool is_analysis = name.starts_with("analysis.");
    const Component* metric = registry.find(kMetric.name, is_analysis ? name.substr(name.find('.') + 1) : name);
    if (metric == nullptr) return {.may_be_negative = !is_analysis};
    return (*metric->factory(kMetric))();
}

/// Fails unless the name is in `offered`. `owner` is a phrase such as "this run".
void require_metric(const Settings& name, const std::vector<std::string>& offered, std::string_view owner);

}  // namespace hearsay
