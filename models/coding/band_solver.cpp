#include "models/coding/band_solver.hpp"

#include <bit>
#include <functional>

#include "sim/core/arena.hpp"
#include "sim/numeric/dispatch.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kPanel = RatelessCode::kPanel;

constexpr std::size_t whole_lines(std::size_t bytes) { return (bytes + 63) / 64; }

static_assert(std::endian::native == std::endian::little, "rows are read both as bytes and as words");

/// Plane b has bit b of each value.
std::array<std::uint64_t, 8> as_planes(std::span<const std::uint8_t> values) {
    constexpr std::uint64_t kLowBits = 0x0101010101010101U;
    constexpr std::uint64_t kGatherer = 0x0102040810204080U;  // brings those into the top byte
    std::array<std::uint64_t, 8> eights{};
    std::memcpy(eights.data(), values.data(), values.size());
    std::array<std::uint64_t, 8> planes{};
    for (std::size_t bit = 0; bit < 8; ++bit) {
        for (std::size_t at = 0; at < 8; ++at)
            planes[bit] |= (eights[at] >> bit & kLowBits) * kGatherer >> 56U << (8 * at);
    }
    return planes;
}

}  // namespace

BandSolver::BandSolver(std::span<const RatelessCode> codes, Scratch& room)
    : symbol_bytes_(codes[0].symbol_bytes()), pivots_(room) {
    std::size_t unknowns = 0;
    for (const RatelessCode& code : codes) {
        rings_.push_back({&code, symbol_word_});
        symbol_word_ += code.window_panels();
        unknowns += code.symbols();
    }
    lines_ = whole_lines(8 * symbol_word_ + (symbol_bytes_ == 1 ? 1 : 64 * whole_lines(symbol_bytes_)));
    pivots_.clear();
    if (pivots_.capacity() >= unknowns * lines_) return;
    pivots_ = Scratch();
    pivots_.reserve((unknowns + unknowns / 16) * lines_);
    prefer_large_pages(pivots_.data(), pivots_.capacity() * sizeof(Line));
}

std::uint64_t* BandSolver::add_waiting_row() {
    if (first_waiting_ > waiting()) {
        waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(first_waiting_ * lines_));
        first_waiting_ = 0;
    }
    for (std::size_t line = 0; line < lines_; ++line) waiting_.emplace_back();
    return waiting_[waiting_.size() - lines_].words.data();
}

bool BandSolver::move_to(std::size_t place) {
    for (std::size_t block = 0; block < rings_.size(); ++block) {
        Ring& ring = rings_[block];
        const RatelessCode::Window window = ring.code->window(place);
        ring.window_symbols = window.symbols;
        while (ring.open_panel < window.first_panel) {
            if (!close_panel(block)) return false;
        }
    }
    return true;
}

// Bits are set byte by byte, so that the stores seldom depend on one another.
void BandSolver::enter(std::uint64_t id, const std::uint8_t* symbol) {
    std::uint64_t* row = add_waiting_row();
    for (const Ring& ring : rings_) {
        auto* bytes = reinterpret_cast<std::uint8_t*>(row + ring.first_word);
        const std::size_t start = ring.open_word * kPanel;
        const std::size_t size = ring.code->window_panels() * kPanel;
        ring.code->for_each_term(id, ring.window_symbols, [=](std::size_t term) {
            static constexpr std::array<std::uint8_t, 8> kBits{1, 2, 4, 8, 16, 32, 64, 128};
            const std::size_t bit = std::min(start + term, start + term - size);  // around the ring
            bytes[bit / 8] ^= kBits[term % 8];
        });
    }
    if (symbol_bytes_ == 1) {
        row[symbol_word_] = *symbol;
    } else {
        std::memcpy(row + symbol_word_, symbol, symbol_bytes_);
    }
}

// The oldest rows become the pivots, so a linearly dependent row soon becomes zero and is dropped.
void BandSolver::remove_chosen(std::span<const std::uint32_t> chosen) {
    std::size_t first_kept = chosen.back() + std::size_t{1};
    for (std::size_t number = first_kept; number-- > 0;) {
        const std::uint64_t* row = waiting_row(number);
        if (!chosen.empty() && chosen.back() == number) {
            chosen = chosen.first(chosen.size() - 1);
        } else if (std::any_of(row, row + symbol_word_, std::identity())) {
            std::memmove(waiting_row(--first_kept), row, lines_ * sizeof(Line));
        }
    }
    first_waiting_ += first_kept;
}

