#pragma once

#include "models/caching/delivery/scheme.hpp"

namespace hearsay {

/// The result of testing a scheme on many demand vectors.
struct DemandSearch {
    std::size_t checked = 0;
    std::size_t declined = 0;  ///< vectors that the scheme does not support
    bool is_complete = false;
    Demands worst{};  ///< with the maximum load
    double worst_load = 0;
    double mean_load = NAN;  ///< if the law is random, and all were checked
};

/// Tries all demands where they are few, and otherwise a sample that has the most and the fewest different files.
/// Throws an InputError if a user cannot decode.
DemandSearch search_demands(const Scheme& scheme, const Packets& packets, const SchemeContext& context,
                            const DemandLaw& law);

}  // namespace hearsay
