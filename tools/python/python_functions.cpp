#include "models/data/partition.hpp"
#include "models/learning/robustness/aggregator.hpp"
#include "models/network/graph/topology.hpp"
#include "models/network/links/impairments.hpp"
#include "models/network/mixing/mixing.hpp"
#include "tools/python/bridge.hpp"

// Components that are one Python function. The package's _functions.py has checked what each call returns.
namespace hearsay {
namespace {

class PythonErasure final : public Erasure {
public:
    PythonErasure(const Definition& definition, const Settings& settings)
        : name_(definition.name), function_(definition.bind(settings)) {}

    bool erases(std::uint8_t& state, Random& random) const override {
        const DrawKey message = random.owner();
        const auto call = [&] { return function_(Random(random), state).cast<std::pair<bool, std::uint8_t>>(); };
        const auto [is_lost, next] = call_noting(call, [&] {
            return fmt::format("in the erasure model {} from node {} to node {}, round {}", name_, message.sender,
                               message.receiver, message.round);
        });
        state = next;
        return is_lost;
    }

private:
    std::string name_;
    py::object function_;
};

void ask_for_weights(const py::object& function, const Numbers& shares, Mixing& mixing) {
    const std::size_t nodes = mixing.own.size();
    py::array_t<bool> hears = make_table<bool>(nodes, nodes);
    std::fill_n(hears.mutable_data(), nodes * nodes, false);
    mixing.in->for_each_link(
        [&](std::uint32_t /*link*/, std::uint32_t i, std::uint32_t j) { hears.mutable_at(i, j) = true; });
    const Array<double> matrix(function(hears, to_array(shares)));
    mixing.in->for_each_link(
        [&](std::uint32_t link, std::uint32_t i, std::uint32_t j) { mixing.weights[link] = matrix.at(i, j); });
    for (std::size_t node = 0; node < nodes; ++node) mixing.own[node] = matrix.at(node, node);
}

}  // namespace

Component& add_python_aggregator(Registry& registry, const Definition& definition) {
    const auto make = [definition]<class Real>(Real, const Settings& settings) -> Aggregator<Real> {
        const py::object function = definition.bind(settings);
        return [function, name = definition.name](const Aggregation<Real>& terms, Vector<Real>& result) {
            const std::size_t length = span_of(result).size();
            const auto row = [&](std::size_t at) { return span_of(*terms.vectors[at]); };
            const auto vectors = stack_rows<Real>(terms.vectors.size(), length, row);
            call_noting([&] { read_array(function(vectors, to_array(terms.weights)), length, "the result", result); },
                        [&] {
                            return fmt::format("in the aggregator {} at node {}, round {}", name, terms.node,
                                               terms.round);
                        });
        };
    };
    return add_aggregator(registry, definition.name.c_str(), definition.description.c_str(), definition.parameters,
                          make);
}

Component& add_python_erasure(Registry& registry, const Definition& definition) {
    return registry.add(
        kErasure, definition.name.c_str(), definition.description.c_str(), definition.parameters,
        [definition](const Settings& settings) { return std::make_shared<PythonErasure>(definition, settings); });
}

Component& add_python_topology(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings, RunContext& context) {
        const py::tuple graph =
            call_at_key(settings, [&] { return definition.bind(settings)(topology_streams(settings, context)()); });
        const auto nodes = graph[0].cast<std::size_t>();
        const Array<std::uint32_t> ends = py::object(graph[1]);
        require_graph_size(settings, static_cast<double>(nodes), static_cast<double>(ends.size()));
        std::vector<Edge> edges(ends.size() / 2);
        for (std::size_t at = 0; at < edges.size(); ++at) edges[at] = {ends.at(at, 0), ends.at(at, 1)};
        return Topology{Graph(nodes, edges, graph[2].cast<bool>())};
    };
    return registry.add(kTopology, definition.name.c_str(), definition.description.c_str(),
                        definition.parameters + Parameters{own_seed()}, make);
}

Component& add_python_weights(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings, const Graph& graph, const Numbers& shares) -> WeightRule {
        const auto nodes = static_cast<double>(graph.nodes());
        settings.require_memory(32 * nodes * nodes, "a full matrix for this many nodes");
        return [function = definition.bind(settings), name = definition.name, &shares](Mixing& mixing) {
            call_noting([&] { ask_for_weights(function, shares, mixing); },
                        [&] { return fmt::format("in the weights {}, round {}", name, mixing.round); });
        };
    };
    return registry.add(kWeights, definition.name.c_str(), definition.description.c_str(), definition.parameters, make);
}

Component& add_python_partition(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings, const PartitionInput& data, std::size_t nodes,
                                   const RunContext& context) {
        const Random random = Streams(context.seed(settings), "partition")();
        return call_at_key(settings, [&] {
            return definition.bind(settings)(to_array(data.labels), nodes, Random(random)).cast<Shards>();
        });
    };
    return registry.add(kPartition, definition.name.c_str(), definition.description.c_str(),
                        definition.parameters + Parameters{own_seed()}, make);
}

}  // namespace hearsay
