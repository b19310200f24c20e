#pragma once

#include "models/network/mixing/mixing.hpp"

namespace hearsay {

/// Properties of the sequence W(t) that the theorems assume. Random sequences are judged on their first rounds.
struct MixingFacts {
    bool rows_sum_to_one = true;
    bool columns_sum_to_one = true;

    bool shares_stationary = true;         ///< rᵀW = rᵀ
    bool shares_nearly_stationary = true;  ///< as when shards differ by a row
    bool is_static = true;
    std::size_t rounds_examined = 0;
    std::optional<std::size_t> window{};  ///< B: any B consecutive rounds connect all nodes
    std::optional<double> spectral_gap{};
};

MixingFacts examine(const MixingSequence& sequence, const Graph& graph, const Numbers& shares);

/// Whether mixing conserves Σ r_i x_i, as far as the first rounds show.
bool keeps_shares(const MixingSequence& sequence, const Graph& graph, const Numbers& shares);

/// 1 − the second-largest modulus of an eigenvalue. Empty if it does not converge within a budget linear in the links.
/// It converges sooner if W is symmetric, or if r_i W_ij = r_j W_ji for these shares.
std::optional<double> spectral_gap(const Mixing& mixing, const Numbers& shares = {});

/// The second-largest eigenvalue of Theorem 3.2's U = I − Laplacian(P + Pᵀ)/2n, for uniform choice of a neighbour.
std::optional<double> gossip_eigenvalue(const Graph& graph);

}  // namespace hearsay
