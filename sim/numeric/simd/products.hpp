#pragma once

#include "sim/numeric/kernels.hpp"
#include "sim/numeric/simd/lanes.hpp"

// Register-tiled products. A tile's shape changes the speed and never the order of a sum.
namespace hearsay::HEARSAY_ISA {

constexpr bool kManyRegisters = kVectorBytes == 64;

template <class Real, std::size_t Rows, std::size_t Columns>
void dots_tile(Real* c, std::size_t c_row, const Real* const* a, const Real* b, std::size_t n) {
    LaneSum<Real> sums[Rows][Columns];
    for_each_part<Real>(
        n, [&](std::size_t part, std::size_t at, std::size_t count) __attribute__((always_inline)) {
            Vec<Real> left[Rows];
#pragma GCC unroll 8
            for (std::size_t i = 0; i < Rows; ++i) left[i] = load_first(a[i] + at, count);
#pragma GCC unroll 8
            for (std::size_t j = 0; j < Columns; ++j) {
                const Vec<Real> right = load_first(b + j * n + at, count);
#pragma GCC unroll 8
                for (std::size_t i = 0; i < Rows; ++i) sums[i][j].parts[part] += left[i] * right;
            }
        });
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 8
        for (std::size_t j = 0; j < Columns; ++j) c[i * c_row + j] = sums[i][j].total();
    }
}

template <class Real, std::size_t Columns>
void dots_strip(Real* c, std::size_t c_row, const Real* const* a, std::size_t rows, const Real* b, std::size_t n) {
    constexpr std::size_t kParts = LaneSum<Real>::kParts;
    constexpr std::size_t kRows = kManyRegisters ? 5 / kParts : (Columns == 1 && kParts <= 4 ? 2 : 1);
    std::size_t i = 0;
    for (; i + kRows <= rows; i += kRows) dots_tile<Real, kRows, Columns>(c + i * c_row, c_row, a + i, b, n);
    for (; i < rows; ++i) dots_tile<Real, 1, Columns>(c + i * c_row, c_row, a + i, b, n);
}

template <class Real>
void dots(Real* c, const Real* const* a, std::size_t rows, const Real* b, std::size_t columns, std::size_t n) {
    constexpr std::size_t kWide = LaneSum<Real>::kParts <= 2 ? 4 : 2;
    std::size_t j = 0;
    for (; j + kWide <= columns; j += kWide) dots_strip<Real, kWide>(c + j, columns, a, rows, b + j * n, n);
    for (; j + 2 <= columns; j += 2) dots_strip<Real, 2>(c + j, columns, a, rows, b + j * n, n);
    if (j < columns) dots_strip<Real, 1>(c + j, columns, a, rows, b + j * n, n);
}

template <class Real>
Real dot(const Real* a, const Real* b, std::size_t n) {
    Real sum;
    dots_tile<Real, 1, 1>(&sum, 1, &a, b, n);
    return sum;
}

template <class Real>
Real sum(const Real* x, std::size_t n) {
    LaneSum<Real> total;
    for_each_part<Real>(
        n, [&](std::size_t part, std::size_t at, std::size_t count)
               __attribute__((always_inline)) { total.parts[part] += load_first(x + at, count); });
    return total.total();
}

/// `Rows` rows from `row` and `Vectors` vectors from `column`. If `Short`, the last vector holds `last` values.
template <class Real, std::size_t Rows, std::size_t Vectors, bool Short>
void product_tile(const Product<Real>& p, std::size_t row, std::size_t column, std::size_t last) {
    const auto width = [&](std::size_t v) { return Short && v + 1 == Vectors ? last : kLanes<Real>; };
    Vec<Real> sums[Rows][Vectors];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 8
        for (std::size_t v = 0; v < Vectors; ++v) sums[i][v] = splat<Real>(p.offset ? p.offset[row + i] : 0);
    }
    const Real* a = p.a + row * p.a_row;
    for (std::size_t k = 0; k < p.inner; ++k, a += p.a_inner) {
        Vec<Real> right[Vectors];
#pragma GCC unroll 8
        for (std::size_t v = 0; v < Vectors; ++v) right[v] = load_first(p.b[k] + column + v * kLanes<Real>, width(v));
#pragma GCC unroll 8
        for (std::size_t i = 0; i < Rows; ++i) {
            const Vec<Real> left = splat(a[i * p.a_row]);
#pragma GCC unroll 8
            for (std::size_t v = 0; v < Vectors; ++v) sums[i][v] += left * right[v];
        }
    }
    Real* c = p.c + row * p.c_row + column;
    const std::size_t c_row = p.c_row;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 8
        for (std::size_t v = 0; v < Vectors; ++v) store_first(c + i * c_row + v * kLanes<Real>, sums[i][v], width(v));
    }
}

template <class Real, std::size_t Vectors, bool Short>
void product_strip(const Product<Real>& p, std::size_t column, std::size_t last) {
    std::size_t row = 0;
    if constexpr (kManyRegisters || Vectors <= 2) {
        for (; p.rows - row >= 5 && (p.rows - row) % 3 != 0; row += 5) {
            product_tile<Real, 5, Vectors, Short>(p, row, column, last);
        }
    }
    for (; row + 3 <= p.rows; row += 3) product_tile<Real, 3, Vectors, Short>(p, row, column, last);
    for (; row < p.rows; ++row) product_tile<Real, 1, Vectors, Short>(p, row, column, last);
}

template <class Real>
void product(const Product<Real>& p) {
    constexpr std::size_t kWidth = kLanes<Real>;
    constexpr std::size_t kVectors = kManyRegisters ? 4 : 2;
    std::size_t column = 0;
    for (; column + kVectors * kWidth <= p.columns; column += kVectors * kWidth) {
        product_strip<Real, kVectors, false>(p, column, kWidth);
    }
    while (column < p.columns) {
        const std::size_t left = p.columns - column;
        if (kManyRegisters && left > 2 * kWidth) {
            product_strip<Real, 3, true>(p, column, left - 2 * kWidth);
            column += 3 * kWidth;
        } else {
            product_strip<Real, 1, true>(p, column, left);
            column += kWidth;
        }
    }
}

template <class Real>
void scale(Real* y, Real a, const Real* x, std::size_t n) {
    for_each_vector<Real>(
        n, [=](std::size_t at, std::size_t count) { store_first(y + at, a * load_first(x + at, count), count); });
}

template <class Real>
void add_scaled(Real* y, Real a, const Real* x, std::size_t n) {
    for_each_vector<Real>(n, [=](std::size_t at, std::size_t count) {
        store_first(y + at, load_first(y + at, count) + a * load_first(x + at, count), count);
    });
}

template <class Real>
void widen(Real* __restrict y, Real a, const std::uint8_t* __restrict x, Real b, std::size_t n) {
    std::size_t k = 0;
#if defined(__AVX512F__)
    // The compiler widens through 16 bits in several shuffles; this is one instruction.
    for (; sizeof(Real) == 4 && k + 16 <= n; k += 16) {
        const auto whole = __builtin_bit_cast(Vec<std::int32_t>, _mm512_cvtepu8_epi32(load_as<__m128i>(x + k)));
        store(y + k, static_cast<float>(a) * __builtin_convertvector(whole, Vec<float>) + static_cast<float>(b));
    }
#endif
    for (; k < n; ++k) y[k] = a * static_cast<Real>(x[k]) + b;
}

}  // namespace hearsay::HEARSAY_ISA
