#pragma once

#include "models/learning/api/run_environment.hpp"

namespace hearsay {

/// Fails unless what the algorithm has declared fits the network, the problem and the stop.
void require_fit(const RunEnvironment& environment, bool has_gradient);

/// Fails if the run would not fit in memory. `value_bytes` is its precision's.
void require_memory(const RunEnvironment& environment, StateSize state, std::size_t value_bytes, std::size_t columns);
/// On a summing medium: fails if the run needs a single client's message.
void require_sums_to_suffice(const RunEnvironment& environment, bool sends_buffers);

}  // namespace hearsay
