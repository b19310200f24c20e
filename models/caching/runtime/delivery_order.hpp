#pragma once

#include "models/caching/delivery/interactive.hpp"
#include "models/caching/delivery/streams.hpp"
#include "models/caching/runtime/caching_config.hpp"
#include "sim/run/world.hpp"

namespace hearsay {

/// A caching algorithm's delivery plan and its theoretical analysis.
struct DeliveryOrder {
    std::unique_ptr<CachingConfig> config;
    NamedValues analysis{};   ///< with `achievable_rate` if it is streamed, and `load` if that is measured
    DeliveryPlan plan{};      ///< empty if the scenario is only analysed
    bool is_streamed = true;  ///< it is sent symbol by symbol, and not as whole messages
    std::unique_ptr<InteractiveScheme> scheme{};  ///< in place of the plan, if the transmitter gets feedback
};

/// Builds the agents, and the observer that checks the decoded files and ends the run.
std::unique_ptr<World> make_caching_world(DeliveryOrder order, RunContext& context);

}  // namespace hearsay
