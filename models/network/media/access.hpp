#pragma once

#include <functional>
#include "models/network/graph/topology.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// What a node with a message knows at the start of a slot. All of it is about the slot before.
struct Sensing {
    std::uint32_t node;
    std::int64_t slot;
    bool was_busy;      ///< a node that it hears transmitted
    bool has_sent;      ///< it transmitted itself
    bool has_collided;  ///< it did, and an addressee lost the slot to another transmitter
    bool has_finished;  ///< it did, and that ended its message
};

/// An access rule that decides from slot to slot.
class SensingRule {
public:
    virtual ~SensingRule() = default;
    /// The slots that the node waits before it is asked again; 0 to transmit in this one. `random` belongs to the node
    /// and the slot.
    virtual std::uint32_t wait(const Sensing& sensing, Random random) = 0;
    virtual void visit(StateVisit& state) = 0;
};

/// Who may transmit in which slot of a broadcast medium.
struct Access {
    /// The node's first slot from `slot` on. The cost does not depend on how many slots are skipped.
    std::function<std::int64_t(std::uint32_t node, std::int64_t slot)> next_turn{};
    /// The probability that a node with a message transmits in a slot that a neighbour uses. 0 if they never interfere.
    double contention = 0;
    NamedValues facts{};                  ///< for the analysis
    std::shared_ptr<SensingRule> rule{};  ///< in place of `next_turn`; its transmissions can collide
};

constexpr Kind<Access(const Settings&, const Graph&, std::uint64_t seed)> kAccess{"access"};

}  // namespace hearsay
