#pragma once

#include "models/learning/api/setup.hpp"
#include "sim/numeric/schedule.hpp"

namespace hearsay {

struct DimixSteps {
    Schedule alpha;
    Schedule beta;
    bool is_subgradient_form;  ///< (4.118), where alpha is the whole gradient step
    bool is_unbiased = true;   ///< whether the compressor is unbiased
};

/// Says which of Theorems 4.1, 4.2 and 4.4 covers the run, and with what rate.
void describe_dimix(const DimixSteps& steps, const Conditions& run, NamedValues& analysis);

}  // namespace hearsay
