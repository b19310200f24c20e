#pragma once

#include "sim/numeric/kernels.hpp"
#include "sim/numeric/simd/lanes.hpp"

// The product of a sparse matrix and a dense one. It reads a vector of b for every two multiplications, so it works on
// one strip of b's columns at a time, copied to where it is aligned and stays in the first cache.
namespace hearsay::HEARSAY_ISA {

template <class Real, std::size_t Vectors>
void sparse_product_strip(const SparseProduct<Real>& product, std::size_t column, std::size_t last) {
    const SparseProduct<Real> p = product;
    const auto width = [=](std::size_t v) { return v + 1 == Vectors ? last : kLanes<Real>; };
    Vec<Real> strip[SparseProduct<Real>::kMaxInner][Vectors];
    for (std::size_t k = 0; k < p.inner; ++k) {
#pragma GCC unroll 16
        for (std::size_t v = 0; v < Vectors; ++v)
            strip[k][v] = load_first(p.b[k] + column + v * kLanes<Real>, width(v));
    }
    const std::uint32_t* end = p.ends;
    std::size_t term = 0;
    for (std::size_t row = 0; row < p.rows; row += 2) {
        for (std::size_t group = 0; group < p.groups; ++group, ++end) {
            Vec<Real> sums[2][Vectors] = {};
            for (; term < *end; ++term) {
                const Vec<Real> upper = splat(p.values[2 * term]);
                const Vec<Real> lower = splat(p.values[2 * term + 1]);
#pragma GCC unroll 16
                for (std::size_t v = 0; v < Vectors; ++v) {
                    const Vec<Real> right = in_register(strip[p.places[term]][v]);
                    sums[0][v] += upper * right;
                    sums[1][v] += lower * right;
                }
            }
            const bool adds = p.accumulates || group > 0;
#pragma GCC unroll 2
            for (std::size_t i = 0; i < 2; ++i) {
                if (row + i == p.rows) break;
#pragma GCC unroll 16
                for (std::size_t v = 0; v < Vectors; ++v) {
                    Real* target = p.c + (row + i) * p.columns + column + v * kLanes<Real>;
                    if (group == 0) __builtin_prefetch(target + 2 * p.columns, 1);
                    store_first(target, adds ? load_first(target, width(v)) + sums[i][v] : sums[i][v], width(v));
                }
            }
        }
    }
}

/// Strips of `Vectors` vectors while they fit, and then a narrower one. The last vector of all may be short.
template <class Real, std::size_t Vectors>
void sparse_product_from(const SparseProduct<Real>& p, std::size_t column) {
    constexpr std::size_t kBeforeLast = (Vectors - 1) * kLanes<Real>;
    for (; column + kBeforeLast < p.columns; column += Vectors * kLanes<Real>)
        sparse_product_strip<Real, Vectors>(p, column, p.columns - column - kBeforeLast);
    if constexpr (Vectors > 1) sparse_product_from<Real, Vectors - 1>(p, column);
}

template <class Real>
void sparse_product(const SparseProduct<Real>& p) {
    sparse_product_from<Real, kManyRegisters ? 10 : 6>(p, 0);
}

}  // namespace hearsay::HEARSAY_ISA
