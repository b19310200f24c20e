#pragma once

#include "models/learning/api/run_environment.hpp"
#include "models/privacy/mechanisms/terms.hpp"

namespace hearsay {

/// Privacy accounting for independent noise of deviation σ at each node, plus noise of deviation τ that each pair of
/// neighbours adds with opposite signs. A round's noise has the covariance Σ = σ² I + τ² L, and a shift of node i by Δ
/// costs μ² = Δ² (Σ⁻¹)ᵢᵢ (Allouah, Koloskova, El Firdoussi, Jaggi and Guerraoui, 2024). With unequal weights c,
/// node i scales its noise with j by √(c_j/c_i), so L has Σ_j c_j/c_i on its diagonal.
class PairNoise {
public:
    /// `topology` must outlive it.
    PairNoise(PrivacyTerms terms, double pair_deviation, const Graph& topology, NodeWeights weights,
              Activation activation, std::size_t rounds);

    /// The epsilon of the worst node, against the worst curious node if that is the observer.
    double epsilon(double multiplier, std::size_t rounds);
    /// How an eavesdropper best combines one round's messages to estimate a node's value. Rounds count from 0.
    [[nodiscard]] Pooling pooling(double multiplier, std::uint32_t node, std::size_t round) const;

private:
    [[nodiscard]] std::vector<Edge> edges_in(std::size_t round) const;
    void tabulate(double multiplier);

    PrivacyTerms terms_;
    double pair_deviation_;
    const Graph& topology_;
    NodeWeights weights_;
    Activation activation_;
    std::size_t period_;  ///< the rounds after which the graphs repeat, or the run ends
    double tabulated_multiplier_ = 0;
    Matrix sums_;  ///< by rounds within a period, then by deleted node and node: Σ (Σ⁻¹)ᵢᵢ
};

}  // namespace hearsay
