#pragma once

#include "models/caching/placement/demands.hpp"
#include "models/caching/placement/library.hpp"
#include "models/caching/placement/placement.hpp"
#include "models/network/links/broadcast_channel.hpp"

namespace hearsay {

/// What a caching scenario says, whichever algorithm delivers.
struct CachingConfig {
    CachingConfig(const Settings& algorithm, RunContext& context);

    [[nodiscard]] bool has_repeated_demands() const {
        return leaders_of(demands, neediest_first).size() < demands.size();
    }
    [[nodiscard]] bool has_unequal_files() const;
    /// Of those in demand.
    [[nodiscard]] std::uint32_t longest_file() const;
    /// Fails with this cause, if there is one.
    void require_listable(const std::optional<std::string>& obstacle) const;
    /// Fails if the delivery would not fit in memory, and otherwise cuts the library.
    void cut_library(std::shared_ptr<const Packets> packets, bool is_streamed);
    /// Says whether the upper bound in the analysis applies to these demands and files, and returns that.
    bool qualify_bound(NamedValues& analysis) const;

    Settings problem;
    BroadcastChannel channel;
    Library library;
    Placement placement;
    Order neediest_first;  ///< by rising cache, and then by rising strength
    DemandLaw law;
    Demands demands;
};

}  // namespace hearsay
