#pragma once

#include "sim/numeric/kernels.hpp"
#include "sim/numeric/simd/lanes.hpp"

// Register-tiled products. A tile's shape changes the speed and never the order of a sum.
namespace hearsay::HEARSAY_ISA {

constexpr bool kManyRegisters = kVectorBytes == 64;

/// One part of each LaneSum at a time, so that a tile has as many sums as there are registers.
template <class Real, std::size_t Rows, std::size_t Columns, class Entry>
void dots_tile(const Dots<Real, Entry>& d, std::size_t row, std::size_t column) {
    const Entry* const* a = d.a + row;
    const Entry* const* next = row + 2 * Rows <= d.rows ? a + Rows : a;
    const Real* b = d.b + column * d.b_row;
    LaneSum<Real> totals[Rows][Columns];
#pragma GCC unroll 2
    for (std::size_t part = 0; part < LaneSum<Real>::kParts; ++part) {
        Vec<Real> sums[Rows][Columns] = {};
        const auto step = [&](std::size_t at, std::size_t count) __attribute__((always_inline)) {
            // Rows of bytes come from main memory: the next tile's are fetched meanwhile, in turn.
            if constexpr (sizeof(Entry) == 1) __builtin_prefetch(next[at / 16 % Rows] + at);
            Vec<Real> left[Rows];
#pragma GCC unroll 8
            for (std::size_t i = 0; i < Rows; ++i) left[i] = load_first<Real>(a[i] + at, count);
#pragma GCC unroll 8
            for (std::size_t j = 0; j < Columns; ++j) {
                const Vec<Real> right = load_first(b + j * d.b_row + at, count);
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
    Real* c = d.c + row * d.columns + column;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 8
        for (std::size_t j = 0; j < Columns; ++j) c[i * d.columns + j] = totals[i][j].total();
    }
}

template <class Real, std::size_t Columns, class Entry>
void dots_strip(const Dots<Real, Entry>& d, std::size_t column) {
    constexpr std::size_t kRows = kManyRegisters ? (Columns == 5 ? 4 : 5) : (Columns <= 2 ? 5 : 2);
    std::size_t row = 0;
    for (; row + kRows <= d.rows; row += kRows) dots_tile<Real, kRows, Columns>(d, row, column);
    for (; row < d.rows; ++row) dots_tile<Real, 1, Columns>(d, row, column);
}

template <class Real, class Entry>
void dots(const Dots<Real, Entry>& d) {
    constexpr std::size_t kWide = sizeof(Entry) == 1 || !kManyRegisters ? 5 : 4;
    std::size_t column = 0;
    for (; column + kWide <= d.columns; column += kWide) dots_strip<Real, kWide>(d, column);
    for (; column + 2 <= d.columns; column += 2) dots_strip<Real, 2>(d, column);
    if (column < d.columns) dots_strip<Real, 1>(d, column);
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

/// `Rows` rows from `row` and `Vectors` vectors from `column`. If `Short`, the last vector holds `last` values.
template <class Real, std::size_t Rows, std::size_t Vectors, bool Short, class Entry>
void product_tile(const Product<Real, Entry>& p, std::size_t row, std::size_t column, std::size_t last) {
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
        for (std::size_t v = 0; v < Vectors; ++v)
            right[v] = load_first<Real>(p.b[k] + column + v * kLanes<Real>, width(v));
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

template <class Real, std::size_t Vectors, bool Short, class Entry>
void product_strip(const Product<Real, Entry>& p, std::size_t column, std::size_t last) {
    std::size_t row = 0;
    if constexpr (sizeof(Entry) > 1) {
        for (; p.rows - row >= 6 && (p.rows - row) % 5 != 0; row += 6)
            product_tile<Real, 6, Vectors, Short>(p, row, column, last);
    }
    for (; p.rows - row >= 5 && (p.rows - row) % 3 != 0; row += 5) {
        product_tile<Real, 5, Vectors, Short>(p, row, column, last);
    }
    for (; row + 3 <= p.rows; row += 3) product_tile<Real, 3, Vectors, Short>(p, row, column, last);
    for (; row < p.rows; ++row) product_tile<Real, 1, Vectors, Short>(p, row, column, last);
}

template <class Real, class Entry>
void product(const Product<Real, Entry>& p) {
    constexpr std::size_t kWidth = kLanes<Real>;
    constexpr std::size_t kVectors = kManyRegisters ? 4 : 2;
    std::size_t column = 0;
    // A single row needs more independent sums to hide the latency of an addition.
    for (; p.rows == 1 && column + 6 * kWidth <= p.columns; column += 6 * kWidth) {
        product_tile<Real, 1, 6, false>(p, 0, column, kWidth);
    }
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
void add_difference(double* __restrict y, double weight, const Real* a, const Real* b, std::size_t n) {
    for (std::size_t k = 0; k < n; ++k) y[k] += weight * (static_cast<double>(a[k]) - static_cast<double>(b[k]));
}

template <class Real>
void add_widened(double* __restrict y, double weight, const Real* x, std::size_t n) {
    for (std::size_t k = 0; k < n; ++k) y[k] += weight * static_cast<double>(x[k]);
}

template <class Real>
void add_narrowed(Real* __restrict y, double weight, const double* x, std::size_t n) {
    for (std::size_t k = 0; k < n; ++k) y[k] += static_cast<Real>(weight * x[k]);
}

template <class Real>
void weighted_sum(Real* y, const Real* weights, const Real* const* terms, std::size_t count, std::size_t n) {
    const auto term = [=](std::size_t k) {
        return [weight = weights[k], x = terms[k]](std::size_t at, std::size_t lanes) {
            return weight * load_first(x + at, lanes);
        };
    };
    const auto add_up = [=](auto... each) {
        for_each_vector<Real>(
            n, [=](std::size_t at, std::size_t lanes)
                   __attribute__((always_inline)) { store_first(y + at, (... + each(at, lanes)), lanes); });
    };
    if (count == 2) {
        add_up(term(0), term(1));
    } else {
        add_up(term(0), term(1), term(2));
    }
}

/// x − x is +0, whose bits are all clear, unless x is infinite or NaN.
template <class Real>
bool are_finite(const Real* x, std::size_t n) {
    using Bits = Vec<Whole<Real>>;
    Bits seen{};
    for_each_part<Real>(
        n, [&](std::size_t /*part*/, std::size_t at, std::size_t count) __attribute__((always_inline)) {
            const Vec<Real> values = load_first(x + at, count);
            seen |= Bits(values - values);  // NOLINT(misc-redundant-expression)
        });
    return fold<Whole<Real>, kLanes<Real>>(seen != 0) == 0;
}

template <class Real>
void widen(Real* y, Real a, const std::uint8_t* x, Real b, std::size_t n) {
    for_each_vector<Real>(n, [=](std::size_t at, std::size_t count) {
        store_first(y + at, a * load_first<Real>(x + at, count) + b, count);
    });
}

}  // namespace hearsay::HEARSAY_ISA
