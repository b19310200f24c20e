#include "models/privacy/composition/accountant.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/numeric/elementary.hpp"

// Calibrated noise reaches messages, so nothing here uses libm.
namespace hearsay {
namespace {

double normal_density(double x) { return portable::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2; }

/// Φ(−x)/φ(x) for x ≥ 0: a series near 0, and Laplace's continued fraction beyond.
double mills_ratio(double x, int depth = 120) {
    if (x < 2) {
        double sum = 0;
        double term = x;
        for (int k = 3; k < 80; k += 2) {
            sum += term;
            term *= x * x / k;
        }
        return 0.5 / normal_density(x) - sum;
    }
    double tail = x;
    for (int k = depth; k > 0; --k) tail = x + k / tail;
    return 1 / tail;
}

/// e^ε φ(b) = φ(a), so the formula needs no e^ε, which would overflow.
double gaussian_delta(double mu, double epsilon) {
    const double a = epsilon / mu - mu / 2;
    const double upper_tail = a >= 0 ? normal_density(a) * mills_ratio(a) : 1 - normal_density(a) * mills_ratio(-a);
    return upper_tail - normal_density(a) * mills_ratio(a + mu);
}

/// Narrows [low, high] around the point above which `holds` is true.
template <class Test>
std::pair<double, double> bisect(double low, double high, Test holds) {
    for (int step = 0; step < 64; ++step) {
        const double middle = (low + high) / 2;
        (holds(middle) ? high : low) = middle;
    }
    return {low, high};
}

}  // namespace

double normal_tail(double x) {
    const double distance = std::abs(x);
    const int depth = distance < 2 ? 0 : 8 + static_cast<int>(400 / (distance * distance));
    const double tail = distance > 38 ? 0 : normal_density(distance) * mills_ratio(distance, depth);
    return x < 0 ? 1 - tail : tail;
}

double gaussian_epsilon(double mu, double delta) {
    if (mu == 0 || !std::isfinite(mu)) return mu;
    if (gaussian_delta(mu, 0) <= delta) return 0;
    return bisect(0, mu * mu / 2 + 40 * mu, [&](double epsilon) { return gaussian_delta(mu, epsilon) <= delta; })
        .second;
}

double concentrated_epsilon(double mu, double delta) {
    if (mu == 0 || !std::isfinite(mu)) return mu;
    const double rho = mu * mu / 2;
    // With b = a − 1, the derivative ρ + ln(δa)/b² changes sign once. Any b gives a true bound.
    const double b = portable::exp(bisect(-300, 300, [&](double log_b) {
                                       const double excess = portable::exp(log_b);
                                       return rho * excess * excess + portable::log(delta * (1 + excess)) >= 0;
                                   }).second);
    return std::max(0.0, (1 + b) * rho + portable::log(b / (1 + b)) - portable::log(delta * (1 + b)) / b);
}

double largest_mu(double (*epsilon_of)(double, double), double epsilon, double delta) {
    return portable::exp(
        bisect(-60, 20, [&](double log_mu) { return epsilon_of(portable::exp(log_mu), delta) > epsilon; }).first);
}

double round_up(double value, int digits) {
    if (!std::isnormal(value)) return value;
    double lower_limit = 1;
    for (int digit = 1; digit < digits; ++digit) lower_limit *= 10;
    double scale = 1;
    while (value * scale < lower_limit) scale *= 10;
    return std::ceil(value * scale) / scale;
}

// Epsilon is nearly a power of the multiplier, so secants between logarithms need few steps.
double min_multiplier(const std::function<double(double)>& epsilon_at, double target) {
    constexpr double kCloseEnough = 5e-5;
    constexpr double kLongestStep = 2;
    constexpr double kMaxMultiplier = 1e12;
    double too_little = -INFINITY;
    double enough = INFINITY;
    double at = 0;
    double slope = -1;
    double excess = portable::log(epsilon_at(1) / target);
    for (int step = 0; step < 80; ++step) {
        (excess > 0 ? too_little : enough) = at;
        if ((excess <= 0 && excess > -kCloseEnough) || enough - too_little < kCloseEnough) break;
        double next = at + std::clamp(-(excess + kCloseEnough / 2) / slope, -kLongestStep, kLongestStep);
        const bool needs_bisection = next <= too_little || next >= enough || step > 8;
        if (needs_bisection && std::isfinite(enough - too_little)) next = (too_little + enough) / 2;
        const double next_excess = portable::log(epsilon_at(portable::exp(next)) / target);
        const double secant = (next_excess - excess) / (next - at);
        slope = std::isfinite(secant) && secant < 0 ? secant : -1;
        at = next;
        excess = next_excess;
    }
    if (enough > portable::log(kMaxMultiplier)) return INFINITY;
    double multiplier = round_up(portable::exp(enough), 5);
    while (epsilon_at(multiplier) > target) multiplier = round_up(multiplier * (1 + kCloseEnough), 5);
    return multiplier;
}

}  // namespace hearsay
