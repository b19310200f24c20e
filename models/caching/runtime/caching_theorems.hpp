#pragma once

#include "models/caching/runtime/caching_config.hpp"

namespace hearsay {

/// Says whether Theorem 2.3 bounds the run's rate, and sets `bound_applies`.
void qualify_bound(const CachingConfig& config, const Settings& scenario, NamedValues& analysis);

/// Gives the verdicts of Theorems 2.1 and 2.2, if the analysis has their rates.
void qualify_optimal_rates(const CachingConfig& config, const Settings& scenario, NamedValues& analysis);

}  // namespace hearsay
