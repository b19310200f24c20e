#pragma once

#include "models/caching/delivery/streams.hpp"
#include "models/caching/runtime/caching_config.hpp"
#include "sim/run/world.hpp"

namespace hearsay {

/// What a caching algorithm has decided, and what its theory says.
struct DeliveryOrder {
    std::unique_ptr<CachingConfig> config;
    NamedValues analysis{};  ///< with `achievable_rate` if it is streamed, and `load` if that is measured
    DeliveryPlan plan{};     ///< empty if only the theory is wanted
    bool is_streamed = true;
};

/// The agents, and the observer that compares files and ends the run.
std::unique_ptr<World> make_caching_world(DeliveryOrder order, RunContext& context);

}  // namespace hearsay
