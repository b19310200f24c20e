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

/// Keeps `Rows` × `Vectors` vectors of the filter in registers. The last vector of a row holds `last` values.
template <class Real, std::size_t Rows, std::size_t Vectors>
__attribute__((always_inline)) inline void gather_tile(Real* filter, const Real* image, const Patches<Real>& p,
                                                       std::size_t last) {
    const auto for_each_sum = [&](auto visit) __attribute__((always_inline)) {
#pragma GCC unroll 8
        for (std::size_t row = 0; row < Rows; ++row) {
#pragma GCC unroll 8
            for (std::size_t v = 0; v < Vectors; ++v) visit(row, v, v + 1 == Vectors ? last : kLanes<Real>);
        }
    };
    Vec<Real> sums[Rows][Vectors];
    for_each_sum([&](std::size_t row, std::size_t v, std::size_t count) {
        sums[row][v] = load_first(filter + row * p.width + v * kLanes<Real>, count);
    });
    for (std::size_t window = 0; window < p.count; ++window) {
        const Real* corner = image + p.offsets[window];
        for_each_sum([&](std::size_t row, std::size_t v, std::size_t /*count*/) {
            sums[row][v] += p.weights[window] * load(corner + row * p.image_row + v * kLanes<Real>);
        });
    }
    for_each_sum([&](std::size_t row, std::size_t v, std::size_t count) {
        store_first(filter + row * p.width + v * kLanes<Real>, sums[row][v], count);
    });
}

/// For rows that fit half a vector, whose loads cross fewer cache lines.
template <class Real, std::size_t Rows>
void gather_short_rows(Real* filter, const Real* image, const Patches<Real>& p) {
    using Half = typename VectorOf<Real, kLanes<Real> / 2>::Type;
    Half sums[Rows];
    for (std::size_t row = 0; row < Rows; ++row) sums[row] = load_as<Half>(filter + row * p.width);
    for (std::size_t window = 0; window < p.count; ++window) {
        const Real* corner = image + p.offsets[window];
        for (std::size_t row = 0; row < Rows; ++row)
            sums[row] += p.weights[window] * load_as<Half>(corner + row * p.image_row);
    }
    for (std::size_t row = 0; row < Rows; ++row) {
        const Vec<Real> whole = join(sums[row], sums[row], std::make_index_sequence<kLanes<Real>>());
        store_first(filter + row * p.width, whole, p.width);
    }
}

template <class Real, std::size_t Rows>
[[gnu::flatten]] void gather_rows(Real* filter, const Real* image, const Patches<Real>& p) {
    if constexpr (kManyRegisters) {
        if (2 * p.width <= kLanes<Real>) return gather_short_rows<Real, Rows>(filter, image, p);
    }
    constexpr std::size_t kVectors = kManyRegisters ? 5 : 2;
    std::size_t at = 0;
    for (; at + kVectors * kLanes<Real> <= p.width; at += kVectors * kLanes<Real>)
        gather_tile<Real, Rows, kVectors>(filter + at, image + at, p, kLanes<Real>);
    for (; at + kLanes<Real> < p.width; at += 2 * kLanes<Real>)
        gather_tile<Real, Rows, 2>(filter + at, image + at, p, p.width - at - kLanes<Real>);
    if (at < p.width) gather_tile<Real, Rows, 1>(filter + at, image + at, p, p.width - at);
}

template <class Real>
void gather_patches(Real* filter, const Real* image, const Patches<Real>& p) {
    std::size_t row = 0;
    for (; row + 5 <= p.rows; row += 5) gather_rows<Real, 5>(filter + row * p.width, image + row * p.image_row, p);
    for (; row + 3 <= p.rows; row += 3) gather_rows<Real, 3>(filter + row * p.width, image + row * p.image_row, p);
    for (; row < p.rows; ++row) gather_rows<Real, 1>(filter + row * p.width, image + row * p.image_row, p);
}

// Windows overlap, so they are the outer loop: the order of each pixel's sum is then the same for any vector width.
template <class Real, class RowCount>
void scatter_rows(Real* image, const Real* filter, const Patches<Real>& patches, RowCount rows) {
    const Patches<Real> p = patches;
    for (std::size_t window = 0; window < p.count; ++window) {
        const Real weight = p.weights[window];
        Real* const corner = image + p.offsets[window];
        for_each_vector<Real>(
            p.width, [&](std::size_t at, std::size_t count) __attribute__((always_inline)) {
                for (std::size_t row = 0; row < rows; ++row) {
                    Real* target = corner + row * p.image_row + at;
                    store(target, load(target) + weight * load_first(filter + row * p.width + at, count));
                }
            });
    }
}

template <class Real>
void scatter_patches(Real* image, const Real* filter, const Patches<Real>& p) {
    if (p.rows == 5) return scatter_rows(image, filter, p, std::integral_constant<std::size_t, 5>());
    if (p.rows == 3) return scatter_rows(image, filter, p, std::integral_constant<std::size_t, 3>());
    scatter_rows(image, filter, p, p.rows);
}

template <class Real>
void crop_rows(Real* cropped, const Real* image, std::size_t image_row, std::size_t rows, std::size_t width) {
    for (std::size_t row = 0; row < rows; ++row, cropped += width, image += image_row) {
        for (std::size_t at = 0; at < width; at += kLanes<Real>) store(cropped + at, load(image + at));
    }
}

template <std::size_t First, class V, std::size_t... Lane>
V every_other(V low, V high, std::index_sequence<Lane...> /*lanes*/) {
    return __builtin_shufflevector(low, high, (First + 2 * Lane)...);
}

template <class Real>
void pool_pairs(Real* maxima, std::uint32_t* winners, const Real* plane, std::size_t plane_row, std::size_t place_row,
                std::size_t rows, std::size_t columns) {
    using Places = Vec<Whole<Real>>;
    constexpr auto kEachLane = std::make_index_sequence<kLanes<Real>>();
    for (std::size_t row = 0; row < rows; ++row) {
        for (std::size_t column = 0; column < columns; column += kLanes<Real>) {
            const std::size_t corner = 2 * (row * plane_row + column);
            const Places first =
                2 * lane_numbers<Whole<Real>>() + static_cast<Whole<Real>>(2 * (row * place_row + column));
            Vec<Real> best = every_other<0>(load(plane + corner), load(plane + corner + kLanes<Real>), kEachLane);
            Places place = first;
            const auto challenge = [&](Vec<Real> value, std::size_t shift) {
                place = value > best ? first + static_cast<Whole<Real>>(shift) : place;
                best = value > best ? value : best;
            };
            const Real* below = plane + corner + plane_row;
            challenge(every_other<1>(load(plane + corner), load(plane + corner + kLanes<Real>), kEachLane), 1);
            challenge(every_other<0>(load(below), load(below + kLanes<Real>), kEachLane), place_row);
            challenge(every_other<1>(load(below), load(below + kLanes<Real>), kEachLane), place_row + 1);
            store(maxima + row * columns + column, best);
            store(winners + row * columns + column, __builtin_convertvector(place, Like<std::int32_t, Real>));
        }
    }
}

}  // namespace hearsay::HEARSAY_ISA
