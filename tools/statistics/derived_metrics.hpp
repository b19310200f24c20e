#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace hearsay {

// Metrics that are computed from all the repeats of a point together, so that no single run has them: m_theta, m_one,
// and slope.NAME, which is the fitted slope of a curve against the rounds.

constexpr std::string_view kSlopePrefix = "slope.";

inline bool is_gradient_mean(const std::string& metric) { return metric == "m_theta" || metric == "m_one"; }
inline bool is_derived(const std::string& metric) {
    return is_gradient_mean(metric) || metric.starts_with(kSlopePrefix);
}

inline std::string without_slope(const std::string& metric) {
    return metric.starts_with(kSlopePrefix) ? metric.substr(kSlopePrefix.size()) : metric;
}
inline bool needs_gradient_means(const std::string& metric) { return is_gradient_mean(without_slope(metric)); }

/// The metric that the runs must record for this one.
inline std::string source_of(const std::string& metric) {
    return needs_gradient_means(metric) ? "gradient_norm" : without_slope(metric);
}

/// A mean over the rounds is dominated by the first ones. So these are all of the first 100, and then steps of 2%.
inline std::set<std::uint32_t> rounds_for_gradient_means() {
    std::set<std::uint32_t> rounds;
    for (std::uint32_t round = 1; round < 2'000'000'000; round += std::max(round / 50, 1U)) rounds.insert(round);
    return rounds;
}

}  // namespace hearsay
