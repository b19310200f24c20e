#include <fmt/format.h>
#include <numeric>
#include "models/network/graph/topology.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

using Parents = std::vector<std::uint32_t>;

Parents parents_from_children(const Settings& settings) {
    const Numbers children = settings["children"].numbers();
    Numbers widths{1};  // of each tier, from the root down
    for (const double count : children) widths.push_back(widths.back() * count);
    const double nodes = std::accumulate(widths.begin(), widths.end(), 0.0);
    require_graph_size(settings, nodes, 2 * (nodes - 1));

    Parents parents;
    for (std::size_t tier = children.size(); tier > 0; --tier) {
        const auto width = static_cast<std::uint32_t>(widths[tier]);
        const auto first_parent = static_cast<std::uint32_t>(parents.size() + width);
        for (std::uint32_t place = 0; place < width; ++place)
            parents.push_back(first_parent + place / static_cast<std::uint32_t>(children[tier - 1]));
    }
    return parents;
}

/// Fails unless the way up from every node ends at the root.
void require_tree(const Settings& key, const Parents& parents) {
    constexpr std::uint32_t kUnvisited = ~0U;
    const auto root = static_cast<std::uint32_t>(parents.size());
    std::vector<std::uint32_t> first_reached_from(root, kUnvisited);
    for (std::uint32_t start = 0; start < root; ++start) {
        std::uint32_t node = start;
        for (; node != root && first_reached_from[node] == kUnvisited; node = parents[node])
            first_reached_from[node] = start;
        if (node != root && first_reached_from[node] == start)
            key.fail(fmt::format(
                "node {} is its own ancestor, and a tree has no cycle: connect it to the root, node {}", node, root));
    }
}

Parents listed_parents(const Settings& settings) {
    const Settings key = settings["parents"];
    const Numbers listed = key.numbers();
    require_graph_size(settings, static_cast<double>(listed.size() + 1), 2 * static_cast<double>(listed.size()));
    const Parents parents(listed.begin(), listed.end());
    if (const std::uint32_t highest = std::ranges::max(parents); highest > parents.size())
        key.fail(
            fmt::format("there is no node {}: expected 0 to {}, where the last is the root", highest, parents.size()));
    require_tree(key, parents);
    return parents;
}

Topology make_tiers(const Settings& settings, RunContext& /*context*/) {
    const bool is_regular = settings.one_of({"children", "parents"}) == "children";
    Parents parents = is_regular ? parents_from_children(settings) : listed_parents(settings);
    std::vector<bool> is_server(parents.size() + 1);
    std::vector<Edge> edges;
    for (std::uint32_t node = 0; node < parents.size(); ++node) {
        is_server[parents[node]] = true;
        edges.push_back({node, parents[node]});
    }
    const auto first_server = std::find(is_server.begin(), is_server.end(), true);
    if (const auto leaf = std::find(first_server, is_server.end(), false); leaf != is_server.end()) {
        settings["parents"].fail(
            fmt::format("node {} is a leaf, but comes after node {}, which has children: number the leaves first",
                        leaf - is_server.begin(), first_server - is_server.begin()));
    }
    return {.graph = Graph(is_server.size(), edges, false),
            .servers = static_cast<std::uint32_t>(is_server.end() - first_server),
            .parents = std::move(parents)};
}

}  // namespace

std::vector<std::uint32_t> Topology::children(std::uint32_t node) const {
    std::vector<std::uint32_t> below;
    std::ranges::remove_copy(graph.receivers(node), std::back_inserter(below), parent(node));
    return below;
}

std::vector<std::uint32_t> Topology::top_down() const {
    std::vector<std::uint32_t> order{root()};
    for (std::size_t next = 0; next < order.size(); ++next) {
        for (const std::uint32_t child : children(order[next])) order.push_back(child);
    }
    return order;
}

std::size_t Topology::tiers() const {
    if (servers <= 1) return servers;
    std::size_t depth = 0;
    for (std::uint32_t node = top_down().back(); node != root(); node = parent(node)) ++depth;
    return depth;
}

void add_tiers(Registry& registry) {
    constexpr std::size_t kMaxTiers = 64;
    const Parameter children{"children", type::list(type::integer(1, limits::kNodes), 1, kMaxTiers),
                             "Number of children of each node in each tier, from the root down", kOptional};
    const Parameter parents{"parents", type::list(type::integer(0, limits::kNodes), 1),
                            "The parent of every node but the root, in place of `children`", kOptional};
    registry.add(kTopology, "tiers",
                 "A tree of servers whose leaves are the clients. The leaves are numbered first, and the root last",
                 {children, parents}, make_tiers);
}

}  // namespace hearsay
