#pragma once

#include <memory>

#include "models/learning/api/setup.hpp"

namespace hearsay {

/// B bits a coordinate, which the nodes share in each round (thesis, chapter 3).
class BitBudget {
public:
    /// Reads `budget`, and gives the run the metrics of an allocation.
    static std::shared_ptr<BitBudget> declare(const Settings& settings, Setup& setup);

    [[nodiscard]] double total() const { return total_; }
    [[nodiscard]] double equal_share() const { return total_ / static_cast<double>(shares_.size()); }
    /// What a peer has last been told that its share is.
    [[nodiscard]] double share(std::uint32_t node) const { return received_[node]; }
    void receive(std::uint32_t node, double bits) { received_[node] = bits; }

    void withdraw_all();
    /// Notes a node's share. Returns its term of (3.9), and the same under equal shares: the run's two tallies.
    std::array<double, 2> allot(std::uint32_t node, double weight, double bits);

private:
    double total_ = 0;
    double root_dimension_ = 0;
    Numbers shares_;
    Numbers received_;  ///< the same, in the precision in which they travel
};

/// `budget`, `allocation`, `encoding` and `block`.
Parameters bit_budget_parameters();

/// Lets peers agree on their shares before they send, as `allocation` says.
template <class Real>
void negotiate(const Settings& allocation, const std::shared_ptr<BitBudget>& budget, Setup& setup);

}  // namespace hearsay
