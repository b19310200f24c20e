#pragma once

#include <optional>

#include "models/caching/bounds/allocation.hpp"

namespace hearsay {

/// The theoretical analysis of a delivery.
struct CachingTheory {
    std::optional<Allocation> allocation;  ///< empty if the messages are too many to list
    NamedValues analysis;
};

void describe_bound(const UpperBound& bound, const Matrix& ccdf, double achievable, NamedValues& analysis);
CachingTheory analyze_delivery(const Settings& choice, const Matrix& ccdf, const Placement& placement);

}  // namespace hearsay
