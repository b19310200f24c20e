#pragma once

#include "models/network/transport/transport.hpp"
#include "tools/replay/drop_causes.hpp"
#include "tools/replay/replayer.hpp"

namespace hearsay {

/// A breakdown of time. Each instant counts once, under the first of `away`, `computing` and `sending` that applies.
struct TimeUse {
    Time computing{};
    Time sending{};  ///< a message was under way: queued, being sent or in flight
    Time waiting{};
    Time away{};
};

struct LinkUse {
    Time busy{};  ///< with a message under way
    std::uint64_t messages = 0;
    std::uint64_t lost = 0;
};

using Link = std::pair<std::uint32_t, std::uint32_t>;  ///< sender and receiver

struct TimeUses {
    std::map<std::uint32_t, TimeUse> by_node{};
    std::map<Link, LinkUse> by_link{};
};

/// The time use of these nodes (or all) in a window. Each node is counted up to its last event, since work that the
/// stop interrupts has no event.
TimeUses account_for_time(TraceFile& trace, DropCauses& drop_causes, std::pair<Time, Time> window,
                          const std::vector<std::uint32_t>& nodes);

}  // namespace hearsay
