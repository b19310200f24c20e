#pragma once

#include "models/learning/api/run_environment.hpp"

namespace hearsay {

// For an algorithm that declares a `conserved_sum`.

/// Says how lost messages are repaired, and what in this scenario could change the sum beyond repair.
void describe_conservation(const RunEnvironment& environment, NamedValues& analysis);

/// Once the run has ended: adds a caution for each such cause that did occur.
void remark_on_conservation(const RunEnvironment& environment, Measurements& measured);

}  // namespace hearsay
