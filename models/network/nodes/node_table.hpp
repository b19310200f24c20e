#pragma once

#include "models/network/nodes/profiles.hpp"

namespace hearsay {

/// Gives each node that the table lists a profile of its own. An empty cell keeps what `network.node` says.
void read_node_table(const Settings& settings, std::uint32_t nodes, RunContext& context,
                     ProfileTable<NodeProfile>& profiles);

Parameter node_table_parameter();

}  // namespace hearsay
