#pragma once

#include <array>

#include "models/coding/rateless.hpp"

namespace hearsay {

/// Gaussian elimination that sweeps once along a stream, a panel of 64 unknowns at a time.
///
/// A row has a word for each panel that is open, in a ring for each block, and then its symbol. A panel is eliminated
/// when no later row can touch it, and its word then serves the next one.
class BandSolver {
public:
    struct alignas(64) Line {
        std::array<std::uint64_t, 8> words;
    };
    /// Scratch space for the pivots. Solvers reuse it, since fresh memory costs a fifth of a large solution's time.
    using Scratch = std::vector<Line>;

    /// `codes` are the unknown blocks, and must outlive the solver.
    BandSolver(std::span<const RatelessCode> codes, Scratch& room);

    /// Advances to a later position in the stream. Returns false if an unknown can no longer be solved.
    bool move_to(std::size_t place);
    /// Adds a coded symbol at the current position.
    void enter(std::uint64_t id, const std::uint8_t* symbol);
    /// Call after the last symbol. Returns each block's source, or nothing if there were too few symbols.
    std::vector<Bytes> solve();

private:
    struct Ring {
        const RatelessCode* code;
        std::size_t first_word;
        std::size_t open_panel = 0;  ///< the first open panel
        std::size_t open_word = 0;   ///< its index in the ring
        std::size_t window_symbols = 0;
    };
    struct Panel {
        std::size_t block;
        std::size_t number;
        std::size_t word;
        std::size_t first_pivot;
        std::size_t columns;
    };

    std::uint64_t* waiting_row(std::size_t number) { return waiting_[(first_waiting_ + number) * lines_].words.data(); }
    std::uint64_t* pivot_row(std::size_t number) { return pivots_[number * lines_].words.data(); }
    [[nodiscard]] std::size_t waiting() const { return waiting_.size() / lines_ - first_waiting_; }
    std::uint64_t* add_waiting_row();
    bool close_panel(std::size_t block);
    void remove_chosen(std::span<const std::uint32_t> chosen);
    void substitute_bytes(std::vector<Bytes>& sources);
    void substitute_symbols(std::vector<Bytes>& sources);

    std::vector<Ring> rings_;
    std::size_t symbol_bytes_;
    std::size_t symbol_word_ = 0;  ///< where a row's symbol begins
    std::size_t lines_;            ///< cache lines per row
    std::vector<Line> waiting_;    ///< the oldest first
    std::size_t first_waiting_ = 0;
    Scratch& pivots_;  ///< each gives one unknown from those of later panels
    std::vector<Panel> panels_;
    std::vector<std::uint64_t> masks_;
};

}  // namespace hearsay
