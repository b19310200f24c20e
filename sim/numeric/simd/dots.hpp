#pragma once

#include "sim/numeric/kernels.hpp"
#include "sim/numeric/simd/lanes.hpp"

// Sums along vectors. A tile's shape changes the speed and never the order of a sum.
namespace hearsay::HEARSAY_ISA {

/// Writes the totals of a tile of sums, whose rows are `c_row` apart.
template <class Real, std::size_t Rows, std::size_t Columns>
__attribute__((always_inline)) inline void store_totals(Real* c, std::size_t c_row,
                                                        LaneSum<Real> (&sums)[Rows][Columns]) {
    constexpr std::size_t kCount = Rows * Columns;
    Vec<Real> merged[kCount];
#pragma GCC unroll 32
    for (std::size_t k = 0; k < kCount; ++k) merged[k] = sums[k / Columns][k % Columns].merge_parts();
    Real totals[kCount + kLanes<Real>];
#pragma GCC unroll 16
    for (std::size_t first = 0; first < kCount; first += kLanes<Real>)
        store(totals + first, fold_each<Real>(merged + first, kCount - first));
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Rows; ++i)
        __builtin_memcpy(c + i * c_row, totals + i * Columns, Columns * sizeof(Real));
}

/// One part of each LaneSum at a time, so that a tile has as many sums as there are registers.
template <class Real, std::size_t Rows, std::size_t Columns, class Entry>
void dots_tile(const Dots<Real, Entry>& d, std::size_t row, std::size_t column) {
    const Entry* const* a = d.a + row;
    const Real* b = d.b + column * d.b_row;
    // What comes from main memory is fetched meanwhile: the next tile's rows of bytes, or the next strip of weights.
    const Entry* const* next_a = row + 2 * Rows <= d.rows ? a + Rows : a;
    const Real* next_b = b + (Columns + row / Rows % Columns) * d.b_row;
    LaneSum<Real> totals[Rows][Columns];
#pragma GCC unroll 2
    for (std::size_t part = 0; part < LaneSum<Real>::kParts; ++part) {
        Vec<Real> sums[Rows][Columns] = {};
        const auto step = [&](std::size_t at, std::size_t count) __attribute__((always_inline)) {
            if constexpr (sizeof(Entry) == 1) {
                __builtin_prefetch(next_a[at / 16 % Rows] + at);
            } else if constexpr (Columns > 1) {
                __builtin_prefetch(next_b + at);
            }
            Vec<Real> left[Rows];
#pragma GCC unroll 8
            for (std::size_t i = 0; i < Rows; ++i) left[i] = in_register(load_first<Real>(a[i] + at, count));
#pragma GCC unroll 8
            for (std::size_t j = 0; j < Columns; ++j) {
                const Vec<Real> right = in_register(load_first(b + j * d.b_row + at, count));
#pragma GCC unroll 8
                for (std::size_t i = 0; i < Rows; ++i) sums[i][j] += left[i] * right;
            }
        };
        std::size_t at = part * kLanes<Real>;
        for (; at + kLanes<Real> <= d.n; at += 16) step(at, kLanes<Real>);
        if (at < d.n) step(at, d.n - at);
#pragma GCC unroll 8
        for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 8
            for (std::size_t j = 0; j < Columns; ++j) totals[i][j].parts[part] = sums[i][j];
        }
    }
    store_totals(d.c + row * d.columns + column, d.columns, totals);
}

/// Tiles of `Rows` rows while they fit, and then of half as many.
template <class Real, std::size_t Rows, std::size_t Columns, class Entry>
void dots_strip(const Dots<Real, Entry>& d, std::size_t column, std::size_t row = 0) {
    for (; row + Rows <= d.rows; row += Rows) dots_tile<Real, Rows, Columns>(d, row, column);
    if constexpr (Rows > 1) dots_strip<Real, Rows / 2, Columns>(d, column, row);
}

template <class Real, class Entry>
void dots(const Dots<Real, Entry>& d) {
    std::size_t column = 0;
    for (; column + 5 <= d.columns; column += 5) dots_strip<Real, kManyRegisters ? 4 : 2, 5>(d, column);
    for (; column + 2 <= d.columns; column += 2) dots_strip<Real, 4, 2>(d, column);
    if (column < d.columns) dots_strip<Real, 8, 1>(d, column);
}

template <class Real>
Real dot(const Real* a, const Real* b, std::size_t n) {
    LaneSum<Real> total;
    for_each_part<Real>(
        n, [&](std::size_t part, std::size_t at, std::size_t count) __attribute__((always_inline)) {
            total.parts[part] += load_first(a + at, count) * load_first(b + at, count);
        });
    return total.total();
}

inline std::uint64_t sum_of_squares(const std::uint8_t* bytes, std::size_t n) {
    constexpr std::size_t kFits = 32768;  // squares in a 32-bit sum
    std::uint64_t total = 0;
    for (std::size_t first = 0; first < n; first += kFits) {
        std::int32_t part = 0;
        const std::size_t end = n < first + kFits ? n : first + kFits;
        std::size_t at = first;
#if defined(__AVX2__)
        VectorOf<std::int32_t, 8>::Type sums{};
        for (; at + 16 <= end; at += 16) {
            const __m256i words = _mm256_cvtepu8_epi16(load_as<__m128i>(bytes + at));
            sums += decltype(sums)(_mm256_madd_epi16(words, words));
        }
        part = fold<std::int32_t, 8>(sums);
#endif
        for (; at < end; ++at) part += bytes[at] * bytes[at];
        total += static_cast<std::uint64_t>(part);
    }
    return total;
}

template <class Real>
Real sum(const Real* x, std::size_t n) {
    LaneSum<Real> total;
    for_each_part<Real>(
        n, [&](std::size_t part, std::size_t at, std::size_t count)
               __attribute__((always_inline)) { total.parts[part] += load_first(x + at, count); });
    return total.total();
}

}  // namespace hearsay::HEARSAY_ISA
