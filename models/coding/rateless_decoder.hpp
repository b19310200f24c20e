#pragma once

#include "models/coding/band_solver.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// Collects coded symbols, and solves in one sweep once there should be enough. Time and memory are linear.
class RatelessDecoder {
public:
    /// `codes` are the unknown blocks of one stream.
    RatelessDecoder(std::vector<RatelessCode> codes, BandSolver::Scratch& room);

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
    /// The state of the sweep at one position of the stream.
    struct Front {
        std::size_t due;   ///< unknowns that leave the window at this position
        std::size_t room;  ///< the maximum number of useful pending symbols
        std::size_t left;  ///< unknowns that are still open, or lie ahead
    };

    [[nodiscard]] std::vector<Front> fronts() const;
    [[nodiscard]] std::size_t shortfall() const;
    [[nodiscard]] std::vector<std::uint32_t> worth_taking() const;
    [[nodiscard]] std::vector<Bytes> solve() const;

    std::vector<RatelessCode> codes_;
    BandSolver::Scratch& room_;
    std::size_t unknowns_ = 0;
    std::vector<std::uint64_t> ids_;
    Bytes symbols_;
    std::vector<std::uint32_t> at_place_;  ///< by position: how many of the first `counted_` symbols
    std::size_t counted_ = 0;
    std::size_t next_attempt_;
    std::size_t failures_ = 0;
    std::vector<Bytes> sources_;
};

}  // namespace hearsay
