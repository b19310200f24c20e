#pragma once

#include "models/network/links/broadcast_channel.hpp"
#include "models/network/transport/medium.hpp"

namespace hearsay {

/// One use of a broadcast channel for each send, numbered by the message's round. A receiver's event has the levels
/// that it heard as its detail, and is an erasure if there are none.
class FadingMedium final : public Medium {
public:
    FadingMedium(Simulator& kernel, const BroadcastChannel& channel, std::uint64_t seed)
        : kernel_(kernel), channel_(channel), fading_(seed, "fading") {}

    Bits send(std::uint32_t from, const Recipients& recipients, Message& message, std::uint32_t /*attempt*/) override {
        const Time end = kernel_.now() + channel_.duration;
        for (const std::uint32_t user : recipients.nodes) {
            const std::uint32_t heard = channel_.draw(fading_, user, message.round);
            kernel_.post(end, heard > 0 ? events::kDelivery : events::kErasure, NodeId{user}, NodeId{from}, message,
                         heard);
        }
        return message.bits;
    }

    [[nodiscard]] bool is_lossy() const override { return true; }
    void visit(StateVisit& /*state*/) override {}

private:
    Simulator& kernel_;
    const BroadcastChannel& channel_;
    Streams fading_;
};

}  // namespace hearsay
