#pragma once

#include "models/caching/placement/packets.hpp"
#include "sim/config/settings.hpp"

namespace hearsay {

/// The distribution of demands, if the scenario does not list them.
struct DemandLaw {
    [[nodiscard]] bool is_random() const { return !chances.empty(); }
    [[nodiscard]] Demands draw(std::size_t users, const Streams& streams) const;
    /// By D: the probability that exactly D distinct files are demanded. Empty if computing it would take too long.
    [[nodiscard]] Numbers distinct_files(std::size_t users) const;

    Numbers chances{};  ///< the probability of each file; users choose independently
    bool is_worst_case = false;
};

constexpr Kind<DemandLaw(const Settings&, std::size_t files)> kDemands{"demands"};

/// Assigns the files round-robin to the users in this order.
Demands spread_demands(const Order& order, std::size_t files);
/// For each demanded file, the first user in this order who demands it.
Users leaders_of(const Demands& demands, const Order& order);

}  // namespace hearsay
