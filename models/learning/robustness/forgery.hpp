#pragma once

#include "models/learning/robustness/byzantine.hpp"
#include "models/network/runtime/exchange.hpp"
#include "sim/numeric/vector.hpp"

namespace hearsay {

/// Where a faulty node's vector is read.
struct ForgeryTarget {
    const Byzantine& byzantine;
    std::uint32_t receiver;
    std::span<const ReceivedMessage> messages;  ///< all that the receiver combines
    std::size_t part;
    std::size_t dimension;  ///< of the model
};

/// Computes the vectors that faulty nodes send in place of their own. Each thread has one.
template <class Real>
class Forgery {
public:
    /// Adds weight × the forged vector of this message.
    void add(std::span<Real> sum, Real weight, const ReceivedMessage& received, const ForgeryTarget& target);
    /// While a peer combines its own vector with the messages.
    void set_own_term(std::span<const Real> own) {
        own_term_ = own;
        forget();
    }
    /// Before another set of messages is read.
    void forget() { cached_part_.reset(); }

private:
    const Vector<Real>& omniscient_term(std::size_t length, const ForgeryTarget& target);

    std::span<const Real> own_term_;
    Vector<Real> cached_;  ///< the omniscient term, which all faulty senders share
    std::optional<std::size_t> cached_part_;
};

}  // namespace hearsay
