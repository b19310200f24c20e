#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>

#include "sim/core/wide_sum.hpp"

namespace hearsay {

/// Only a simulated size of model makes such a count possible.
[[noreturn, gnu::cold, gnu::noinline]] inline void fail_bit_overflow() {
    throw InputError("the run has sent more than 1.8e19 bits: lower problem.simulated_dimension, or stop earlier");
}

inline void add_bits(std::uint64_t& total, std::uint64_t bits) {
    if (__builtin_add_overflow(total, bits, &total)) fail_bit_overflow();
}

/// Quantities that add up over nodes and rounds.
struct Traffic {
    std::uint64_t messages = 0;
    std::uint64_t bits = 0;
    std::uint64_t broadcast_bits = 0;
    WideSum nominal_bits{};
    WideSum quantization_variance{};
    std::array<WideSum, 2> tallies{};  ///< for an algorithm's own metrics
    std::uint64_t channel_uses = 0;
    std::uint64_t uplink_bits = 0;  ///< those of `bits` that go toward the root

    Traffic& operator+=(const Traffic& other) {
        messages += other.messages;
        add_bits(bits, other.bits);
        broadcast_bits += other.broadcast_bits;
        nominal_bits += other.nominal_bits;
        quantization_variance += other.quantization_variance;
        for (std::size_t at = 0; at < tallies.size(); ++at) tallies[at] += other.tallies[at];
        channel_uses += other.channel_uses;
        uplink_bits += other.uplink_bits;
        return *this;
    }

    void visit(StateVisit& state) {
        state.keep("messages", messages, "bits", bits, "broadcast_bits", broadcast_bits, "nominal_bits", nominal_bits,
                   "quantization_variance", quantization_variance, "tallies", tallies, "channel_uses", channel_uses,
                   "uplink_bits", uplink_bits);
    }
};

/// What a message costs besides its bits.
struct MessageCost {
    double nominal_bits = 0;
    double variance = 0;

    void visit(StateVisit& state) { state.keep("nominal_bits", nominal_bits, "variance", variance); }
};

/// How the nodes' waits for messages have ended.
struct WaitCounts {
    std::uint64_t late = 0;             ///< messages that arrived after their exchange had closed
    std::uint64_t overdue = 0;          ///< messages that were missing when a deadline closed it
    std::uint64_t answers_awaited = 0;  ///< by nodes that ask and wait
    std::uint64_t answers_received = 0;

    void visit(StateVisit& state) {
        state.keep("late", late, "overdue", overdue, "answers_awaited", answers_awaited, "answers_received",
                   answers_received);
    }
};

/// Traffic by round. Nodes drift apart, so it is kept in a bucket for each recorded round that is still open.
class TrafficLedger {
public:
    /// `next_recorded(round)` is the first recorded round from that one on. Without it there is one bucket.
    void group_by(std::function<std::uint32_t(std::uint32_t)> next_recorded) {
        next_recorded_ = std::move(next_recorded);
    }

    Traffic& of_round(std::uint32_t round) {
        if (cached_ == nullptr || round != cached_round_) cache(round);
        return *cached_;
    }

    /// Everything up to a recorded round. Rounds are closed in order.
    const Traffic& close(std::uint32_t round) {
        for (; !open_.empty() && open_.begin()->first <= round; open_.erase(open_.begin()))
            closed_ += open_.begin()->second;
        cached_ = nullptr;
        return closed_;
    }

    [[nodiscard]] Traffic total() const {
        Traffic sum = closed_;
        for (const auto& [round, traffic] : open_) sum += traffic;
        return sum;
    }

    void visit(StateVisit& state) {
        state.keep("open", open_, "closed", closed_, "waits", waits);
        cached_ = nullptr;
    }

    WaitCounts waits;

private:
    /// Kept out of `of_round`, so that the compiler inlines that for every message.
    [[gnu::noinline]] void cache(std::uint32_t round) {
        cached_ = &open_[next_recorded_(round)];
        cached_round_ = round;
    }

    std::function<std::uint32_t(std::uint32_t)> next_recorded_ = [](std::uint32_t /*round*/) { return 0U; };
    std::map<std::uint32_t, Traffic> open_;
    Traffic closed_;
    Traffic* cached_ = nullptr;
    std::uint32_t cached_round_ = 0;
};

}  // namespace hearsay