bool BandSolver::close_panel(std::size_t block) {
    Ring& ring = rings_[block];
    const std::size_t stride = 8 * lines_;
    const Panel panel{block, ring.open_panel, ring.first_word + ring.open_word, pivots_.size() / lines_,
                      std::min(kPanel, ring.code->symbols() - ring.open_panel * kPanel)};
    std::array<std::uint32_t, kPanel> chosen;
    alignas(64) std::array<std::uint64_t, kPanel> combinations;
    if (waiting() == 0 || !kernels().find_bit_basis({waiting_row(0) + panel.word, waiting(), stride, panel.columns,
                                                     chosen.data(), combinations.data()}))
        return false;

    std::array<const std::uint64_t*, kPanel> sources;
    for (std::size_t at = 0; at < panel.columns; ++at) sources[at] = waiting_row(chosen[at]);
    pivots_.resize(pivots_.size() + panel.columns * lines_);
    kernels().add_bit_product({pivot_row(panel.first_pivot), panel.columns, stride, stride, combinations.data(),
                               sources.data(), panel.columns});
    remove_chosen(std::span(chosen).first(panel.columns));

    masks_.resize(waiting());
    for (std::size_t at = 0; at < masks_.size(); ++at) masks_[at] = waiting_row(at)[panel.word];
    for (std::size_t at = 0; at < panel.columns; ++at) sources[at] = pivot_row(panel.first_pivot + at);
    if (!masks_.empty())
        kernels().add_bit_product(
            {waiting_row(0), masks_.size(), stride, stride, masks_.data(), sources.data(), panel.columns});
    for (std::size_t at = 0; at < panel.columns; ++at) pivot_row(panel.first_pivot + at)[panel.word] = 0;

    panels_.push_back(panel);
    ring.open_word = ++ring.open_panel % ring.code->window_panels();
    return true;
}

std::vector<Bytes> BandSolver::solve() {
    std::vector<Bytes> sources;
    for (std::size_t block = 0; block < rings_.size(); ++block) {
        while (rings_[block].open_panel < rings_[block].code->panels()) {
            if (!close_panel(block)) return {};
        }
        sources.emplace_back(rings_[block].code->symbols() * symbol_bytes_);
    }
    if (symbol_bytes_ == 1) {
        substitute_bytes(sources);
    } else {
        substitute_symbols(sources);
    }
    return sources;
}

// In back substitution, a word refers to the panel last solved at its position. Single bytes are kept as eight bit
// planes, so that a word costs eight operations and not one per term.
void BandSolver::substitute_bytes(std::vector<Bytes>& sources) {
    std::vector<Line> solved(symbol_word_);
    for (std::size_t left = panels_.size(); left-- > 0;) {
        const Panel& panel = panels_[left];
        std::uint8_t* values = &sources[panel.block][panel.number * kPanel];
        for (std::size_t column = 0; column < panel.columns; ++column) {
            const std::uint64_t* row = pivot_row(panel.first_pivot + column);
            values[column] = static_cast<std::uint8_t>(row[symbol_word_]) ^
                             kernels().bit_dots(row, solved[0].words.data(), symbol_word_);
        }
        solved[panel.word].words = as_planes({values, panel.columns});
    }
}

void BandSolver::substitute_symbols(std::vector<Bytes>& sources) {
    std::vector<const Panel*> solved(symbol_word_);
    std::array<std::uint64_t, kPanel> masks;
    std::array<const std::uint64_t*, kPanel> known;
    for (std::size_t left = panels_.size(); left-- > 0;) {
        const Panel& panel = panels_[left];
        for (std::size_t word = 0; word < symbol_word_; ++word) {
            if (solved[word] == nullptr) continue;
            for (std::size_t at = 0; at < panel.columns; ++at) masks[at] = pivot_row(panel.first_pivot + at)[word];
            for (std::size_t at = 0; at < solved[word]->columns; ++at)
                known[at] = pivot_row(solved[word]->first_pivot + at) + symbol_word_;
            kernels().add_bit_product({pivot_row(panel.first_pivot) + symbol_word_, panel.columns, 8 * lines_,
                                       8 * whole_lines(symbol_bytes_), masks.data(), known.data(),
                                       solved[word]->columns});
        }
        for (std::size_t at = 0; at < panel.columns; ++at) {
            std::memcpy(&sources[panel.block][(panel.number * kPanel + at) * symbol_bytes_],
                        pivot_row(panel.first_pivot + at) + symbol_word_, symbol_bytes_);
        }
        solved[panel.word] = &panel;
    }
}

}  // namespace hearsay
