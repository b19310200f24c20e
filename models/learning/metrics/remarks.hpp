#pragma once

#include "models/learning/api/run_environment.hpp"

namespace hearsay {

/// How a run was measured.
struct Measuring {
    std::size_t samples;  ///< 0 is all the rows
    std::size_t rows;
    std::uint32_t drift;  ///< rounds between the slowest and the fastest node, at the end
};

/// Adds what a reader of a finished run's figures must know: notes, cautions and any shortfall.
void add_remarks(const RunEnvironment& environment, const Measuring& measuring, Measurements& measured);

}  // namespace hearsay
