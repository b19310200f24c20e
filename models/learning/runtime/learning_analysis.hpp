#pragma once

#include "models/learning/api/node_services.hpp"
#include "models/network/metrics/state_observer.hpp"

namespace hearsay {

/// Adds what is known before the run of the problem, the weights, the algorithm and its privacy.
template <class Real>
void describe_learning(NodeServices<Real>& services, const RoundDefinition& rounds, NamedValues& analysis);

}  // namespace hearsay
