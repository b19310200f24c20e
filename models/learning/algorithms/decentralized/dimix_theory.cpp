#include "models/learning/algorithms/decentralized/dimix_theory.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include "models/learning/algorithms/common/theorem_features.hpp"

namespace hearsay {
namespace {

bool same_exponent(double a, double b) { return std::abs(a - b) < 1e-9; }

/// The theorems model unbiased noise and quantization on a known sequence of graphs.
Features dimix_features(bool allows_batches) {
    const Features choices{
        {"network.activation", {"static", "cyclic_gossip", "one_peer_exponential", "sequence"}},
        {"network.link.noise", {"gaussian"}},
        {"network.overrides.link.noise", {"gaussian"}},
        {"algorithm.estimate_noise", {"gaussian"}},
        {"algorithm.compressor", {"none", "half", "low_rank", "natural", "qsgd", "rand_k", "sign", "top_k"}}};
    return choices + synchronous_network() + plain_problems(allows_batches) +
           features_under("algorithm", {"alpha", "beta", "gradient_step", "own_term", "on_missing"});
}

/// With Assumption 4.2, and steps that are powers of t.
Theorem dimix_theorem(const char* name, const DimixSteps& steps, const Conditions& run, bool allows_batches) {
    Theorem theorem(name, run.scenario, dimix_features(allows_batches));
    theorem.require(steps.alpha.scale > 0 && steps.beta.scale > 0, "positive steps");
    theorem.require(run.mixing.rows_sum_to_one && run.mixing.shares_stationary, "a row-stochastic W with r stationary");
    theorem.require(run.mixing.window.has_value(), "a graph sequence known to be B-connected");
    theorem.require(steps.is_unbiased, "an unbiased compressor");
    theorem.require(steps.alpha.is_power_law() && steps.beta.is_power_law(), "steps that are powers of t");
    return theorem;
}

void require_two_time_scales(const DimixSteps& steps, const Conditions& run, Theorem& theorem) {
    theorem.require(run.is_smooth, "a smooth problem");
    theorem.require(steps.alpha.power > 0 && steps.beta.power > steps.alpha.power && steps.beta.power < 1,
                    "0 < nu < mu < 1, where these are the powers of alpha and beta");
}

void describe_subgradient_form(const DimixSteps& steps, const Conditions& run, NamedValues& analysis) {
    const double mu = steps.beta.power;
    const double nu = steps.alpha.power;
    Theorem theorem = dimix_theorem("Theorem 4.4", steps, run, false);
    // Assumption 4.4. Least squares and l2 have unbounded gradients, and a classifier without l2 may have no minimiser.
    theorem.require(run.scenario["problem"].type() == "l1",
                    "a convex problem that is known to have a minimiser and bounded subgradients, as l1 is");
    theorem.require(mu > 0.5 && mu <= 1, "1/2 < mu ≤ 1, where mu is beta's power");
    theorem.require(nu > (1 + mu) / 2 && nu <= 1,
                    fmt::format("(1 + mu)/2 = {:.4g} < nu ≤ 1, where nu is gradient_step's power", (1 + mu) / 2));
    const bool applies =
        theorem.report("all nodes converge to one minimiser almost surely; it gives no rate", analysis);
    analysis.set("theorem_applies", applies ? 1.0 : 0.0);
}

bool describe_strongly_convex(const DimixSteps& steps, const Conditions& run, NamedValues& analysis) {
    const double mu = steps.beta.power;
    const double nu = steps.alpha.power;
    const double rate = std::min(mu - nu, 2 * nu);
    const auto [rho, lipschitz] = run.curvature();
    Theorem theorem = dimix_theorem("Theorem 4.1", steps, run, false);
    require_two_time_scales(steps, run, theorem);
    theorem.require(rho > 0, "every f_i to be strongly convex, as with l2 on a linear model");
    theorem.require(mu + nu < 1 || same_exponent(mu + nu, 1), "mu + nu ≤ 1");
    if (rho > 0 && same_exponent(mu + nu, 1)) {
        const double product = rho * lipschitz / (rho + lipschitz) * steps.alpha.scale * steps.beta.scale;
        theorem.require(product >= 8 * rate * (1 - 1e-9),
                        fmt::format("rho K/(rho + K) alpha0 beta0 ≥ {:.4g}, but it is {:.4g}", 8 * rate, product));
    }
    if (!theorem.report(fmt::format("the mean squared error falls as T^-{:.4g}", rate), analysis)) return false;
    analysis.set("theory_metric", "error");
    analysis.set("theory_slope", -rate);
    return true;
}

bool describe_smooth(const DimixSteps& steps, const Conditions& run, NamedValues& analysis) {
    const double mu = steps.beta.power;
    const double nu = steps.alpha.power;
    const double rate = std::min({1 - nu - mu, mu - nu, 2 * nu});
    Theorem theorem = dimix_theorem("Theorem 4.2", steps, run, true);
    require_two_time_scales(steps, run, theorem);
    theorem.require(mu + nu < 1 && !same_exponent(mu + nu, 1), "mu + nu < 1");
    theorem.require(steps.alpha.scale < 1 && steps.beta.scale < 1, "alpha0 and beta0 below 1");
    const bool has_logarithm = same_exponent(mu, 0.5) || same_exponent(3 * nu + mu, 1);
    const std::string promise = fmt::format(
        "m_theta, a mean over the rounds of the expected squared gradient norm, falls at least as T^-{:.4g}{}. It "
        "gives no guarantee for the last iterate",
        rate, has_logarithm ? ", up to a factor ln T" : "");
    if (!theorem.report(promise, analysis)) return false;
    analysis.set("theory_metric", "m_theta");
    analysis.set("theory_slope", -rate);
    return true;
}

}  // namespace

void describe_dimix(const DimixSteps& steps, const Conditions& run, NamedValues& analysis) {
    if (steps.is_subgradient_form) return describe_subgradient_form(steps, run, analysis);
    const bool applies = describe_strongly_convex(steps, run, analysis) || describe_smooth(steps, run, analysis);
    analysis.set("theorem_applies", applies ? 1.0 : 0.0);
}

}  // namespace hearsay
