#include "models/network/runtime/network.hpp"

#include "models/network/media/media.hpp"
#include "models/network/mixing/graph_analysis.hpp"

namespace hearsay {
namespace {

std::unique_ptr<Medium> make_scenario_medium(const MediumContext& context) {
    const Settings medium = context.run.scenario["network"]["medium"];
    return medium ? medium.make(kMedium, context) : make_links(context);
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
}

Topology read_topology(RunContext& context) {
    const Settings network = context.scenario["network"];
    if (network["channel"]) network["channel"].fail("applies to caching alone: give a topology instead");
    if (!network["topology"]) network["topology"].fail(R"(missing: add one, such as {"type": "ring", "nodes": 10})");
    Topology topology = network["topology"].make(kTopology, context);
    context.node_names = {topology.names, topology.labels};
    std::erase(context.node_names, nullptr);
    return topology;
}

}  // namespace hearsay
