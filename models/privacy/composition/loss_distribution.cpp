#include "models/privacy/composition/loss_distribution.hpp"

#include <algorithm>
#include <cmath>

#include "models/privacy/composition/accountant.hpp"
#include "sim/numeric/elementary.hpp"

namespace hearsay {
namespace {

/// ln(1 − weight + weight · exp(exponent)), which keeps its digits where it is tiny.
double log_mixture(double weight, double exponent) {
    constexpr double kSmall = 1e-5;
    const double growth = std::abs(exponent) < kSmall ? exponent * (1 + exponent / 2) : portable::exp(exponent) - 1;
    const double change = weight * growth;
    return std::abs(change) < kSmall ? change * (1 - change / 2)
                                     : portable::log(1 - weight + weight * portable::exp(exponent));
}

double laplace_tail(double x) { return x >= 0 ? portable::exp(-x) / 2 : 1 - portable::exp(x) / 2; }

/// With u = exp(x/z²) and c = exp(−1/(2z²)), the ratio P/Q = e is a quadratic equation in u.
double last_gaussian_within(const DominatingPair& pair, double ratio) {
    const double variance = pair.multiplier * pair.multiplier;
    const double c = portable::exp(-0.5 / variance);
    const double square = pair.up * c;
    const double linear = (1 - pair.up) - ratio * (1 - pair.down);
    const double constant = ratio * pair.down * c;
    const double root = std::sqrt(linear * linear + 4 * square * constant);
    if (linear > 0) return constant == 0 ? -INFINITY : variance * portable::log(2 * constant / (linear + root));
    return square == 0 ? INFINITY : variance * portable::log((root - linear) / (2 * square));
}

/// Between 0 and 1 only P's part of the ratio changes, between −1 and 0 only Q's, and outside neither.
double last_laplace_within(const DominatingPair& pair, double ratio) {
    const double min_ratio = portable::exp(-1 / pair.multiplier);
    const double p_at_zero = 1 - pair.up + pair.up * min_ratio;
    const double q_at_zero = 1 - pair.down + pair.down * min_ratio;
    const bool is_positive = ratio * q_at_zero >= p_at_zero;
    const double weight = is_positive ? pair.up : pair.down;
    const double mixture = is_positive ? ratio * q_at_zero : p_at_zero / ratio;
    double distance = INFINITY;
    if (weight > 0)
        distance = (1 + pair.multiplier * portable::log(std::max((mixture - (1 - weight)) / weight, min_ratio))) / 2;
    if (distance > 1) distance = INFINITY;
    return is_positive ? distance : -distance;
}

}  // namespace

double DominatingPair::log_ratio(double x) const {
    return is_gaussian ? (x - 0.5) / (multiplier * multiplier) : (std::abs(x) - std::abs(x - 1)) / multiplier;
}

double DominatingPair::loss_at(double x) const {
    return log_mixture(up, log_ratio(x)) - log_mixture(down, log_ratio(-x));
}

double DominatingPair::last_within(double loss) const {
    return (is_gaussian ? last_gaussian_within : last_laplace_within)(*this, portable::exp(loss));
}

std::pair<double, double> DominatingPair::tails(double x) const {
    if (std::isinf(x)) return x > 0 ? std::pair(0.0, 0.0) : std::pair(1.0, 1.0);
    const auto tail = [&](double centre) {
        return (is_gaussian ? normal_tail : laplace_tail)((x - centre) / multiplier);
    };
    const double unmoved = tail(0);
    return {(1 - up) * unmoved + (up > 0 ? up * tail(1) : 0), (1 - down) * unmoved + (down > 0 ? down * tail(-1) : 0)};
}

std::pair<double, double> DominatingPair::span(double tail) const {
    if (!is_gaussian) return {-1, 1};
    const double reach = multiplier * std::sqrt(-2 * portable::log(tail));
    return {-reach, (up > 0 ? 1 : 0) + reach};
}

// Each cell's mass goes to its two ends, in the one way that keeps its mass under both P and Q.
LossDistribution::LossDistribution(const DominatingPair& pair, double tail, double interval) : interval(interval) {
    const auto [lowest, highest] = pair.span(tail);
    first = std::floor(pair.loss_at(lowest) / interval);
    // Laplace's maximum loss is an atom. If it lies on the grid, rounding may put it past the last point.
    const std::size_t spare = pair.is_gaussian ? 0 : 1;
    masses.resize(static_cast<std::size_t>(std::floor(pair.loss_at(highest) / interval) - first) + 2 + spare);
    const double fall = 1 - portable::exp(-interval);
    auto [p_above, q_above] = pair.tails(pair.last_within(loss(0)));
    masses[0] = 1 - p_above;
    for (std::size_t at = 1; at < masses.size(); ++at) {
        const auto [p_next, q_next] = pair.tails(pair.last_within(loss(at)));
        const double mass = std::max(p_above - p_next, 0.0);
        const double raised = std::clamp((mass - portable::exp(loss(at - 1)) * (q_above - q_next)) / fall, 0.0, mass);
        masses[at - 1] += mass - raised;
        masses[at] = raised;
        p_above = p_next;
        q_above = q_next;
    }
    infinite_mass = p_above;
    while (masses.back() == 0) masses.pop_back();
    const auto start = std::ranges::find_if(masses, [](double mass) { return mass > 0; });
    first += static_cast<double>(start - masses.begin());
    masses.erase(masses.begin(), start);
}

// Horner's rule, toward the end with the largest weight.
double LossDistribution::log_moment(double order) const {
    const double ratio = portable::exp(-std::abs(order) * interval);
    const std::size_t last = masses.size() - 1;
    double sum = 0;
    for (std::size_t at = 0; at <= last; ++at) sum = sum * ratio + masses[order > 0 ? at : last - at];
    return order * loss(order > 0 ? last : 0) + portable::log(sum);
}

double LossDistribution::deviation() const {
    double mean = 0;
    for (std::size_t at = 0; at < masses.size(); ++at) mean += masses[at] * loss(at);
    double variance = 0;
    for (std::size_t at = 0; at < masses.size(); ++at) variance += masses[at] * (loss(at) - mean) * (loss(at) - mean);
    return std::sqrt(variance);
}

}  // namespace hearsay
