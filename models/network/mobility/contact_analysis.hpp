#pragma once

#include "models/network/graph/topology.hpp"

namespace hearsay {

/// Adds the mean degree over time, whether a message from `source` could reach every node, and the rows for a picture
/// of the contacts or the paths. `horizon` is where the run ends, and may be never.
void describe_contacts(const Topology& topology, std::uint32_t source, Time horizon, NamedValues& analysis);

}  // namespace hearsay
