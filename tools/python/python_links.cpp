#include "models/network/graph/topology.hpp"
#include "models/network/links/duration.hpp"
#include "models/network/media/access.hpp"
#include "models/network/mobility/trajectories.hpp"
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

class PythonAccess final : public SensingRule {
public:
    PythonAccess(const Definition& definition, const Settings& settings)
        : name_(definition.name), function_(definition.bind(settings)) {}

    std::uint32_t wait(const Sensing& sensing, Random random) override {
        const py::tuple fields = py::make_tuple(sensing.node, sensing.slot, sensing.was_busy, sensing.has_sent,
                                                sensing.has_collided, sensing.has_finished);
        return call_noting([&] { return function_(fields, Random(random), states_).cast<std::uint32_t>(); },
                           [&] {
                               return fmt::format("in the access rule {} at node {}, slot {}", name_, sensing.node,
                                                  sensing.slot);
                           });
    }

    void visit(StateVisit& state) override { visit_pickled(state, states_, states_); }

private:
    std::string name_;
    py::object function_;
    py::dict states_;  ///< by node
};

/// Appends what the package's _links.py has read of a node's waypoints.
void append_waypoints(const py::handle& waypoints, Track& track) {
    for (const auto& [seconds, x, y] : waypoints.cast<std::vector<std::array<double, 3>>>()) {
        const Time earliest = track.empty() ? Time{} : track.back().time + Time{1};
        track.push_back({std::max(Time::from_seconds(seconds), earliest), {x, y}});
    }
}

Motion start_motion(const std::string& name, const py::object& function, std::uint32_t nodes, const Streams& streams) {
    const auto place = [name](std::uint32_t node) { return fmt::format("in the motion {} of node {}", name, node); };
    Motion motion{std::vector<Track>(nodes)};
    std::vector<py::object> readers;  // by node: each call gives further waypoints; None if there are no more
    for (std::uint32_t node = 0; node < nodes; ++node) {
        const py::tuple begun =
            call_noting([&] { return function(node, streams({node})); }, [&] { return place(node); });
        append_waypoints(begun[0], motion.tracks[node]);
        readers.push_back(begun[1]);
    }
    if (std::ranges::all_of(readers, &py::object::is_none)) return motion;
    motion.extend = [readers, place](std::uint32_t node, Track& track) {
        const std::size_t before = track.size();
        if (!readers[node].is_none()) append_waypoints(call_noting(readers[node], [&] { return place(node); }), track);
        return track.size() > before;
    };
    return motion;
}

}  // namespace

Component& add_python_access(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings, const Graph& /*graph*/, std::uint64_t /*seed*/) {
        return Access{.rule = std::make_shared<PythonAccess>(definition, settings)};
    };
    return registry.add(kAccess, definition.name.c_str(), definition.description.c_str(), definition.parameters, make);
}

Component& add_python_motion(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings, const Settings& nodes, RunContext& context) {
        return start_motion(definition.name, definition.bind(settings), require_node_count(nodes),
                            Streams(context.seed(settings), "motion"));
    };
    return registry.add(kMotion, definition.name.c_str(), definition.description.c_str(),
                        definition.parameters + Parameters{own_seed()}, make);
}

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
