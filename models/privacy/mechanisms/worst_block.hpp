#pragma once

#include "models/privacy/mechanisms/design.hpp"

namespace hearsay {

/// By the number of releases made: the sums of r = bound/scale and of r², each for the block of rows that is worst.
struct WorstSums {
    explicit WorstSums(std::size_t releases = 0) : ratios(releases + 1), squares(releases + 1) {}

    /// Adds one block, from its bound on every release.
    void add_block(const Numbers& bounds, const Numbers& scales);
    /// Adds all blocks of a cycle, in time linear in the rounds. The design must have `advance`; `gap` is that of a
    /// step whose batch holds the sample.
    void add_cycle(const PrivacyDesign& design, const GradientGap& gap, std::size_t blocks, const Numbers& scales);

    Numbers ratios;
    Numbers squares;
};

}  // namespace hearsay
