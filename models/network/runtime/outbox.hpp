#pragma once

#include <deque>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "models/network/transport/transport.hpp"
#include "sim/numeric/hash.hpp"

namespace hearsay {

struct ReceivedMessage;

/// A message that is being written.
struct MessageBuilder {
    Message* message = nullptr;
    MessageCost* cost = nullptr;
};

/// Hashes the payload, once it is complete.
inline void seal(Message& message) { message.digest = hash_values(message.payload.bytes()); }

/// What a node sends in one exchange: one message for all its receivers, and perhaps another for each.
///
/// A handler may run on another thread, where it cannot take messages from the pool. So the common one is taken
/// beforehand, and the others are drafts that are copied out when they are sent.
class Outbox {
public:
    /// Before the handler's task. The last message stays readable until `forget_sent`.
    void prepare(MessagePool& pool, std::uint32_t sender, std::uint32_t round, std::uint32_t exchange);
    [[nodiscard]] bool is_prepared() const { return common_ != nullptr; }
    /// As the handler starts.
    MessageBuilder begin_writing();
    /// For the receiver at this place among all. It starts as a copy of the common message.
    MessageBuilder draft_for(std::size_t place);
    [[nodiscard]] bool has_drafts() const { return drafts_ && !drafts_->empty(); }
    /// The common message, and each draft that has been begun.
    std::vector<MessageBuilder> builders();
    /// If there are only drafts: removes the receivers that have none, and returns them.
    std::vector<std::uint32_t> drop_unaddressed(std::vector<std::uint32_t>& receivers);
    /// As the handler ends.
    void seal();

    /// Sends, and counts the bits. A receiver who is left without a message gets a silence, unless `even_if_empty`.
    /// `weight` is that of the sender's quantization error.
    void transmit(Transport& transport, const Recipients& recipients, double weight, bool even_if_empty = false);
    /// In place of that: tells the receivers that the node takes no further part in the round.
    void withdraw(Transport& transport, std::uint32_t sender, const Recipients& recipients, std::uint32_t round,
                  std::uint32_t exchange);

    /// What was sent last, to all or to the receiver at a place; null if nothing was.
    [[nodiscard]] const Message* sent(std::optional<std::size_t> place = {}) const;
    /// Fills the gaps in each message with what was sent to its sender. One that this cannot complete counts as
    /// missing.
    void cover_gaps(std::span<ReceivedMessage> terms, std::span<const std::uint32_t> receivers,
                    MessagePool& pool) const;
    void forget_sent(MessagePool& pool) { pool.release(std::exchange(sent_, nullptr)); }

    void prefetch_message() const { __builtin_prefetch(common_); }
    void prefetch_sent() const { __builtin_prefetch(sent_); }
    void visit(StateVisit& state);

private:
    struct Draft {
        Message message;
        MessageCost cost;
        bool is_written = false;

        void visit(StateVisit& state) { state.keep("message", message, "cost", cost, "is_written", is_written); }
    };

    [[nodiscard]] const Draft* draft_at(std::size_t place) const;
    void transmit_one_by_one(Transport& transport, const Recipients& recipients, double weight, bool even_if_empty);

    Message* common_ = nullptr;
    Message* sent_ = nullptr;
    MessageCost cost_;
    std::unique_ptr<std::deque<Draft>> drafts_;  ///< by place
};

}  // namespace hearsay
