#pragma once

#include "sim/config/registry.hpp"

namespace hearsay {

/// Calls every function `void add_NAME(Registry& registry)` in the folders below. The build lists them.
void add_learning_algorithms(Registry& registry);

}  // namespace hearsay
