#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/core/state_visit.hpp"

namespace hearsay {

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

/// The releases that each node has really made. Nodes on different threads may be charged at the same time.
class ReleaseLedger {
public:
    ReleaseLedger(std::size_t nodes, std::size_t releases_a_round);

    /// Records a release of step t, from 0, and returns its number in that step: `part`, or else the first free one.
    /// Fails if the algorithm has not declared it, or has made it already.
    std::size_t charge(std::uint32_t node, std::size_t t, std::optional<std::size_t> part);

    void note_reading(std::uint32_t node) { accounts_[node].has_read_data = true; }
    /// Whether data has been read, and yet nothing has passed through the noise.
    [[nodiscard]] bool is_bypassed() const;

    /// How far through the declared sequence of releases the furthest node has come.
    [[nodiscard]] std::size_t furthest() const;
    void visit(StateVisit& state) { state.keep("accounts", accounts_); }

private:
    struct Account {
        std::size_t step = 0;
        std::vector<bool> is_made;  ///< by release of that step
        std::size_t reached = 0;
        bool has_read_data = false;

        void visit(StateVisit& state) {
            state.keep("step", step, "is_made", is_made, "reached", reached, "has_read_data", has_read_data);
        }
    };

    std::vector<Account> accounts_;
};

}  // namespace hearsay
