#pragma once

#include "models/learning/api/run_environment.hpp"
#include "models/learning/problems/problem.hpp"

namespace hearsay {

/// Chooses and builds the mechanism that `algorithm.privacy` asks for, and applies a budget in `stop`. Fails where the
/// combination has no proof.
template <class Real>
void settle_privacy(RunEnvironment& environment, Problem<Real>& problem);

/// Adds a release's noise, and then the mask if there is one. An audit sees both as noise.
template <class Real>
void add_privacy_noise(RunEnvironment& environment, const NoiseScale& noise, std::uint32_t round,
                       std::span<Real> values, std::span<const Real> mask = {});

}  // namespace hearsay
