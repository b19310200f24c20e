#pragma once

#include <vector>

#include "sim/core/arena.hpp"
#include "sim/core/payload.hpp"
#include "sim/core/types.hpp"

namespace hearsay {

/// One sent message. Every receiver of a broadcast shares it, and it is hashed once.
struct alignas(64) Message {
    std::uint32_t round = 0;
    std::uint32_t sender = 0;       ///< set only where receivers keep the message for later
    std::uint32_t phase : 8 = 0;    ///< which exchange of the round, or which kind of asynchronous message
    std::uint32_t serial : 24 = 0;  ///< distinguishes a sender's messages in one round and phase
    std::uint32_t holders = 0;
    Bits bits;
    std::uint64_t digest = 0;
    Payload payload;

    /// The phase in the keys of its random draws, such as loss and latency.
    [[nodiscard]] std::uint32_t draw_phase() const { return std::uint32_t{serial} << 8U | std::uint32_t{phase}; }
    void visit(StateVisit& state);
};

/// Recycles messages, so that a steady run allocates nothing. Addresses are stable.
class MessagePool {
public:
    MessagePool() = default;
    MessagePool(const MessagePool&) = delete;
    MessagePool& operator=(const MessagePool&) = delete;
    ~MessagePool() {
        for (Block* block : blocks_) block->~Block();
    }

    /// An empty message with one holder: the caller.
    Message& acquire(std::uint32_t round, std::uint32_t phase) {
        if (free_.empty()) add_block();
        Message& message = *free_.back();
        free_.pop_back();
        if (!free_.empty()) __builtin_prefetch(free_.back());
        message.round = round;
        message.phase = phase;
        message.serial = 0;
        message.holders = 1;
        message.bits = {};
        message.payload.clear();
        return message;
    }

    static Message* hold(Message* message) {
        ++message->holders;
        return message;
    }

    [[gnu::always_inline]] void release(Message* message) {
        if (message != nullptr && --message->holders == 0) free_.push_back(message);
    }

private:
    using Block = std::array<Message, 256>;

    void add_block() {
        Block& block = *blocks_.emplace_back(new (arena_.allocate(sizeof(Block), alignof(Block))) Block);
        for (auto message = block.rbegin(); message != block.rend(); ++message) free_.push_back(&*message);
    }

    Arena arena_;
    std::vector<Block*> blocks_;
    std::vector<Message*> free_;
};

}  // namespace hearsay
