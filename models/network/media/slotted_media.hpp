#pragma once

#include "models/network/links/broadcast_channel.hpp"
#include "models/network/transport/medium.hpp"

namespace hearsay {

/// A channel with one transmitter, which schedules its own channel uses and gets their events back.
class SlottedMedium : public Medium {
public:
    SlottedMedium(const MediumContext& context, const BroadcastChannel& channel)
        : kernel_(context.kernel), channel_(channel), context_(context) {}

    void handle(const Event& event) final { kernel_.agents()[index(event.node)]->handle(event); }
    void visit(StateVisit& /*state*/) override {}

protected:
    /// The transmitter sends only when the channel is free, so a message's whole delay is its transmission.
    void explain(std::uint32_t from, const Recipients& recipients, Message& message, Time end) const {
        for (const std::uint32_t user : recipients.nodes) {
            DelayParts* parts = context_.delay_of({&message, from, user, 0, 0, message.bits, kernel_.now(), end});
            if (parts == nullptr) return;
            parts->transmission = end - kernel_.now();
        }
    }

    Simulator& kernel_;
    const BroadcastChannel& channel_;

private:
    MediumContext context_;
};

/// Each send is one use of the channel, numbered by the message's round. A receiver's event has the number of levels
/// that it received as its detail, and is an erasure if there are none.
class FadingMedium final : public SlottedMedium {
public:
    FadingMedium(const MediumContext& context, const BroadcastChannel& channel)
        : SlottedMedium(context, channel),
          fading_(context.seed, "fading"),
          process_(channel.make_process ? channel.make_process() : nullptr),
          levels_(channel.users()) {}

    Bits send(std::uint32_t from, const Recipients& recipients, Message& message, std::uint32_t /*attempt*/) override {
        const Time end = kernel_.now() + channel_.duration;
        if (process_) {
            process_->draw(fading_, message.round, levels_);
        } else {
            // The draws overlap in the processor if no branch on their results lies between them.
            for (const std::uint32_t user : recipients.nodes)
                levels_[user] = channel_.draw(fading_, user, message.round);
        }
        for (const std::uint32_t user : recipients.nodes) {
            const std::uint32_t levels = levels_[user];
            kernel_.post(end, levels > 0 ? events::kDelivery : events::kErasure, NodeId{user}, NodeId{from}, message,
                         levels);
        }
        explain(from, recipients, message, end);
        return message.bits;
    }
    [[nodiscard]] bool is_lossy() const override { return true; }
    void visit(StateVisit& state) override {
        if (process_) state.keep("process", *process_);
    }

private:
    Streams fading_;
    std::unique_ptr<ChannelProcess> process_;
    std::vector<std::uint32_t> levels_;  ///< by user, in the last use
};

/// Every receiver gets the whole message, which takes one channel use for each symbol.
class SharedLinkMedium final : public SlottedMedium {
public:
    SharedLinkMedium(const MediumContext& context, const BroadcastChannel& channel, std::size_t symbol_bytes)
        : SlottedMedium(context, channel), symbol_bits_(8 * symbol_bytes) {}

    Bits send(std::uint32_t from, const Recipients& recipients, Message& message, std::uint32_t /*attempt*/) override {
        const auto symbols = static_cast<std::int64_t>(message.bits.count / symbol_bits_);
        const Time end = kernel_.now() + Time{channel_.duration.ns * symbols};
        for (const std::uint32_t user : recipients.nodes)
            kernel_.post(end, events::kDelivery, NodeId{user}, NodeId{from}, message, 1);
        explain(from, recipients, message, end);
        return message.bits;
    }

private:
    std::size_t symbol_bits_;
};

}  // namespace hearsay
