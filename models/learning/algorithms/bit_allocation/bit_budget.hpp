#pragma once

#include <memory>

#include "models/learning/api/setup.hpp"

namespace hearsay {

/// A budget of B bits per coordinate, which the nodes share in each round (thesis, chapter 3).
class BitBudget {
public:
    /// Reads `budget`, and adds the allocation metrics to the run.
    static std::shared_ptr<BitBudget> declare(const Settings& settings, Setup& setup);

    [[nodiscard]] double total() const { return total_; }
    [[nodiscard]] double equal_share() const { return total_ / static_cast<double>(shares_.size()); }
    /// The share that a peer has most recently received.
    [[nodiscard]] double share(std::uint32_t node) const { return received_[node]; }
    void receive(std::uint32_t node, double bits) { received_[node] = bits; }

    /// ‖b − b*‖ / ‖b(0) − b*‖, where b(0) is equal bits.
    [[nodiscard]] double relative_error() const;

    void withdraw_all();
    /// Records a node's share. Returns its term of the variance bound (3.9) with these bits, and with equal bits.
    std::array<double, 2> allot(std::uint32_t node, double weight, double bits);

private:
    double total_ = 0;
    double root_dimension_ = 0;
    Numbers shares_;
    Numbers weights_;   ///< for which the shares were allotted
    Numbers received_;  ///< the shares, rounded to the precision of messages
};

/// `budget`, `allocation`, `encoding` and `block`.
Parameters bit_budget_parameters();

/// Lets peers agree on their shares before they send, as `allocation` says.
template <class Real>
void negotiate(const Settings& allocation, const std::shared_ptr<BitBudget>& budget, Setup& setup);

}  // namespace hearsay
