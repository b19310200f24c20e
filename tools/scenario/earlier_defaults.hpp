#pragma once

#include "sim/config/json.hpp"
#include "sim/config/registry.hpp"

namespace hearsay {

/// Adds the old defaults to a resolved scenario, so that it means what it meant in the given behaviour version. Used to
/// run stored traces and bundles.
Json with_defaults_of_version(Json resolved, int behaviour, const Registry& registry);

}  // namespace hearsay
