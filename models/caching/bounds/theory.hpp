#pragma once

#include <optional>

#include "models/caching/bounds/allocation.hpp"

namespace hearsay {

/// The theoretical analysis of a delivery.
struct CachingTheory {
    std::optional<Allocation> allocation;  ///< empty if the messages are too many to list
    NamedValues analysis;
    Lines theorems;  ///< that apply if the demands are distinct and the files equally long
};

void describe_bound(const UpperBound& bound, double achievable, NamedValues& analysis);
CachingTheory analyze_delivery(const Settings& choice, const Matrix& ccdf, const Placement& placement);

}  // namespace hearsay
