#include "models/network/runtime/network.hpp"

#include <fmt/format.h>
#include "models/network/media/media.hpp"
#include "models/network/mixing/graph_analysis.hpp"
#include "models/network/mobility/contact_analysis.hpp"

namespace hearsay {
namespace {

std::unique_ptr<Medium> make_scenario_medium(const MediumContext& context) {
    const Settings medium = context.run.scenario["network"]["medium"];
    return medium ? medium.make(kMedium, context) : make_links(context);
}

void read_positions(const Settings& positions, Topology& topology) {
    if (!positions) return;
    if (!topology.positions.empty() || (topology.contacts && topology.contacts->trajectories() != nullptr))
        positions.fail("this topology has positions of its own: remove this key");
    const Matrix rows = positions.matrix();
    if (rows.size() != topology.graph.nodes())
        positions.fail(fmt::format("has {} positions for {} nodes: give one for each node, servers included",
                                   rows.size(), topology.graph.nodes()));
    for (const Numbers& row : rows) topology.positions.push_back({row[0], row[1]});
}

/// The end of the run, as far as the scenario tells it.
Time planned_end(const Settings& scenario) {
    const Settings stop = scenario["stop"];
    const Settings period = scenario["algorithm"]["period"];
    const Time limit = stop["time"] ? stop["time"].time() : Time::never();
    const double seconds = stop["rounds"] && period ? stop["rounds"].number() * period.time().seconds() : INFINITY;
    return seconds < limit.seconds() ? Time::from_seconds(seconds) : limit;
}

}  // namespace

Network::Network(Topology shape, RunContext& context, Simulator& kernel, const MediumFactory& make_medium)
    : context(context),
      kernel(kernel),
      topology(std::move(shape)),
      transport(topology, context, kernel, make_medium ? make_medium : make_scenario_medium),
      exchanges(topology.graph, transport) {}

// A random activation chooses among the links of the moment. A periodic one keeps its pattern, less the links that are
// down.
Activation Network::make_activation() const {
    const Settings key = context.scenario["network"]["activation"];
    Activation chosen = key.make(kActivation, topology.graph, context);
    if (!topology.contacts) return chosen;
    const auto edges = [this, key, chosen](std::uint32_t round) {
        const Time time = scheduled_start(exchanges.period(), round);
        if (!chosen.edges) return topology.contacts->edges_at(time);
        if (chosen.period == 0) {
            const Graph graph(topology.graph.nodes(), topology.contacts->edges_at(time), topology.graph.directed());
            return key.make(kActivation, graph, context).edges(round);
        }
        std::vector<Edge> active = chosen.edges(round);
        std::erase_if(active, [&](Edge edge) { return !topology.contacts->is_up(edge, time); });
        return active;
    };
    return {.edges = edges, .period = 0, .one_way = chosen.one_way, .follows_clock = true};
}

void Network::describe(NamedValues& analysis) const {
    for (const std::string& reading : context.inputs.readings()) analysis.note(reading);
    describe_topology(topology, context.scenario["network"]["topology"], analysis);
    if (topology.contacts) {
        const Settings source = context.scenario["algorithm"]["source"];
        const bool is_node = source.is_number() && source.number() >= 0 && source.number() < topology.graph.nodes();
        describe_contacts(topology, static_cast<std::uint32_t>(is_node ? source.count() : 0),
                          planned_end(context.scenario), analysis);
    }
    transport.medium().describe(analysis);
    const Settings settings = context.scenario["network"];
    if (settings["positions"] && !settings["medium"]["path_loss"])
        analysis.note("network.positions has no effect without the path_loss of a broadcast medium.");
}

void refuse_partial_delivery(const Settings& network, std::string_view reason) {
    std::vector<Settings> owners = network["overrides"].items();
    owners.insert(owners.begin(), network);
    for (const Settings& owner : owners) {
        const Settings key = owner["link"]["packets"]["partial"];
        if (key && key.flag()) key.fail(fmt::format("{}: remove this, and set retries", reason));
    }
}

Topology read_topology(RunContext& context) {
    const Settings network = context.scenario["network"];
    if (network["channel"]) network["channel"].fail("applies to caching only: give a topology instead");
    if (!network["topology"]) network["topology"].fail(R"(missing: add one, such as {"type": "ring", "nodes": 10})");
    Topology topology = network["topology"].make(kTopology, context);
    read_positions(network["positions"], topology);
    context.node_names = {topology.names, topology.labels};
    std::erase(context.node_names, nullptr);
    return topology;
}

}  // namespace hearsay
