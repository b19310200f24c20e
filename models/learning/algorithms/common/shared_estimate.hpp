#pragma once

#include "models/coding/compressor.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {

/// An estimate H of one of a node's vectors, which its neighbours track from compressed changes. A node keeps
/// (W − I) H in place of a copy of each neighbour's H. Both are sums over all rounds, and so are kept in doubles.
template <class Real>
struct SharedEstimate {
    explicit SharedEstimate(Setup& setup) : value(setup.zeros<double>()), disagreement(value) {
        setup.conserved_sum = "the copies of a neighbour's estimate drift apart";
        setup.network.needs_fixed_weights = true;
    }

    /// H ← H + rate · Q, where Q is the given part of the round's messages.
    void follow(Round<Real>& round, std::size_t part, double rate = 1) {
        round.accumulate_sent(value, disagreement, rate, part);
    }

    /// Sends C(target − H). `scratch` is overwritten.
    void send_change(Round<Real>& round, const Vector<Real>& target, const Compressor<Real>& compressor,
                     Vector<Real>& scratch) const {
        set_to_narrowed_sum(scratch, target, -1, value);
        round.send(scratch, compressor);
    }

    Vector<double> value;         ///< H
    Vector<double> disagreement;  ///< (W − I) H
};

}  // namespace hearsay
