#pragma once

#include <functional>

// From mu = √Σ (L2 sensitivity / noise scale)², over all releases, to epsilon at a delta.
namespace hearsay {

/// The probability that a standard normal value is above x, to about 14 digits however small it is.
double normal_tail(double x);

/// Exact: δ = Φ(μ/2 − ε/μ) − e^ε Φ(−μ/2 − ε/μ) (Balle and Wang, 2018).
double gaussian_epsilon(double mu, double delta);

/// A Laplace coordinate shifted by u scales is u-DP, hence u²/2-zCDP, and zCDP adds up. The conversion is
/// min over a > 1 of aμ²/2 + ln(1 − 1/a) − ln(δa)/(a − 1) (Canonne, Kamath and Steinke, 2020).
double concentrated_epsilon(double mu, double delta);

/// The largest mu for which epsilon_of(mu, delta) is at most `epsilon`.
double largest_mu(double (*epsilon_of)(double, double), double epsilon, double delta);

/// The minimum five-digit noise multiplier with epsilon ≤ `target`, or infinity. `epsilon_at` must be decreasing.
double min_multiplier(const std::function<double(double)>& epsilon_at, double target);

/// Rounds up to this many significant digits.
double round_up(double value, int digits);

}  // namespace hearsay
