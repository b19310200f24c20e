#pragma once

#include "models/coding/band_solver.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// Gathers coded symbols, and solves in one sweep once a count along the stream shows that they should suffice. So its
/// time and memory are linear in the source's length.
class RatelessDecoder {
public:
    /// For the blocks of one stream that are unknown.
    RatelessDecoder(std::vector<RatelessCode> codes, BandSolver::Room& room);

    /// Takes a symbol from which the known blocks have been cancelled. Returns whether the others are now known.
    bool add(std::uint64_t id, const std::uint8_t* symbol);
    [[nodiscard]] bool done() const { return !sources_.empty(); }
    [[nodiscard]] std::size_t unknowns() const { return unknowns_; }
    [[nodiscard]] std::size_t received() const { return ids_.size(); }
    /// By block, once done.
    [[nodiscard]] const std::vector<Bytes>& sources() const { return sources_; }
    void visit(StateVisit& state) {
        state.keep("ids", ids_, "symbols", symbols_, "at_place", at_place_, "counted", counted_, "next_attempt",
                   next_attempt_, "failures", failures_);
    }

private:
    /// How the sweep stands at one place of the stream.
    struct Front {
        std::size_t due;   ///< unknowns that no symbol from here on can touch, and those of the place before could
        std::size_t room;  ///< the most symbols that can usefully wait here
        std::size_t left;  ///< unknowns that are still open, or lie ahead
    };

    [[nodiscard]] std::vector<Front> fronts() const;
    [[nodiscard]] std::size_t shortfall() const;
    [[nodiscard]] std::vector<std::uint32_t> worth_taking() const;
    [[nodiscard]] std::vector<Bytes> solve() const;

    std::vector<RatelessCode> codes_;
    BandSolver::Room& room_;
    std::size_t unknowns_ = 0;
    std::vector<std::uint64_t> ids_;
    Bytes symbols_;
    std::vector<std::uint32_t> at_place_;  ///< how many of the first `counted_` symbols lie there
    std::size_t counted_ = 0;
    std::size_t next_attempt_;
    std::size_t failures_ = 0;
    std::vector<Bytes> sources_;
};

}  // namespace hearsay
