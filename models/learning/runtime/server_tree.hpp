#pragma once

#include "models/learning/api/run_environment.hpp"

namespace hearsay {

/// What is fixed about the servers of a run, which form a tree above the clients.
class ServerTree {
public:
    ServerTree(const RunEnvironment& environment, const Numbers& client_shares);

    /// The sum of the shares of the clients at and below a node.
    [[nodiscard]] double share_of(std::uint32_t node) const {
        return node < clients_ ? client_shares_[node] : servers_[node - clients_].share;
    }
    /// Whether all of a server's children are clients. Only such a server selects, and applies `wait_for`.
    [[nodiscard]] bool is_lowest(std::uint32_t server) const { return servers_[server - clients_].deadlines == 1; }
    /// How many deadlines a server's round may take: one, besides what its children's rounds may.
    [[nodiscard]] double deadlines(std::uint32_t server) const { return servers_[server - clients_].deadlines; }

    /// With middle nodes, each question is a round of the server that asks it.
    bool has_middle_nodes;
    /// The first question of a round asks for the clients' losses.
    bool polls = false;

private:
    struct ServerFacts {
        double share = 0;
        double deadlines = 1;
    };

    const Numbers& client_shares_;
    std::uint32_t clients_;
    std::vector<ServerFacts> servers_;
};

}  // namespace hearsay
