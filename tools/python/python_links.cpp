#include "models/network/graph/topology.hpp"
#include "models/network/links/duration.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

using NodePairs = std::vector<std::pair<std::uint32_t, std::uint32_t>>;

py::tuple list_edges(const Graph& graph) {
    NodePairs pairs;
    for (const Edge& edge : graph.edges()) pairs.emplace_back(edge.from, edge.to);
    return py::cast(pairs);
}

std::vector<Edge> read_active_edges(const py::object& result, const Graph& graph) {
    std::vector<Edge> edges;
    for (const auto& [from, to] : result.cast<NodePairs>()) {
        if (std::max(from, to) >= graph.nodes() || !graph.link(from, to))
            fail_value(fmt::format("the topology has no edge ({}, {}): choose among `edges`", from, to));
        edges.push_back({from, to});
    }
    return edges;
}

}  // namespace

Component& add_python_activation(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings, const Graph& graph, const RunContext& context) {
        const auto edges = [&graph, name = definition.name, function = definition.bind(settings),
                            all = list_edges(graph),
                            streams = Streams(context.seed(settings), "activation")](std::uint32_t round) {
            return call_noting(
                [&] { return read_active_edges(function(round, all, streams({.round = round})), graph); },
                [&] { return fmt::format("in the activation {}, round {}", name, round); });
        };
        return Activation{.edges = edges, .period = 0};
    };
    return registry.add(kActivation, definition.name.c_str(), definition.description.c_str(),
                        definition.parameters + Parameters{own_seed()}, make);
}

Component& add_python_distribution(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings) -> Distribution {
        return [name = definition.name, function = definition.bind(settings)](Random& random) {
            // A caller may draw again from `random`, so the function gets a stream of its own.
            const std::uint32_t seed = random();
            const Random own = Streams(seed, "python")({random(), random()});
            return call_noting([&] { return Time::from_seconds(function(Random(own)).cast<double>()); },
                               [&] { return fmt::format("in the distribution {}", name); });
        };
    };
    return registry.add(kDistribution, definition.name.c_str(), definition.description.c_str(), definition.parameters,
                        make);
}

}  // namespace hearsay
