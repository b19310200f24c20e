#include "models/privacy/accountant.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/numeric/elementary.hpp"

// Calibrated noise reaches messages, so nothing here uses libm.
namespace hearsay {
namespace {

double normal_density(double x) { return portable::exp(-x * x / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2; }

/// Φ(−x)/φ(x) for x ≥ 0: a series near 0, and Laplace's continued fraction beyond.
double mills_ratio(double x) {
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
    for (int k = 120; k > 0; --k) tail = x + k / tail;
    return 1 / tail;
}

/// e^ε φ(b) = φ(a), so the formula needs no e^ε, which would overflow.
double gaussian_delta(double mu, double epsilon) {
    const double a = epsilon / mu - mu / 2;
    const double upper_tail = a >= 0 ? normal_density(a) * mills_ratio(a) : 1 - normal_density(a) * mills_ratio(-a);
    return upper_tail - normal_density(a) * mills_ratio(a + mu);
}

/// Narrows [low, high] around the place from which on `holds` is true.
template <class Test>
std::pair<double, double> bisect(double low, double high, Test holds) {
    for (int step = 0; step < 64; ++step) {
        const double middle = (low + high) / 2;
        (holds(middle) ? high : low) = middle;
    }
    return {low, high};
}

}  // namespace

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

}  // namespace hearsay
