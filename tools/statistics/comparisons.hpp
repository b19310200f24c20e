#pragma once

#include "tools/results/result_folder.hpp"
#include "tools/statistics/paired_test.hpp"

namespace hearsay {

struct StudySummary;

constexpr double kSignificanceLevel = 0.05;

/// One variant against the baseline at one point of the sweep, paired by repeat.
struct PairedComparison {
    [[nodiscard]] bool is_significant() const { return p_adjusted < kSignificanceLevel && !is_rounding_error; }
    [[nodiscard]] Json to_json(const Manifest& manifest) const;

    std::string metric;
    std::size_t point;
    std::size_t baseline;  ///< a point too
    /// Of a cost to reach a target. The test is then on logarithms, and its mean and interval are given as ratios.
    bool is_ratio = false;
    std::optional<Target> target{};  ///< empty for a ratio if the target is the runs' stop
    PairedTest test{};
    double p_adjusted = NAN;
    bool is_rounding_error = false;  ///< the two agree to nine digits in every pair
    std::size_t failed = 0;          ///< the variant's runs that are in no pair, since they have no usable value
    std::size_t baseline_failed = 0;
    std::string verdict{};
};

/// The metrics of which the comparisons may need each run's value.
Lines metrics_to_pair(const Json& study);

/// `compare.metrics`, or else the main metric: the first that is plotted, the tuned one, or the problem's usual one.
Lines compared_metrics(const StudySummary& summary);

/// The point with the same swept values in the variant `compare.baseline`, or else in the first variant.
std::size_t baseline_of(const Manifest& manifest, std::size_t point);

/// Whether a higher value is better; empty if that is unknown.
std::optional<bool> is_higher_better(const Json& study, const std::string& metric);

/// None for a study with one variant, nor by default for one without repeats.
std::vector<PairedComparison> compare_variants(const StudySummary& summary);

}  // namespace hearsay
