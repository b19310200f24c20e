#pragma once

#include "sim/config/registry.hpp"

namespace hearsay {

/// The problem `caching`, and all the components that go with it.
void add_caching(Registry& registry);

void add_caching_metrics(Registry& registry);
void add_coded_delivery(Registry& registry);
void add_xor_delivery(Registry& registry);
Parameter symbol_size_parameter();

}  // namespace hearsay
