#pragma once

#include <optional>

#include "models/privacy/mechanisms/facts.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// A number of gradients for each node.
using GradientCounts = std::vector<std::size_t>;

/// The gradient counts that the algorithm declares for this many rounds.
GradientCounts declared_gradients(const PrivacyFacts& facts, std::size_t rounds);

/// The gradients that one node has really taken.
struct GradientAccount {
    /// Counts a gradient in this round, from 1, and returns its number in the round.
    std::size_t enter(std::uint32_t in_round);
    /// An upper bound on the gradients in the first `rounds` rounds; exact if the node keeps a steady pace.
    [[nodiscard]] std::size_t taken_in(std::size_t rounds) const;

    std::size_t taken = 0;
    std::size_t withheld = 0;  ///< gradients requested past the cap
    std::size_t round = 0;     ///< round of the latest gradient
    std::size_t taken_before_round = 0;
    std::size_t in_first_round = 0;
    std::size_t max_in_later_round = 0;

    void visit(StateVisit& state) {
        state.keep("taken", taken, "withheld", withheld, "round", round, "taken_before_round", taken_before_round,
                   "in_first_round", in_first_round, "max_in_later_round", max_in_later_round);
    }
};

}  // namespace hearsay
