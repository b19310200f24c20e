#include "models/learning/api/run_environment.hpp"

#include <fmt/format.h>

namespace hearsay {
namespace {

Topology read_topology(RunContext& context) {
    const Settings network = context.scenario["network"];
    if (context.scenario["problem"].type() == "caching")
        context.scenario["algorithm"].fail("a caching problem needs coded_delivery or xor_delivery");
    if (network["channel"]) network["channel"].fail("applies to caching alone: give a topology instead");
    if (!network["topology"]) network["topology"].fail(R"(missing: add one, such as {"type": "ring", "nodes": 10})");
    Topology topology = network["topology"].make(kTopology, context);
    context.node_names = {topology.names, topology.labels};
    std::erase(context.node_names, nullptr);
    return topology;
}

}  // namespace

RunEnvironment::RunEnvironment(const Settings& algorithm, RunContext& context, Simulator& kernel)
    : algorithm(algorithm),
      context(context),
      kernel(kernel),
      agenda(context),
      topology(read_topology(context)),
      byzantine(topology.workers(), context),
      ledger([this](std::uint32_t round) { return agenda.gathered_from(round); }),
      transport(context.scenario["network"], topology, context, kernel, ledger),
      summing(dynamic_cast<SummingMedium*>(&transport.medium())),
      privacy_streams(context.seed(), "privacy") {
    setup.nodes = topology.workers();
    setup.is_private = context.is_private();
    setup.rounds = agenda.rounds == kNoRound ? 0 : agenda.rounds;
    if (algorithm["local_steps"].is_number()) setup.local_steps = algorithm["local_steps"].count();
}

void RunEnvironment::charge_analog(const Message& message, const MessageCost& cost, double weight) {
    ledger.of_round(message.round).quantization_variance += weight * weight * cost.variance;
}

void RunEnvironment::diverge(std::uint32_t node, std::uint32_t round) {
    kernel.end({Status::diverged, fmt::format("node {} has a value that is not finite in round {}", node, round),
                NodeId{node}});
}

}  // namespace hearsay
