#pragma once

#include "models/caching/delivery/scheme.hpp"

namespace hearsay {

/// What came of trying a scheme on many vectors of demands.
struct DemandSearch {
    std::size_t checked = 0;
    std::size_t declined = 0;  ///< besides those
    bool is_complete = false;
    Demands worst{};  ///< with the greatest load
    double worst_load = 0;
    double mean_load = NAN;  ///< if the law is random, and all were checked
};

/// Tries all demands where they are few, and otherwise a sample that has the most and the fewest different files.
/// Throws an InputError if a user cannot decode.
DemandSearch search_demands(const Scheme& scheme, const Packets& packets, const SchemeContext& context,
                            const DemandLaw& law);

}  // namespace hearsay
