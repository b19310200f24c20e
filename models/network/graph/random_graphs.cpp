#include <fmt/format.h>

#include <algorithm>
#include <boost/container/flat_set.hpp>
#include <cmath>
#include <numbers>

#include "models/network/graph/topology.hpp"
#include "sim/base/interruption.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

using Edges = std::vector<Edge>;

/// Draws until the graph is connected. Large graphs get few tries, since they fail either rarely or always.
template <class Draw>
Topology connected_draw(const Settings& settings, const RunContext& context, double degree, const char* remedy,
                        Draw draw) {
    const auto nodes = static_cast<std::uint32_t>(settings["nodes"].count());
    require_graph_size(settings, nodes, nodes * degree);
    const Streams streams = topology_streams(settings, context);
    const auto tries = static_cast<std::uint32_t>(std::clamp(2e6 / (nodes * (degree + 1)), 3.0, 10'000.0));
    for (std::uint32_t attempt = 0; attempt < tries; ++attempt) {
        check_interruption();
        Random random = streams({.attempt = attempt});
        Graph graph(nodes, draw(nodes, random), false);
        if (components(graph).count == 1) return {std::move(graph)};
    }
    settings.fail(fmt::format("no connected graph was found in {} draws: {}", tries, remedy));
}

// Geometric skips between edges (Batagelj and Brandes, 2005) keep the cost linear in edges.
Topology erdos_renyi(const Settings& settings, RunContext& context) {
    const double p = settings["probability"].number();
    const double log_miss = p < 1e-8 ? -p : portable::log(1 - p);
    const auto draw = [&](std::uint32_t nodes, Random& random) {
        Edges edges;
        double column = -1;
        for (std::uint32_t row = 1; row < nodes;) {
            column += 1 + (p < 1 ? std::floor(random.exponential() / -log_miss) : 0);
            while (row < nodes && column >= row) column -= row++;
            if (row < nodes) edges.push_back({row, static_cast<std::uint32_t>(column)});
        }
        return edges;
    };
    return connected_draw(settings, context, p * settings["nodes"].number(), "raise the probability", draw);
}

/// Pairs stubs at random, skipping loops and repeats (Steger and Wormald, 1999). Empty at a dead end.
std::optional<Edges> pair_stubs(std::uint32_t nodes, std::uint32_t degree, Random& random) {
    std::vector<std::uint32_t> stubs(std::size_t{nodes} * degree);
    for (std::size_t stub = 0; stub < stubs.size(); ++stub) stubs[stub] = static_cast<std::uint32_t>(stub / degree);
    std::vector<std::uint32_t> neighbours(stubs.size());
    std::vector<std::uint32_t> filled(nodes);
    Edges edges;
    edges.reserve(stubs.size() / 2);
    for (int idle = 0; !stubs.empty(); ++idle) {
        if (idle > 50) return std::nullopt;
        random.shuffle(std::span(stubs));
        std::size_t left = 0;
        for (std::size_t at = 0; at < stubs.size(); at += 2) {
            const std::uint32_t a = stubs[at];
            const std::uint32_t b = stubs[at + 1];
            const std::span known(&neighbours[std::size_t{a} * degree], filled[a]);
            if (a == b || std::ranges::find(known, b) != known.end()) {
                stubs[left++] = a;
                stubs[left++] = b;
                continue;
            }
            neighbours[std::size_t{a} * degree + filled[a]++] = b;
            neighbours[std::size_t{b} * degree + filled[b]++] = a;
            edges.push_back({a, b});
            idle = 0;
        }
        stubs.resize(left);
    }
    return edges;
}

Edges complement(std::uint32_t nodes, const Edges& edges) {
    const Graph absent(nodes, edges, false);
    Edges rest;
    for (std::uint32_t a = 0; a < nodes; ++a) {
        for (std::uint32_t b = 0; b < a; ++b) {
            if (!absent.link(a, b)) rest.push_back({a, b});
        }
    }
    return rest;
}

Topology random_regular(const Settings& settings, RunContext& context) {
    const auto degree = static_cast<std::uint32_t>(settings["degree"].count());
    const std::size_t n = settings["nodes"].count();
    if (degree >= n || n * degree % 2 != 0)
        settings["degree"].fail("must be below nodes, and nodes × degree must be even");
    return connected_draw(settings, context, degree, "raise the degree", [&](std::uint32_t nodes, Random& random) {
        const bool is_dense = 2 * degree >= nodes;
        while (true) {
            if (auto edges = pair_stubs(nodes, is_dense ? nodes - 1 - degree : degree, random)) {
                return is_dense ? complement(nodes, *edges) : std::move(*edges);
            }
        }
    });
}

Topology geometric(const Settings& settings, RunContext& context) {
    const double radius = settings["radius"].number();
    const double degree = std::min(1.0, std::numbers::pi * radius * radius) * settings["nodes"].number();
    std::vector<std::array<double, 2>> points;
    const auto draw = [&](std::uint32_t nodes, Random& random) {
        const auto side = static_cast<int>(std::clamp(1 / radius, 1.0, std::sqrt(static_cast<double>(nodes))));
        points.resize(nodes);
        std::vector<std::vector<std::uint32_t>> cells(static_cast<std::size_t>(side) * side);
        Edges edges;
        for (std::uint32_t node = 0; node < nodes; ++node) {
            const auto [x, y] = points[node] = {random.uniform(), random.uniform()};
            const auto row = static_cast<int>(y * side);
            const auto column = static_cast<int>(x * side);
            for (int r = std::max(row - 1, 0); r <= std::min(row + 1, side - 1); ++r) {
                for (int c = std::max(column - 1, 0); c <= std::min(column + 1, side - 1); ++c) {
                    for (const std::uint32_t other : cells[r * side + c]) {
                        const double dx = points[other][0] - x;
                        const double dy = points[other][1] - y;
                        if (dx * dx + dy * dy <= radius * radius) edges.push_back({node, other});
                    }
                }
            }
            cells[row * side + column].push_back(node);
        }
        return edges;
    };
    Topology topology = connected_draw(settings, context, degree, "raise the radius", draw);
    for (auto& point : points) point = {point[0] / radius, point[1] / radius};
    topology.positions = std::move(points);
    topology.radius = radius;
    return topology;
}

Topology small_world(const Settings& settings, RunContext& context) {
    const auto degree = static_cast<std::uint32_t>(settings["degree"].count());
    if (degree % 2 != 0 || degree >= settings["nodes"].count()) settings["degree"].fail("must be even and below nodes");
    const double rewire = settings["rewire"].number();
    return connected_draw(settings, context, degree, "raise the degree", [&](std::uint32_t nodes, Random& random) {
        std::vector<boost::container::flat_set<std::uint32_t>> joined(nodes);
        Edges edges;
        for (std::uint32_t step = 1; step <= degree / 2; ++step) {
            for (std::uint32_t node = 0; node < nodes; ++node) edges.push_back({node, (node + step) % nodes});
        }
        const auto join = [&](const Edge& edge) {
            joined[edge.from].insert(edge.to);
            joined[edge.to].insert(edge.from);
        };
        for (const Edge& edge : edges) join(edge);
        for (Edge& edge : edges) {
            if (!random.chance(rewire) || joined[edge.from].size() + 1 == nodes) continue;
            std::uint32_t target = edge.from;
            while (target == edge.from || joined[edge.from].contains(target)) target = random.below(nodes);
            joined[edge.from].erase(edge.to);
            joined[edge.to].erase(edge.from);
            edge.to = target;
            join(edge);
        }
        return edges;
    });
}

Topology scale_free(const Settings& settings, RunContext& context) {
    const auto attach = static_cast<std::uint32_t>(settings["attach"].count());
    if (attach >= settings["nodes"].count()) settings["attach"].fail("must be below nodes");
    return connected_draw(settings, context, 2.0 * attach, "raise attach", [&](std::uint32_t nodes, Random& random) {
        Edges edges;
        for (std::uint32_t node = 1; node <= attach; ++node) edges.push_back({node, 0});
        for (std::uint32_t node = attach + 1; node < nodes; ++node) {
            boost::container::flat_set<std::uint32_t> targets;
            while (targets.size() < attach) {  // an end of a random edge is a node drawn by its degree
                const std::uint32_t end = random.below(2 * edges.size());
                targets.insert(end % 2 == 0 ? edges[end / 2].from : edges[end / 2].to);
            }
            for (const std::uint32_t target : targets) edges.push_back({node, target});
        }
        return edges;
    });
}

}  // namespace

void add_random_topologies(Registry& registry) {
    const Type count = type::integer(1, limits::kNodes);
    registry.add(kTopology, "erdos_renyi", "G(n, p), redrawn until connected",
                 {node_count(), {"probability", type::fraction(), "Edge probability p"}, own_seed()}, erdos_renyi);
    registry.add(kTopology, "random_regular", "A random connected graph in which all degrees are equal",
                 {node_count(), {"degree", count, "Degree of every node"}, own_seed()}, random_regular);
    registry.add(kTopology, "geometric", "Random points in the unit square, linked if near; redrawn until connected",
                 {node_count(), {"radius", type::positive(), "Maximum length of an edge"}, own_seed()}, geometric);
    registry.add(kTopology, "small_world", "Watts–Strogatz: a ring lattice with some edges rewired at random",
                 {node_count(),
                  {"degree", count, "Degree in the ring lattice; must be even", "4"},
                  {"rewire", type::probability(), "Probability that an edge is rewired", "0.1"},
                  own_seed()},
                 small_world);
    registry.add(kTopology, "scale_free", "Barabási–Albert: new nodes attach to old ones in proportion to degree",
                 {node_count(), {"attach", count, "Number of edges per new node", "2"}, own_seed()}, scale_free);
}

}  // namespace hearsay
