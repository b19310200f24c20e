#pragma once

#include "models/rounds/session.hpp"

namespace hearsay {

/// How peers share a round's bit budget, between computing and sending. Its messages have phase 1.
class Negotiation {
public:
    static constexpr std::uint32_t kPhase = 1;
    using Agreed = std::function<void(std::uint32_t node, double bits)>;

    virtual ~Negotiation() = default;
    /// Once the peers' agents exist.
    virtual void spawn_agents() {}
    /// `weight` is the node's w_i in (3.15).
    virtual void begin(std::uint32_t node, std::uint32_t round, double weight) = 0;
    /// A delivery of its phase, or the activation of a gossip edge.
    virtual void handle(const Event& event) = 0;
    /// The node whose word this one waits for.
    [[nodiscard]] virtual std::uint32_t awaited(std::uint32_t node) const = 0;
};

/// From `algorithm.allocation`; null if the shares are equal.
template <class Real>
std::unique_ptr<Negotiation> make_negotiation(Session<Real>& session, const Negotiation::Agreed& agreed);

}  // namespace hearsay
