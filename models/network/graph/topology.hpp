#pragma once

#include <functional>

#include "models/network/graph/graph.hpp"
#include "sim/numeric/random.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

class ContactPlan;

struct Topology {
    /// The nodes that are not servers. They are numbered first.
    [[nodiscard]] std::uint32_t workers() const { return graph.nodes() - servers; }

    /// In a topology with servers, the last node is the root.
    [[nodiscard]] std::uint32_t root() const { return graph.nodes() - 1; }
    /// The server above this node. The root is its own parent.
    [[nodiscard]] std::uint32_t parent(std::uint32_t node) const {
        return node < parents.size() ? parents[node] : root();
    }

    [[nodiscard]] std::vector<std::uint32_t> children(std::uint32_t node) const;
    /// All nodes, tier by tier from the root.
    [[nodiscard]] std::vector<std::uint32_t> top_down() const;
    /// The most servers above any node.
    [[nodiscard]] std::size_t tiers() const;

    Graph graph;
    std::uint32_t servers = 0;  ///< the last nodes; they hold no data and never leave
    /// Per-link values from a file, in seconds and bit/s; NaN where the file has none. May be empty.
    Numbers latency{};
    Numbers bandwidth{};
    Lines notes{};
    std::shared_ptr<const Lines> names{};            ///< node ids, if a file gives them
    std::shared_ptr<const Lines> labels{};           ///< display names from a file; may be empty or repeated
    std::vector<std::array<double, 2>> positions{};  ///< in units of `radius`, if there is one
    std::optional<double> radius{};                  ///< of a geometric graph
    std::vector<std::uint32_t> parents{};            ///< of all nodes but the root; empty if there is no other server
    /// When each link is up; null if all always are. `graph` has every link that may ever be up.
    std::shared_ptr<const ContactPlan> contacts{};
};

constexpr Kind<Topology(const Settings&, RunContext&)> kTopology{"topology"};

/// Streams for a random graph. They are named after its key, so an underlay and its overlay are independent.
inline Streams topology_streams(const Settings& settings, const RunContext& context) {
    const std::string_view path = settings.path();
    return {context.seed(settings), path.substr(path.rfind('.') + 1)};
}

/// Clients that are each joined to a server, which is the last node.
Topology server_topology(std::uint32_t clients);

Parameter node_count();
/// A list of [a, b].
Type edge_list_type();
/// Fails if an edge names a node that does not exist.
std::vector<Edge> read_edges(const Settings& list, std::size_t nodes);
/// Fails if a graph of this size exceeds the limits.
void require_graph_size(const Settings& topology, double nodes, double links);

/// Which links are up in each round: a pure function of the round, which counts from 1.
struct Activation {
    std::function<std::vector<Edge>(std::uint32_t round)> edges{};  ///< empty if every link is always up
    std::size_t period = 1;                                         ///< 0 if the rounds are random
    bool one_way = false;                                           ///< edges are directed, even if the topology is not
    bool follows_clock = false;  ///< the links come and go in time, so the first rounds say little of the later ones
};

constexpr Kind<Activation(const Settings&, const Graph&, const RunContext&)> kActivation{"activation"};

/// The model of Boyd, Ghosh, Prabhakar and Shah (2006): a uniform node, and a uniform neighbour of it if it has any.
std::optional<Edge> draw_gossip_edge(const Graph& graph, Random& random);

}  // namespace hearsay
