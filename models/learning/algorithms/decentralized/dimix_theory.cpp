#include "models/learning/algorithms/decentralized/dimix_theory.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace hearsay {
namespace {

bool same_exponent(double a, double b) { return std::abs(a - b) < 1e-9; }

/// The conditions of one theorem that a run does not meet.
struct UnmetConditions {
    void require(bool holds, std::string condition) {
        if (!holds) conditions.push_back(std::move(condition));
    }

    /// Returns whether the theorem applies.
    bool report(const char* theorem, const std::string& promise, NamedValues& analysis) const {
        analysis.note(conditions.empty()
                          ? fmt::format("{} applies: {}.", theorem, promise)
                          : fmt::format("{} does not apply: it needs {}.", theorem, fmt::join(conditions, "; ")));
        return conditions.empty();
    }

    Lines conditions;
};

/// Assumption 4.2, and steps that are powers of t.
UnmetConditions shared_conditions(const DimixSteps& steps, const Conditions& run) {
    UnmetConditions unmet;
    unmet.require(run.mixing.rows_sum_to_one && run.mixing.shares_stationary, "a row-stochastic W with r stationary");
    unmet.require(run.mixing.window.has_value(), "a graph sequence known to be B-connected");
    unmet.require(steps.is_unbiased, "an unbiased compressor");
    unmet.require(steps.alpha.ratio == 1 && steps.beta.ratio == 1, "steps that are powers of t");
    return unmet;
}

void set_slope(const char* metric, double slope, NamedValues& analysis) {
    analysis.set("theory_metric", metric);
    analysis.set("theory_slope", slope);
}

void describe_subgradient_form(const DimixSteps& steps, const Conditions& run, NamedValues& analysis) {
    const double mu = steps.beta.power;
    const double nu = steps.alpha.power;
    UnmetConditions unmet = shared_conditions(steps, run);
    unmet.require(run.is_convex, "a convex problem");
    unmet.require(mu > 0.5 && mu <= 1, "1/2 < mu ≤ 1, where mu is beta's power");
    unmet.require(nu > (1 + mu) / 2 && nu <= 1,
                  fmt::format("(1 + mu)/2 = {:.4g} < nu ≤ 1, where nu is gradient_step's power", (1 + mu) / 2));
    unmet.report("Theorem 4.4", "all nodes converge to one minimiser almost surely; it gives no rate", analysis);
}

}  // namespace

void describe_dimix(const DimixSteps& steps, const Conditions& run, NamedValues& analysis) {
    if (run.loses_messages)
        analysis.note(
            "The theorems model noise and quantization. Lost messages change W at random, which they do not cover; "
            "what follows is for the run without losses.");
    if (steps.is_subgradient_form) return describe_subgradient_form(steps, run, analysis);

    const double mu = steps.beta.power;
    const double nu = steps.alpha.power;
    UnmetConditions shared = shared_conditions(steps, run);
    shared.require(run.is_smooth, "a smooth problem");
    shared.require(nu > 0 && mu > nu && mu < 1, "0 < nu < mu < 1, where these are the powers of alpha and beta");

    UnmetConditions convex = shared;
    const double convex_rate = std::min(mu - nu, 2 * nu);
    const auto [rho, lipschitz] = run.curvature();
    convex.require(rho > 0, "every f_i to be strongly convex, as with l2 on a linear model");
    convex.require(mu + nu < 1 || same_exponent(mu + nu, 1), "mu + nu ≤ 1");
    if (rho > 0 && same_exponent(mu + nu, 1)) {
        const double product = rho * lipschitz / (rho + lipschitz) * steps.alpha.scale * steps.beta.scale;
        convex.require(
            product >= 8 * convex_rate * (1 - 1e-9),
            fmt::format("rho K/(rho + K) alpha0 beta0 ≥ {:.4g}, and that is {:.4g}", 8 * convex_rate, product));
    }
    if (convex.report("Theorem 4.1", fmt::format("the mean squared error falls as T^-{:.4g}", convex_rate), analysis))
        return set_slope("error", -convex_rate, analysis);

    UnmetConditions smooth = shared;
    const double smooth_rate = std::min({1 - nu - mu, mu - nu, 2 * nu});
    smooth.require(mu + nu < 1 && !same_exponent(mu + nu, 1), "mu + nu < 1");
    smooth.require(steps.alpha.scale < 1 && steps.beta.scale < 1, "alpha0 and beta0 below 1");
    const bool has_logarithm = same_exponent(mu, 0.5) || same_exponent(3 * nu + mu, 1);
    std::string promise = fmt::format("the running mean of the squared gradient norm falls as T^-{:.4g}", smooth_rate);
    if (has_logarithm) promise += ", up to a factor ln T";
    if (!run.is_convex) promise += ". That takes the loss to be smooth, which a ReLU net's is only piecewise";
    if (smooth.report("Theorem 4.2", promise, analysis)) set_slope("gradient_norm", -smooth_rate / 2, analysis);
}

}  // namespace hearsay
