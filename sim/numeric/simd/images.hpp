#pragma once

#include <utility>

#include "sim/numeric/kernels.hpp"
#include "sim/numeric/simd/packing.hpp"

// Pooling, and the backward pass of a convolution, which visits only the outputs whose gradient is not zero.
namespace hearsay::HEARSAY_ISA {

template <class Real>
std::size_t keep_above(std::uint32_t* kept_places, Real* kept_slopes, const Outputs<Real>& outputs) {
    const Outputs<Real> o = outputs;
    std::size_t kept = 0;
    if constexpr (sizeof(Real) == 4 && kVectorBytes > 16) {
        for_each_vector<Real>(
            o.count, [&](std::size_t at, std::size_t count) __attribute__((always_inline)) {
                const unsigned chosen = nonzero_lanes(load_first(o.values + at, count) > o.floor) & ((1U << count) - 1);
                pack(kept_places + kept, load(o.places + at) * o.factor, chosen);
                kept += pack(kept_slopes + kept, load_first(o.slopes + at, count), chosen);
            });
        return kept;
    }
    for (std::size_t at = 0; at < o.count; ++at) {
        kept_places[kept] = o.places[at] * o.factor;
        kept_slopes[kept] = o.slopes[at];
        kept += static_cast<std::size_t>(o.values[at] > o.floor);
    }
    return kept;
}

template <class Real, std::size_t Rows>
void gather_rows(Real* filter, const Real* image, const Patches<Real>& p) {
    for_each_vector<Real>(
        p.width, [&](std::size_t at, std::size_t count) __attribute__((always_inline)) {
            Vec<Real> sums[Rows];
#pragma GCC unroll 8
            for (std::size_t row = 0; row < Rows; ++row) sums[row] = load_first(filter + row * p.width + at, count);
            for (std::size_t window = 0; window < p.count; ++window) {
                const Real* corner = image + p.offsets[window] + at;
#pragma GCC unroll 8
                for (std::size_t row = 0; row < Rows; ++row) {
                    sums[row] += p.weights[window] * load_first(corner + row * p.image_row, count);
                }
            }
#pragma GCC unroll 8
            for (std::size_t row = 0; row < Rows; ++row) store_first(filter + row * p.width + at, sums[row], count);
        });
}

template <class Real>
void gather_patches(Real* filter, const Real* image, const Patches<Real>& p) {
    std::size_t row = 0;
    for (; row + 5 <= p.rows; row += 5) gather_rows<Real, 5>(filter + row * p.width, image + row * p.image_row, p);
    for (; row < p.rows; ++row) gather_rows<Real, 1>(filter + row * p.width, image + row * p.image_row, p);
}

// Windows overlap, so they are the outer loop: the order of each pixel's sum is then the same for any vector width.
template <class Real>
void scatter_patches(Real* image, const Real* filter, const Patches<Real>& patches) {
    const Patches<Real> p = patches;
    for (std::size_t window = 0; window < p.count; ++window) {
        const Real weight = p.weights[window];
        Real* const corner = image + p.offsets[window];
        for_each_vector<Real>(
            p.width, [&](std::size_t at, std::size_t count) __attribute__((always_inline)) {
#pragma GCC unroll 5
                for (std::size_t row = 0; row < p.rows; ++row) {
                    Real* target = corner + row * p.image_row + at;
                    store(target, load(target) + weight * load_first(filter + row * p.width + at, count));
                }
            });
    }
}

template <std::size_t First, class V, std::size_t... Lane>
V every_other(V low, V high, std::index_sequence<Lane...> /*lanes*/) {
    return __builtin_shufflevector(low, high, (First + 2 * Lane)...);
}

template <class Real>
void pool_pairs(Real* maxima, std::uint32_t* winners, const Real* plane, std::size_t plane_row, std::size_t rows,
                std::size_t columns) {
    using Places = Vec<Whole<Real>>;
    constexpr auto kEachLane = std::make_index_sequence<kLanes<Real>>();
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t column = 0; column < columns; column += kLanes<Real>) {
            const std::size_t corner = 2 * (row * plane_row + column);
            const Places first = 2 * lane_numbers<Whole<Real>>() + static_cast<Whole<Real>>(corner);
            Vec<Real> best = every_other<0>(load(plane + corner), load(plane + corner + kLanes<Real>), kEachLane);
            Places place = first;
            const auto challenge = [&](Vec<Real> value, std::size_t shift) {
                place = value > best ? first + static_cast<Whole<Real>>(shift) : place;
                best = value > best ? value : best;
            };
            const Real* below = plane + corner + plane_row;
            challenge(every_other<1>(load(plane + corner), load(plane + corner + kLanes<Real>), kEachLane), 1);
            challenge(every_other<0>(load(below), load(below + kLanes<Real>), kEachLane), plane_row);
            challenge(every_other<1>(load(below), load(below + kLanes<Real>), kEachLane), plane_row + 1);
            store(maxima + row * columns + column, best);
            store(winners + row * columns + column, __builtin_convertvector(place, Like<std::int32_t, Real>));
        }
    }
}

}  // namespace hearsay::HEARSAY_ISA
