#pragma once

#include "sim/config/json.hpp"
#include "sim/config/registry.hpp"

namespace hearsay {

/// A resolved scenario, with the keys that give it the meaning that it had in this behaviour version. Stored traces and
/// bundles are run so.
Json with_defaults_of_version(Json resolved, int behaviour, const Registry& registry);

}  // namespace hearsay
