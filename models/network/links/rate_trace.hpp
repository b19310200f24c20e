#pragma once

#include <vector>

#include "sim/base/named_values.hpp"
#include "sim/core/types.hpp"

namespace hearsay {

/// A rate that changes in steps. Each holds from its start until the next, and the first starts at 0.
struct RateTrace {
    /// Appends a step, unless the rate stays as it is.
    void add(Time start, double rate);

    [[nodiscard]] double rate_at(Time time) const;
    /// The first change after `time`, or never.
    [[nodiscard]] Time next_change(Time time) const;
    /// How many bits could have passed by then.
    [[nodiscard]] double bits_until(Time time) const;

    std::vector<Time> starts;
    Numbers rates;                ///< in bit/s
    Time period = Time::never();  ///< after which it repeats
};

}  // namespace hearsay
