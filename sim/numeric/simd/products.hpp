#pragma once

#include "sim/numeric/kernels.hpp"
#include "sim/numeric/simd/lanes.hpp"

// Register-tiled products. A tile's shape changes the speed and never the order of a sum.
namespace hearsay::HEARSAY_ISA {

/// `Rows` rows from `row` and `Vectors` vectors from `column`. If `Short`, the last vector holds `last` values.
template <class Real, std::size_t Rows, std::size_t Vectors, bool Short, class Entry>
void product_tile(const Product<Real, Entry>& p, std::size_t row, std::size_t column, std::size_t last) {
    const auto width = [&](std::size_t v) { return Short && v + 1 == Vectors ? last : kLanes<Real>; };
    Vec<Real> sums[Rows][Vectors];
#pragma GCC unroll 10
    for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 10
        for (std::size_t v = 0; v < Vectors; ++v) sums[i][v] = splat<Real>(p.offset ? p.offset[row + i] : 0);
    }
    // A single row is often a sum of long vectors, which are not in the cache.
    constexpr std::size_t kEntriesAhead = 4096 / sizeof(Entry);
    const bool fetches_ahead = Rows == 1 && !Short && p.columns > kEntriesAhead;
    const Real* a = p.a + row * p.a_row;
    for (std::size_t k = 0; k < p.inner; ++k, a += p.a_inner) {
        if (fetches_ahead) {
            for (std::size_t at = 0; at < Vectors * kLanes<Real>; at += kLineBytes / sizeof(Entry))
                __builtin_prefetch(p.b[k] + column + at + kEntriesAhead);
        }
        Vec<Real> right[Vectors];
#pragma GCC unroll 10
        for (std::size_t v = 0; v < Vectors; ++v)
            right[v] = in_register(load_first<Real>(p.b[k] + column + v * kLanes<Real>, width(v)));
#pragma GCC unroll 10
        for (std::size_t i = 0; i < Rows; ++i) {
            const Vec<Real> left = splat(a[i * p.a_row]);
#pragma GCC unroll 10
            for (std::size_t v = 0; v < Vectors; ++v) sums[i][v] += left * right[v];
        }
    }
    Real* c = p.c + row * p.c_row + column;
    const std::size_t c_row = p.c_row;
#pragma GCC unroll 10
    for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 10
        for (std::size_t v = 0; v < Vectors; ++v) store_first(c + i * c_row + v * kLanes<Real>, sums[i][v], width(v));
    }
}

/// Tiles of `Rows` rows, unless that would leave one or two, and then lower tiles.
template <class Real, std::size_t Rows, std::size_t Vectors, bool Short, class Entry>
void product_strip(const Product<Real, Entry>& p, std::size_t column, std::size_t last, std::size_t row = 0) {
    constexpr std::size_t kMinLeft = Rows > 3 ? 3 : 0;
    for (; row + Rows == p.rows || row + Rows + kMinLeft <= p.rows; row += Rows)
        product_tile<Real, Rows, Vectors, Short>(p, row, column, last);
    constexpr std::size_t kLower = Rows > 3 ? Rows - 1 : 1;
    if constexpr (Rows > 1) product_strip<Real, kLower, Vectors, Short>(p, column, last, row);
}

/// The last columns, which fill at most `Vectors` vectors, as one strip.
template <class Real, std::size_t Rows, std::size_t Vectors, class Entry>
void last_strip(const Product<Real, Entry>& p, std::size_t column) {
    constexpr std::size_t kBeforeLast = (Vectors - 1) * kLanes<Real>;
    if (column + kBeforeLast < p.columns) {
        product_strip<Real, Rows, Vectors, true>(p, column, p.columns - column - kBeforeLast);
    } else if constexpr (Vectors > 1) {
        last_strip<Real, Rows, Vectors - 1>(p, column);
    }
}

template <class Real, std::size_t Rows, std::size_t Vectors, class Entry>
void product_in_tiles(const Product<Real, Entry>& p) {
    std::size_t column = 0;
    for (; column + Vectors * kLanes<Real> <= p.columns; column += Vectors * kLanes<Real>)
        product_strip<Real, Rows, Vectors, false>(p, column, kLanes<Real>);
    last_strip<Real, Rows, Vectors>(p, column);
}

template <class Real, class Entry>
void product(const Product<Real, Entry>& p) {
    // A single row needs more vectors, to hide the latency of an addition.
    if (p.rows == 1) return product_in_tiles<Real, 1, 8>(p);
    // Bytes are widened once for each tile, so high tiles suit them.
    if constexpr (sizeof(Entry) == 1) {
        if (kManyRegisters && p.rows % 10 == 0) return product_in_tiles<Real, 10, 2>(p);
    }
    product_in_tiles<Real, sizeof(Entry) == 1 ? 5 : 6, kManyRegisters ? 4 : 2>(p);
}

}  // namespace hearsay::HEARSAY_ISA
