#include "models/network/runtime/network.hpp"

#include <fmt/format.h>
#include "models/network/media/media.hpp"
#include "models/network/mixing/graph_analysis.hpp"

namespace hearsay {
namespace {

std::unique_ptr<Medium> make_scenario_medium(const MediumContext& context) {
    const Settings medium = context.run.scenario["network"]["medium"];
    return medium ? medium.make(kMedium, context) : make_links(context);
}

void read_positions(const Settings& positions, Topology& topology) {
    if (!positions) return;
    if (!topology.positions.empty()) positions.fail("this topology has positions of its own: remove these");
    const Matrix rows = positions.matrix();
    if (rows.size() != topology.graph.nodes())
        positions.fail(fmt::format("has {} positions for {} nodes: give one for each node, servers included",
                                   rows.size(), topology.graph.nodes()));
    for (const Numbers& row : rows) topology.positions.push_back({row[0], row[1]});
}

}  // namespace

Network::Network(Topology shape, RunContext& context, Simulator& kernel, const MediumFactory& make_medium)
    : context(context),
      kernel(kernel),
      topology(std::move(shape)),
      transport(topology, context, kernel, make_medium ? make_medium : make_scenario_medium),
      exchanges(topology.graph, transport) {}

void Network::describe(NamedValues& analysis) const {
    for (const std::string& reading : context.inputs.readings()) analysis.note(reading);
    describe_topology(topology, context.scenario["network"]["topology"], analysis);
    transport.medium().describe(analysis);
    const Settings settings = context.scenario["network"];
    if (settings["positions"] && !settings["medium"]["path_loss"])
        analysis.note("network.positions has no effect without the path_loss of a broadcast medium.");
}

Topology read_topology(RunContext& context) {
    const Settings network = context.scenario["network"];
    if (network["channel"]) network["channel"].fail("applies to caching alone: give a topology instead");
    if (!network["topology"]) network["topology"].fail(R"(missing: add one, such as {"type": "ring", "nodes": 10})");
    Topology topology = network["topology"].make(kTopology, context);
    read_positions(network["positions"], topology);
    context.node_names = {topology.names, topology.labels};
    std::erase(context.node_names, nullptr);
    return topology;
}

}  // namespace hearsay
