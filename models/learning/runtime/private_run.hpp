#pragma once

#include "models/learning/api/node_services.hpp"
#include "models/network/runtime/network_world.hpp"

namespace hearsay {

/// Builds the mechanism that `algorithm.privacy` asks for, and applies a budget to the world's stop. Fails where the
/// combination has no proof.
template <class Real>
void configure_privacy(NodeServices<Real>& services, RecordedWorld& world);

}  // namespace hearsay
