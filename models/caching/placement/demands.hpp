#pragma once

#include "models/caching/placement/packets.hpp"
#include "sim/config/settings.hpp"

namespace hearsay {

/// How users choose their files, where the scenario does not list them.
struct DemandLaw {
    [[nodiscard]] bool is_random() const { return !chances.empty(); }
    [[nodiscard]] Demands draw(std::size_t users, const Streams& streams) const;
    /// By D: the chance that so many different files are demanded. Empty if that would take too long.
    [[nodiscard]] Numbers distinct_files(std::size_t users) const;

    Numbers chances{};  ///< by file, for each user on its own
    bool is_worst_case = false;
};

constexpr Kind<DemandLaw(const Settings&, std::size_t files)> kDemands{"demands"};
void add_demand_laws(Registry& registry);

/// The users, in this order, take the files in turn.
Demands spread_demands(const Order& order, std::size_t files);
/// Of each demanded file, the first user in this order.
Users leaders_of(const Demands& demands, const Order& order);

}  // namespace hearsay
