#pragma once

#include "models/data/dataset.hpp"
#include "models/privacy/mechanisms/audit.hpp"

namespace hearsay {

/// A copy of the first `count` rows with one more at the end, which has the canary's features. Null if their form
/// cannot hold those.
template <class Real>
std::shared_ptr<const Dataset<Real>> with_canary(const Dataset<Real>& rows, std::size_t count, Canary canary);

}  // namespace hearsay
