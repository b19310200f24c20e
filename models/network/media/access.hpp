#pragma once

#include <functional>

#include "models/network/graph/graph.hpp"
#include "sim/config/settings.hpp"

namespace hearsay {

/// Who may transmit in which slot of a broadcast medium.
struct Access {
    /// The node's first slot from `slot` on. The cost does not depend on how many slots are skipped.
    std::function<std::int64_t(std::uint32_t node, std::int64_t slot)> next_turn;
    /// The probability that a node with a message transmits in a slot that a neighbour uses. 0 if they never interfere.
    double contention = 0;
    NamedValues facts{};  ///< for the analysis
};

constexpr Kind<Access(const Settings&, const Graph&, std::uint64_t seed)> kAccess{"access"};

}  // namespace hearsay
