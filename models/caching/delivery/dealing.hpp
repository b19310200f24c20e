#pragma once

#include "models/caching/bounds/allocation.hpp"
#include "models/caching/delivery/streams.hpp"

namespace hearsay {

/// Assigns the actual symbols to an allocation's streams. The library must be cut by sets of users.
DeliveryPlan assign_symbols(const Allocation& allocation, const Library& library, const Demands& demands);

}  // namespace hearsay
