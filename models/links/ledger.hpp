#pragma once

#include <cstdint>
#include <functional>
#include <map>

namespace hearsay {

/// Quantities that add up over nodes and rounds.
struct Traffic {
    std::uint64_t messages = 0;
    std::uint64_t bits = 0;
    std::uint64_t broadcast_bits = 0;
    double nominal_bits = 0;
    double quantization_variance = 0;
    double allocation_cost = 0;  ///< g(b) of (3.9)
    double uniform_cost = 0;     ///< the same for equal shares

    Traffic& operator+=(const Traffic& other) {
        messages += other.messages;
        bits += other.bits;
        broadcast_bits += other.broadcast_bits;
        nominal_bits += other.nominal_bits;
        quantization_variance += other.quantization_variance;
        allocation_cost += other.allocation_cost;
        uniform_cost += other.uniform_cost;
        return *this;
    }
};

/// Traffic by round. Nodes drift apart, so it is kept in a bucket for each recorded round that is still open.
class Ledger {
public:
    /// `next_recorded(round)` is the first recorded round from that one on.
    explicit Ledger(std::function<std::uint32_t(std::uint32_t)> next_recorded)
        : next_recorded_(std::move(next_recorded)) {}

    Traffic& of_round(std::uint32_t round) {
        if (cached_ == nullptr || round != cached_round_) {
            cached_ = &open_[next_recorded_(round)];
            cached_round_ = round;
        }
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

private:
    std::function<std::uint32_t(std::uint32_t)> next_recorded_;
    std::map<std::uint32_t, Traffic> open_;
    Traffic closed_;
    Traffic* cached_ = nullptr;
    std::uint32_t cached_round_ = 0;
};

}  // namespace hearsay
