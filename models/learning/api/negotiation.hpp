#pragma once

#include <functional>

#include "sim/core/event.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// A protocol of an algorithm's own, which peers go through between computing and sending. It takes the messages whose
/// phase is not 0, and the activations that have a detail. Such an algorithm makes one exchange a round.
class Negotiation {
public:
    using Done = std::function<void(std::uint32_t node)>;

    virtual ~Negotiation() = default;
    /// Once the peers' agents exist: creates any of its own.
    virtual void populate() {}
    /// `input` is from the peer's `negotiation_input`.
    virtual void begin(std::uint32_t node, std::uint32_t round, double input) = 0;
    virtual void handle(const Event& event) = 0;
    /// The node that this one waits for.
    [[nodiscard]] virtual std::uint32_t awaited(std::uint32_t node) const = 0;
    virtual void visit(StateVisit& state) = 0;
};

}  // namespace hearsay
