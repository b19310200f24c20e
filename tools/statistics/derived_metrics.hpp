#pragma once

#include <string>

namespace hearsay {

// Metrics that are computed from all the repeats of a point together, so that no single run has them: m_theta, m_one,
// and slope.NAME, which is the fitted slope of a curve against the rounds.

constexpr std::string_view kSlopePrefix = "slope.";

inline bool is_gradient_mean(const std::string& metric) { return metric == "m_theta" || metric == "m_one"; }
inline bool is_derived(const std::string& metric) {
    return is_gradient_mean(metric) || metric.starts_with(kSlopePrefix);
}

/// The metric that the runs must record for this one.
inline std::string source_of(std::string metric) {
    if (metric.starts_with(kSlopePrefix)) metric.erase(0, kSlopePrefix.size());
    return is_gradient_mean(metric) ? "gradient_norm" : metric;
}

}  // namespace hearsay
