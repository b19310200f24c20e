#pragma once

#include "tools/report/plot.hpp"
#include "tools/study/digest.hpp"

namespace hearsay {

/// The scenario's `plots`, or those that suit its problem.
Json chosen_plots(const Digest& digest);

/// `number` counts from 1.
Plot make_plot(const Digest& digest, const Json& choice, std::size_t number);

}  // namespace hearsay
