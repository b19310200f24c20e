#pragma once

#include "sim/config/registry.hpp"

namespace hearsay {

/// Registers the problem `caching` with its algorithms, components and metrics.
void add_caching(Registry& registry);

void add_coded_delivery(Registry& registry);
void add_xor_delivery(Registry& registry);
Parameter symbol_size_parameter();

}  // namespace hearsay
