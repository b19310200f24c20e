#pragma once

#include <list>
#include "models/network/transport/medium.hpp"

namespace hearsay {

/// A recipient that does not have the message yet.
struct Listener {
    KeptFlight flight;
    std::uint64_t missing_symbols;

    void visit(StateVisit& state) { state.keep("flight", flight, "missing_symbols", missing_symbols); }
};

/// One node's transmitter.
struct Radio {
    static constexpr std::int64_t kNoSlot = -1;

    [[nodiscard]] bool transmits_in(std::int64_t slot) const { return next_slot == slot || last_slot == slot; }
    [[nodiscard]] bool is_busy() const { return next_slot != kNoSlot || is_sensing; }
    void visit(StateVisit& state) {
        std::vector<std::vector<Listener>> messages(queue.begin(), queue.end());
        state.keep("messages", messages, "next_slot", next_slot, "last_slot", last_slot);
        state.keep("is_sensing", is_sensing, "has_collided", has_collided, "has_finished", has_finished);
        queue.assign(messages.begin(), messages.end());
    }

    std::list<std::vector<Listener>> queue;  ///< one entry per message; the first is being sent
    std::int64_t next_slot = kNoSlot;
    std::int64_t last_slot = kNoSlot;
    bool is_sensing = false;  ///< it has a message, and waits to ask the access rule again
    // In the last slot:
    bool has_collided = false;
    bool has_finished = false;
};

}  // namespace hearsay
