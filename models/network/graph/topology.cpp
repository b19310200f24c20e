#include "models/network/graph/topology.hpp"

#include <fmt/format.h>

#include <bit>

#include "sim/config/limits.hpp"

namespace hearsay {

Parameter node_count() { return {"nodes", type::integer(1, limits::kNodes), "Number of nodes"}; }

Type edge_list_type() { return type::list(type::list(type::integer(0, limits::kNodes), 2, 2)); }

std::vector<Edge> read_edges(const Settings& list, std::size_t nodes) {
    std::vector<Edge> edges;
    for (const Numbers& pair : list.matrix()) {
        const Edge edge{static_cast<std::uint32_t>(pair[0]), static_cast<std::uint32_t>(pair[1])};
        if (std::max(edge.from, edge.to) >= nodes) {
            list.fail(fmt::format("[{}, {}] names a node that does not exist: nodes are numbered from 0 to {}",
                                  edge.from, edge.to, nodes - 1));
        }
        edges.push_back(edge);
    }
    return edges;
}

void require_graph_size(const Settings& topology, double nodes, double links) {
    if (nodes > limits::kNodes || links > limits::kLinks) {
        topology.fail(fmt::format("{:.0f} nodes and {:.0f} links exceed the limits of {} and {}: use a smaller network",
                                  nodes, links, limits::kNodes, limits::kLinks));
    }
    topology.require_memory(400 * nodes + 70 * links, "a network of this size");
}

namespace {

/// `join(node, edges)` adds the edges that start at one node.
template <class Join>
Topology by_rule(const Settings& settings, std::size_t nodes, double degree, bool directed, Join join) {
    require_graph_size(settings, static_cast<double>(nodes), static_cast<double>(nodes) * degree);
    std::vector<Edge> edges;
    for (std::uint32_t node = 0; node < nodes; ++node) join(node, edges);
    return {Graph(nodes, edges, directed)};
}

std::uint32_t count_nodes(const Settings& settings) { return static_cast<std::uint32_t>(settings["nodes"].count()); }

Topology ring(const Settings& settings, RunContext& /*context*/) {
    const std::uint32_t n = count_nodes(settings);
    const auto reach = static_cast<std::uint32_t>(std::min<std::size_t>(settings["neighbours"].count(), n));
    return by_rule(settings, n, 2.0 * reach, false, [&](std::uint32_t i, auto& edges) {
        for (std::uint32_t step = 1; step <= reach; ++step) edges.push_back({i, (i + step) % n});
    });
}

Topology path(const Settings& settings, RunContext& /*context*/) {
    return by_rule(settings, count_nodes(settings), 2, false, [](std::uint32_t i, auto& edges) {
        if (i > 0) edges.push_back({i - 1, i});
    });
}

Topology star(const Settings& settings, RunContext& /*context*/) {
    return by_rule(settings, count_nodes(settings), 2, false, [](std::uint32_t i, auto& edges) {
        edges.push_back({0, i});
    });
}

Topology complete(const Settings& settings, RunContext& /*context*/) {
    return by_rule(settings, count_nodes(settings), count_nodes(settings), false, [](std::uint32_t i, auto& edges) {
        for (std::uint32_t j = 0; j < i; ++j) edges.push_back({j, i});
    });
}

Topology exponential(const Settings& settings, RunContext& /*context*/) {
    const std::uint32_t n = count_nodes(settings);
    return by_rule(settings, n, std::bit_width(n), true, [&](std::uint32_t i, auto& edges) {
        for (std::uint32_t hop = 1; hop < n; hop *= 2) edges.push_back({i, (i + hop) % n});
    });
}

Topology torus(const Settings& settings, RunContext& /*context*/) {
    const auto rows = static_cast<std::uint32_t>(settings["rows"].count());
    const auto columns = static_cast<std::uint32_t>(settings["columns"].count());
    return by_rule(settings, std::size_t{rows} * columns, 4, false, [&](std::uint32_t i, auto& edges) {
        edges.push_back({i, i / columns * columns + (i + 1) % columns});
        edges.push_back({i, (i + columns) % (rows * columns)});
    });
}

Topology server(const Settings& settings, RunContext& /*context*/) {
    const auto clients = static_cast<std::uint32_t>(settings["clients"].count());
    require_graph_size(settings, clients + 1, 2.0 * clients);
    return server_topology(clients);
}

Topology listed(const Settings& settings, RunContext& /*context*/) {
    const std::uint32_t n = count_nodes(settings);
    require_graph_size(settings, n, 0);
    return {Graph(n, read_edges(settings["edges"], n), settings["directed"].flag())};
}

}  // namespace

Topology server_topology(std::uint32_t clients) {
    std::vector<Edge> edges(clients);
    for (std::uint32_t client = 0; client < clients; ++client) edges[client] = {client, clients};
    return {Graph(clients + 1, edges, false), 1};
}

void add_regular_topologies(Registry& registry) {
    const Type count = type::integer(1, limits::kNodes);
    registry.add(kTopology, "ring", "A cycle", {node_count(), {"neighbours", count, "Neighbours per side", "1"}}, ring);
    registry.add(kTopology, "path", "Nodes connected in a line", {node_count()}, path);
    registry.add(kTopology, "star", "Every node is connected to node 0", {node_count()}, star);
    registry.add(kTopology, "complete", "Every pair of nodes is connected", {node_count()}, complete);
    registry.add(kTopology, "exponential", "Directed: node i sends to i + 1, i + 2, i + 4, ... (mod n)", {node_count()},
                 exponential);
    registry.add(kTopology, "torus", "A grid that wraps around",
                 {{"rows", count, "Number of grid rows"}, {"columns", count, "Number of grid columns"}}, torus);
    registry.add(kTopology, "server", "Clients connected to a server, which is the last node",
                 {{"clients", count, "Number of clients"}}, server);
    registry.add(kTopology, "edges", "A graph given as a list of edges",
                 {node_count(),
                  {"edges", edge_list_type(), "List of edges; [a, b] is a → b"},
                  {"directed", type::boolean(), "Whether the edges are directed", "false"}},
                 listed);
}

}  // namespace hearsay
