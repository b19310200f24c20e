#pragma once

#include <set>
#include "tools/results/result_folder.hpp"
#include "tools/statistics/averages.hpp"

namespace hearsay {

/// Asks for the exponent a in metric ∝ xᵃ. `x` is a metric for a curve, or a swept key for final values.
struct SlopeRequest {
    friend auto operator<=>(const SlopeRequest&, const SlopeRequest&) = default;

    std::string metric;
    std::string x;
};

/// The least-squares slope of log y against log x, where y is a mean over the repeats.
struct Slope {
    [[nodiscard]] Json to_json() const;

    SlopeRequest of;
    Point point;  ///< for a sweep, without the key x
    double value = NAN;
    double from = NAN;  ///< the range of x that was fitted
    double to = NAN;
    double theory = NAN;
    std::size_t failed = 0;  ///< runs that are not in the means
};

/// The slopes of the plots with two logarithmic axes, and those that `expect` tests.
std::set<SlopeRequest> requested_slopes(const Json& study);

/// Without `plots`, a theorem's rate is compared with the fitted one.
std::optional<SlopeRequest> slope_in_theory(const NamedValues& analysis);

/// Over the last decade of x, since the start of a curve does not follow its rate.
Slope fit_curve(const SlopeRequest& request, const Point& point, const Curves& curves);

/// Over all the samples, each a pair (x, y). The slope is NaN unless all are positive, and x takes two values.
Slope fit_samples(const SlopeRequest& request, const Point& point, std::span<const std::pair<double, double>> samples);

}  // namespace hearsay
