#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/core/state_visit.hpp"

namespace hearsay {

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
