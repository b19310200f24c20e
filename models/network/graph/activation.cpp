#include <fmt/format.h>

#include <bit>

#include "models/network/graph/topology.hpp"

namespace hearsay {

std::optional<Edge> draw_gossip_edge(const Graph& graph, Random& random) {
    const std::uint32_t node = random.below(graph.nodes());
    if (graph.degree(node) == 0) return std::nullopt;
    return Edge{node, graph.receivers(node)[random.below(graph.degree(node))]};
}

namespace {

void require_edge(const Settings& settings, const Graph& graph, Edge edge, const char* remedy) {
    if (edge.from != edge.to && !graph.link(edge.from, edge.to)) {
        settings.fail(
            fmt::format("needs the edge [{}, {}], which the topology does not have: {}", edge.from, edge.to, remedy));
    }
}

Activation cyclic_gossip(const Settings& settings, const Graph& graph, const RunContext& /*context*/) {
    const std::uint32_t n = graph.nodes();
    for (std::uint32_t node = 0; node < n; ++node) require_edge(settings, graph, {node, (node + 1) % n}, "use a ring");
    return {[n](std::uint32_t round) { return std::vector<Edge>{{(round - 1) % n, round % n}}; }, n};
}

Activation sequence(const Settings& settings, const Graph& graph, const RunContext& /*context*/) {
    std::vector<std::vector<Edge>> steps;
    for (const Settings& step : settings["steps"].items()) {
        steps.push_back(read_edges(step, graph.nodes()));
        for (const Edge& edge : steps.back()) require_edge(step, graph, edge, "add it there");
    }
    return {[steps](std::uint32_t round) { return steps[(round - 1) % steps.size()]; }, steps.size()};
}

Activation one_peer_exponential(const Settings& settings, const Graph& graph, const RunContext& /*context*/) {
    const std::uint32_t n = graph.nodes();
    const auto period = std::max<std::uint32_t>(std::bit_width(n - 1), 1);
    const auto edges = [n, period](std::uint32_t round) {
        std::vector<Edge> hops;
        hops.reserve(n);
        for (std::uint32_t node = 0; node < n; ++node)
            hops.push_back({node, (node + (1U << ((round - 1) % period))) % n});
        return hops;
    };
    for (std::uint32_t round = 1; round <= period; ++round) {
        for (const Edge& edge : edges(round))
            require_edge(settings, graph, edge, "use the topology exponential or complete");
    }
    return {edges, period, true};
}

Activation random_gossip(const Settings& settings, const Graph& graph, const RunContext& context) {
    const Streams streams(context.seed(settings), "activation");
    const auto one_edge = [&graph, streams](std::uint32_t round) {
        Random random = streams({.round = round});
        const auto edge = draw_gossip_edge(graph, random);
        return edge ? std::vector<Edge>{*edge} : std::vector<Edge>{};
    };
    return {.edges = one_edge, .period = 0};
}

Activation random_matching(const Settings& settings, const Graph& graph, const RunContext& context) {
    const Streams streams(context.seed(settings), "activation");
    const auto match = [&graph, streams](std::uint32_t round) {
        std::vector<Edge> edges = graph.edges();
        streams({.round = round}).shuffle(std::span(edges));
        std::vector<bool> matched(graph.nodes());
        std::vector<Edge> matching;
        for (const Edge& edge : edges) {
            if (matched[edge.from] || matched[edge.to]) continue;
            matched[edge.from] = matched[edge.to] = true;
            matching.push_back(edge);
        }
        return matching;
    };
    return {.edges = match, .period = 0};
}

Activation random_neighbours(const Settings& settings, const Graph& graph, const RunContext& context) {
    const Streams streams(context.seed(settings), "activation");
    const auto choose = [&graph, streams, count = settings["count"].count()](std::uint32_t round) {
        std::vector<Edge> edges;
        for (std::uint32_t node = 0; node < graph.nodes(); ++node) {
            Random random = streams({node, 0, round});
            const std::size_t chosen = std::min<std::size_t>(count, graph.degree(node));
            for (const std::uint32_t place : random.distinct_below(graph.degree(node), chosen))
                edges.push_back({node, graph.receivers(node)[place]});
        }
        return edges;
    };
    return {.edges = choose, .period = 0, .one_way = true};
}

Activation link_failure(const Settings& settings, const Graph& graph, const RunContext& context) {
    const Streams streams(context.seed(settings), "activation");
    const auto survivors = [&graph, streams, probability = settings["probability"].number()](std::uint32_t round) {
        const auto fails = [&](const Edge& edge) { return streams({edge.from, edge.to, round}).chance(probability); };
        std::vector<Edge> edges = graph.edges();
        std::erase_if(edges, fails);
        return edges;
    };
    return {.edges = survivors, .period = 0};
}

}  // namespace

void add_activations(Registry& registry) {
    registry.add(kActivation, "static", "Every link is up in every round", {},
                 [](const Settings&, const Graph&, const RunContext&) { return Activation{}; });
    registry.add(kActivation, "cyclic_gossip", "Round t links the nodes (t − 1) mod n and t mod n", {}, cyclic_gossip);
    registry.add(kActivation, "sequence", "Cycles through the listed edge sets",
                 {{"steps", type::list(edge_list_type(), 1), "Round t uses the edge set steps[(t − 1) mod length]"}},
                 sequence);
    registry.add(kActivation, "one_peer_exponential", "Node i sends to i + 2^k, with k cycling", {},
                 one_peer_exponential);
    registry.add(kActivation, "random_gossip", "Each round links a random node to a random neighbour", {own_seed()},
                 random_gossip);
    registry.add(kActivation, "random_matching", "A random maximal matching", {own_seed()}, random_matching);
    registry.add(kActivation, "random_neighbours",
                 "Each node sends to a few random neighbours, as in epidemic learning (de Vos et al., 2023), whose "
                 "weights are `uniform`",
                 {{"count", type::integer(1), "Neighbours per round; all of them if a node has fewer"}, own_seed()},
                 random_neighbours);
    registry.add(kActivation, "link_failure", "Each edge fails independently in each round",
                 {{"probability", type::probability(), "Edge failure probability per round"}, own_seed()},
                 link_failure);
}

}  // namespace hearsay
