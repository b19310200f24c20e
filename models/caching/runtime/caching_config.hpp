#pragma once

#include "models/caching/placement/demands.hpp"
#include "models/caching/placement/library.hpp"
#include "models/caching/placement/placement.hpp"
#include "models/network/graph/topology.hpp"
#include "models/network/links/broadcast_channel.hpp"

namespace hearsay {

/// The settings of a caching scenario that all delivery algorithms share.
struct CachingConfig {
    CachingConfig(const Settings& algorithm, RunContext& context);

    [[nodiscard]] bool has_repeated_demands() const {
        return leaders_of(demands, neediest_first).size() < demands.size();
    }
    [[nodiscard]] bool has_unequal_files() const;
    /// The longest of the demanded files.
    [[nodiscard]] std::uint32_t longest_file() const;
    /// The first kMaxListedUsers users, without those that never hear anything.
    [[nodiscard]] UserSet reachable_users() const;
    /// Fails on a topology.
    void require_channel(const Settings& algorithm) const;
    void require_uncoded_caches(const Settings& algorithm) const;
    /// Fails unless the caches are uncoded and their holders can be listed. Returns a packet for each set of holders.
    [[nodiscard]] std::shared_ptr<const Packets> packets_by_holders(const Settings& algorithm) const;
    /// Fails if there is an obstacle to listing the messages.
    void require_listable(const std::optional<std::string>& obstacle) const;
    /// Fails if the delivery would not fit in memory, and otherwise splits the files into packets.
    void cut_library(std::shared_ptr<const Packets> packets, bool is_streamed);
    /// Adds the lower bounds on the worst-case load. `load` is the scheme's.
    void describe_load_bounds(double load, NamedValues& analysis) const;

    Settings problem;
    std::optional<Topology> topology;  ///< empty if the scenario has a channel
    BroadcastChannel channel;          ///< on a topology, a shared link, which stands for it in the theory
    Library library;
    Placement placement;
    Order neediest_first;  ///< by rising cache, and then by rising strength
    DemandLaw law;
    Demands demands;
};

inline Parameter symbol_size_parameter() {
    return {"symbol_size", type::size(), "Size of the symbol that one level carries in one channel use", R"("1B")"};
}

}  // namespace hearsay
