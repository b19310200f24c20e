#include "models/learning/algorithms/private/pair_noise.hpp"

#include <cmath>

#include <Eigen/SparseCholesky>

#include "models/privacy/composition/accountant.hpp"
#include "sim/base/interruption.hpp"

namespace hearsay {
namespace {

using Covariance = Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>;

/// A curious node knows the noise of its own pairs, so its edges are left out.
void factor_covariance(std::uint32_t nodes, const std::vector<Edge>& edges, const NodeWeights& weights, double own,
                       double pair, std::optional<std::uint32_t> curious, Covariance& factors) {
    std::vector<Eigen::Triplet<double, std::uint32_t>> entries;
    entries.reserve(nodes + 4 * edges.size());
    for (std::uint32_t node = 0; node < nodes; ++node) entries.emplace_back(node, node, own * own);
    for (const auto& [from, to] : edges) {
        if (curious == from || curious == to) continue;
        const double variance = pair * pair;
        const double ratio = weights[to] / weights[from];
        entries.insert(
            entries.end(),
            {{from, from, variance * ratio}, {to, to, variance / ratio}, {from, to, -variance}, {to, from, -variance}});
    }
    Eigen::SparseMatrix<double> covariance(nodes, nodes);
    covariance.setFromTriplets(entries.begin(), entries.end());
    factors.compute(covariance);
}

Eigen::VectorXd column_of_inverse(const Covariance& factors, std::uint32_t node) {
    return factors.solve(Eigen::VectorXd::Unit(factors.rows(), node));
}

}  // namespace

PairNoise::PairNoise(PrivacyTerms terms, double pair_deviation, const Graph& topology, NodeWeights weights,
                     Activation activation, std::size_t rounds)
    : terms_(std::move(terms)),
      pair_deviation_(pair_deviation),
      topology_(topology),
      weights_(std::move(weights)),
      activation_(std::move(activation)),
      period_(activation_.period > 0 ? std::min(activation_.period, rounds) : rounds) {}

std::vector<Edge> PairNoise::edges_in(std::size_t round) const {
    if (!activation_.edges) return topology_.edges();
    return Graph(topology_.nodes(), activation_.edges(static_cast<std::uint32_t>(round + 1)), false).edges();
}

void PairNoise::tabulate(double multiplier) {
    constexpr double kMaxWork = 2e10;
    constexpr double kWidestRatio = 1e4;  // pair noise above this ratio is ignored: rounding errors would dominate
    const double own = multiplier * terms_.clip;
    const double pair = std::min(pair_deviation_, kWidestRatio * own);
    const std::uint32_t nodes = topology_.nodes();
    const bool is_curious = terms_.observer == Adversary::curious_node && nodes > 1;
    const std::uint32_t deletions = is_curious ? nodes : 1;
    const double solutions = static_cast<double>(period_) * deletions * nodes;
    const auto require_quick = [&](double entries) {
        if (solutions * (2 * entries + 10.0 * nodes) <= kMaxWork) return;
        terms_.key["observer"].fail(
            "accounting for so many nodes and different graphs would take minutes: use fewer nodes, a periodic "
            "activation, or the observer eavesdropper");
    };
    require_quick(0);
    terms_.key.require_memory(8 * solutions, "accounting for so many nodes and different graphs");

    sums_.assign(1, Numbers(std::size_t{deletions} * nodes));
    Covariance factors;
    for (std::size_t round = 0; round < period_; ++round) {
        const std::vector<Edge> edges = edges_in(round);
        Numbers& sums = sums_.emplace_back(sums_.back());
        for (std::uint32_t deleted = 0; deleted < deletions; ++deleted) {
            const std::optional curious = is_curious ? std::optional(deleted) : std::nullopt;
            factor_covariance(nodes, edges, weights_, own, pair, curious, factors);
            require_quick(static_cast<double>(factors.matrixL().nestedExpression().nonZeros()));
            for (std::uint32_t node = 0; node < nodes; ++node) {
                check_interruption();
                if (curious != node)
                    sums[std::size_t{deleted} * nodes + node] += column_of_inverse(factors, node)[node];
            }
        }
    }
    tabulated_multiplier_ = multiplier;
}

// The result is rounded up to cover the solver's error.
double PairNoise::epsilon(double multiplier, std::size_t rounds) {
    if (multiplier != tabulated_multiplier_) tabulate(multiplier);
    const std::size_t periods = rounds / period_;
    double worst = 0;
    for (std::size_t at = 0; at < sums_[0].size(); ++at)
        worst = std::max(worst, static_cast<double>(periods) * sums_[period_][at] + sums_[rounds % period_][at]);
    const double shift = (terms_.replaces ? 2 : 1) * terms_.clip;
    return gaussian_epsilon(round_up(shift * std::sqrt(worst) * (1 + 1e-7), 8), terms_.delta);
}

Pooling PairNoise::pooling(double multiplier, std::uint32_t node, std::size_t round) const {
    Covariance factors;
    factor_covariance(topology_.nodes(), edges_in(round), weights_, multiplier * terms_.clip, pair_deviation_, {},
                      factors);
    const Eigen::VectorXd column = column_of_inverse(factors, node);
    const Eigen::VectorXd weights = column / column[node];
    return {{weights.begin(), weights.end()}, 1 / std::sqrt(column[node])};
}

}  // namespace hearsay
