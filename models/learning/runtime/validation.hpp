#pragma once

#include "models/learning/api/run_environment.hpp"
#include "models/network/metrics/recorder.hpp"
#include "models/network/runtime/prototype.hpp"

namespace hearsay {

// Checks that what an algorithm has declared fits the scenario. Each fails with the key to change.

void require_server(const RunEnvironment& environment, bool runs_on_tiers);
void require_peers(const RunEnvironment& environment);
/// For a protocol that chooses its own partners.
void require_static_activation(const RunEnvironment& environment);
/// For all-reduce: each node needs a link to the next in every round.
void require_ring(const RunEnvironment& environment);
/// Checks the topology, the problem and the stop.
void require_fit(const RunEnvironment& environment, bool has_gradient);
/// On a summing medium: fails if the run needs a single client's message.
void require_fit_for_sums(const RunEnvironment& environment, bool sends_buffers);

/// What a protocol's nodes hold in memory.
struct MemoryUse {
    StateSize state;                     ///< of each node with data
    double messages = 1;                 ///< at each node that is at work
    bool fills_state_everywhere = true;  ///< or else only at the nodes that are at work
};

/// Fails if the run would not fit in memory. `value_bytes` is its precision's.
void require_memory(const RunEnvironment& environment, const MemoryUse& use, std::size_t value_bytes,
                    const Recorder& recorder);

}  // namespace hearsay
