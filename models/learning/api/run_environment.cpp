#include "models/learning/api/run_environment.hpp"
#include <fmt/format.h>
#include "models/learning/problems/relays.hpp"

namespace hearsay {

namespace {

SimulatedSize read_simulated_size(const Settings& key, const RunFacts& facts) {
    if (!key) return {};
    // A message of four vectors of doubles to all other nodes must have fewer than 2^63 bits.
    const double maximum = std::floor(0x1p55 / static_cast<double>(facts.nodes));
    if (key.number() > maximum) key.fail(fmt::format("must be at most {:.3g} with this many nodes", maximum));
    return {facts.dimension, key.count()};
}

}  // namespace

RunEnvironment::RunEnvironment(Network& network, const StopCondition& stop, Byzantine byzantine, const RunFacts& facts)
    : network(network),
      kernel(network.kernel),
      stop(stop),
      scenario(network.context.scenario),
      algorithm(scenario["algorithm"]),
      byzantine(std::move(byzantine)),
      relays(read_relays(network.topology, network.context)),
      setup(facts),
      simulated_size(read_simulated_size(scenario["problem"]["simulated_dimension"], facts)),
      privacy_streams(network.context.seed(), "privacy") {
    if (algorithm["local_steps"].is_number()) setup.scheduling.local_steps = algorithm["local_steps"].count();
}

void RunEnvironment::diverge(std::uint32_t node, std::uint32_t round) {
    kernel.end({Status::diverged, fmt::format("node {} has a value that is not finite in round {}", node, round),
                NodeId{node}});
}

Workers* RunEnvironment::workers() {
    if (network.context.threads == 1 || !scenario.scripted().empty() || is_audited()) return nullptr;
    if (!workers_) workers_.emplace(network.context.threads);
    return &*workers_;
}

}  // namespace hearsay
