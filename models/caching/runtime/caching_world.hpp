#pragma once

#include "models/caching/delivery/streams.hpp"
#include "models/caching/placement/demands.hpp"
#include "models/caching/placement/library.hpp"
#include "models/caching/placement/placement.hpp"
#include "models/network/links/broadcast_channel.hpp"
#include "sim/run/world.hpp"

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
    /// Fails if there is an obstacle to listing the messages.
    void require_listable(const std::optional<std::string>& obstacle) const;
    /// Fails if the delivery would not fit in memory, and otherwise splits the files into packets.
    void cut_library(std::shared_ptr<const Packets> packets, bool is_streamed);
    /// Returns whether the upper bound applies to these demands and files, and records that in the analysis.
    bool qualify_bound(NamedValues& analysis) const;

    Settings problem;
    BroadcastChannel channel;
    Library library;
    Placement placement;
    Order neediest_first;  ///< by rising cache, and then by rising strength
    DemandLaw law;
    Demands demands;
};

inline Parameter symbol_size_parameter() {
    return {"symbol_size", type::size(), "Size of the symbol that one level carries in one channel use", R"("1B")"};
}

/// A caching algorithm's delivery plan and its theoretical analysis.
struct DeliveryOrder {
    std::unique_ptr<CachingConfig> config;
    NamedValues analysis{};  ///< with `achievable_rate` if it is streamed, and `load` if that is measured
    DeliveryPlan plan{};     ///< empty if the scenario is only analysed
    bool is_streamed = true;
};

/// Builds the agents, and the observer that checks the decoded files and ends the run.
std::unique_ptr<World> make_caching_world(DeliveryOrder order, RunContext& context);

}  // namespace hearsay
