#pragma once

#include "models/data/dataset.hpp"
#include "models/privacy/mechanisms/audit.hpp"

namespace hearsay {

/// A copy of the first `count` rows plus a canary row. Null if their storage format cannot hold the canary.
template <class Real>
std::shared_ptr<const Dataset<Real>> with_canary(const Dataset<Real>& rows, std::size_t count, Canary canary);

}  // namespace hearsay
