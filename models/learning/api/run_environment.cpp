#include "models/learning/api/run_environment.hpp"
#include <fmt/format.h>
#include "models/learning/problems/relays.hpp"

namespace hearsay {

RunEnvironment::RunEnvironment(Network& network, const StopCondition& stop, Byzantine byzantine, const RunFacts& facts)
    : network(network),
      kernel(network.kernel),
      stop(stop),
      scenario(network.context.scenario),
      algorithm(scenario["algorithm"]),
      byzantine(std::move(byzantine)),
      relays(read_relays(network.topology, network.context)),
      setup(facts),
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
