#pragma once

#include "models/network/runtime/theorem.hpp"

namespace hearsay {

/// The built-in losses, with any built-in split of the data. A net is allowed if all its layers are smooth.
Features plain_problems(bool allows_batches);

}  // namespace hearsay
