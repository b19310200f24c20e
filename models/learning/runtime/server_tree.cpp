#include "models/learning/runtime/server_tree.hpp"

#include <fmt/format.h>
#include "sim/config/limits.hpp"

namespace hearsay {

ServerTree::ServerTree(const RunEnvironment& environment, const Numbers& client_shares)
    : has_middle_nodes(environment.network.topology.servers > 1),
      client_shares_(client_shares),
      clients_(environment.network.topology.workers()),
      servers_(environment.network.topology.servers) {
    const Topology& topology = environment.network.topology;
    const double edge_rounds = environment.setup.scheduling.edge_rounds;
    if (std::pow(edge_rounds, environment.setup.tiers - 1) > limits::kExchanges)
        environment.algorithm.fail(
            fmt::format("its edge_rounds would make more than {} rounds of the lowest servers per round of the root: "
                        "lower edge_rounds",
                        limits::kExchanges));

    const std::vector<std::uint32_t> top_down = topology.top_down();
    for (auto node = top_down.rbegin(); *node != topology.root(); ++node) {
        ServerFacts& parent = servers_[topology.parent(*node) - clients_];
        parent.share += share_of(*node);
        if (*node >= clients_) parent.deadlines = std::max(parent.deadlines, 1 + edge_rounds * deadlines(*node));
    }
}

}  // namespace hearsay
