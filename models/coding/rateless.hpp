#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

namespace hearsay {

using Bytes = std::vector<std::uint8_t>;

inline void xor_bytes(std::uint8_t* target, const std::uint8_t* source, std::size_t count) {
    using Chunk = std::uint8_t __attribute__((vector_size(16), aligned(1), may_alias));
    std::size_t at = 0;
    for (; at + 16 <= count; at += 16)
        *reinterpret_cast<Chunk*>(target + at) ^= *reinterpret_cast<const Chunk*>(source + at);
    for (; at < count; ++at) target[at] ^= source[at];
}

/// One of the blocks that a stream mixes.
struct BlockShape {
    std::size_t symbols;
    std::size_t first_unknown;  ///< minimum total of unknown symbols, over the receivers that need this block
};

/// A rateless erasure code over GF(2) with banded rows: any k coded symbols and a few more give back k source symbols.
///
/// A stream's coded symbol is the XOR of one from each of its blocks, so a receiver cancels the blocks that it knows
/// and solves for the rest. Each block gives random source symbols from a window, and all windows lie at the same
/// relative place. Those that one receiver solves for have at least 32 terms and 960 symbols together. The places
/// follow the golden ratio, so every run of ids covers the source evenly.
class RatelessCode {
public:
    /// Windows begin and end at multiples of this many symbols.
    static constexpr std::size_t kPanel = 64;

    struct Window {
        std::size_t first_panel;
        std::size_t symbols;
    };

    static std::vector<RatelessCode> for_stream(std::span<const BlockShape> blocks, std::size_t symbol_bytes,
                                                std::uint64_t seed);

    /// A symbol's id: the `count`-th of this stream on a level.
    static constexpr std::uint64_t id(std::uint32_t level, std::uint64_t count) {
        return std::uint64_t{level} << 48U | count;
    }

    [[nodiscard]] std::size_t symbols() const { return symbols_; }
    [[nodiscard]] std::size_t symbol_bytes() const { return symbol_bytes_; }
    [[nodiscard]] std::size_t panels() const { return (symbols_ + kPanel - 1) / kPanel; }
    /// The maximum number of panels in a window.
    [[nodiscard]] std::size_t window_panels() const { return window_panels_; }

    /// The number of positions in the stream, and a symbol's position, are the same for all its blocks.
    [[nodiscard]] std::size_t places() const { return places_; }
    [[nodiscard]] std::size_t place(std::uint64_t id) const {
        const std::uint64_t fraction = id * kGoldenRatio + split_mix(stream_seed_ + (id >> 48U));
        return (fraction >> 32U) * places_ >> 32U;
    }
    /// Both ends of the window are non-decreasing in `place`.
    [[nodiscard]] Window window(std::size_t place) const {
        if (window_panels_ == panels()) return {0, symbols_};
        const std::size_t centre = places_ == panels() ? place : place * panels() / places_;
        const std::size_t before = window_panels_ / 2;
        const std::size_t first = std::max(centre, before) - before;
        return {first, std::min((centre + window_panels_ - before) * kPanel, symbols_) - first * kPanel};
    }

    /// Calls visit(offset in the window) for each term of a coded symbol. A term that comes twice cancels.
    template <class Visit>
    void for_each_term(std::uint64_t id, std::size_t window_symbols, Visit visit) const {
        std::uint64_t state = split_mix(seed_ ^ split_mix(id));
        // Even weights alone never reach full rank.
        if ((state & 1U) != 0 || is_lone_symbol_) visit((state >> 48U) * window_symbols >> 16U);
        for (std::size_t taken = 0; taken < terms_; taken += 4) {
            const std::uint64_t draws = split_mix(state += kGoldenRatio);
#pragma GCC unroll 4
            for (unsigned shift = 0; shift < 64; shift += 16) visit((draws >> shift & 0xffffU) * window_symbols >> 16U);
        }
    }

    /// XORs the coded symbol into `out`.
    void add_symbol(std::span<const std::uint8_t> source, std::uint64_t id, std::uint8_t* out) const;
    /// How many symbols with consecutive ids are best coded together, so that their windows share what is in cache.
    [[nodiscard]] std::size_t run_length() const { return run_steps_.second; }
    /// XORs `run_length` consecutive coded symbols into `out`.
    void add_run(std::span<const std::uint8_t> source, std::uint64_t first_id, std::uint8_t* out) const;

private:
    static constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15U;

    // SplitMix64's mixer. A generator that is linear over GF(2), such as mt19937, would cap the code's rank.
    static constexpr std::uint64_t split_mix(std::uint64_t z) {
        z = (z ^ z >> 30U) * 0xbf58476d1ce4e5b9U;
        z = (z ^ z >> 27U) * 0x94d049bb133111ebU;
        return z ^ z >> 31U;
    }

    std::size_t symbols_ = 0;
    std::size_t symbol_bytes_ = 1;
    std::size_t window_panels_ = 1;
    std::size_t terms_ = 0;
    std::size_t places_ = 1;
    std::pair<std::size_t, std::size_t> run_steps_{1, 1};  ///< consecutive Fibonacci numbers
    std::uint64_t stream_seed_ = 0;
    std::uint64_t seed_ = 0;
    bool is_lone_symbol_ = false;
};

}  // namespace hearsay
