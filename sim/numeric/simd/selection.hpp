#pragma once

#include <limits>

#include "sim/numeric/simd/lanes.hpp"
#include "sim/numeric/simd/randomness.hpp"

// Selection by bisection on the magnitudes' bit patterns, which have the same order. It is branch-free.
namespace hearsay::HEARSAY_ISA {

template <class Real>
Vec<Whole<Real>> magnitude_bits(const Real* x, std::size_t count) {
    return magnitude_bits<Real>(load_first(x, count));
}

/// `threshold` must be positive, so that the zeros after the end do not count.
template <class Real>
std::size_t count_at_least(const Real* x, std::size_t n, Whole<Real> threshold) {
#if defined(__AVX512F__)
    if constexpr (sizeof(Real) == 4) {
        std::size_t total = 0;
        for_each_vector<Real>(
            n, [&](std::size_t at, std::size_t count) __attribute__((always_inline)) {
                total += __builtin_popcount(
                    _mm512_cmpge_epi32_mask(__m512i(magnitude_bits(x + at, count)), _mm512_set1_epi32(threshold)));
            });
        return total;
    }
#endif
    Vec<Whole<Real>> counts{};
    for_each_vector<Real>(
        n, [&](std::size_t at, std::size_t count)
               __attribute__((always_inline)) { counts -= magnitude_bits(x + at, count) >= threshold; });
    return static_cast<std::size_t>(fold<Whole<Real>, kLanes<Real>>(counts));
}

/// The k-th largest magnitude is at least `low` and less than `high`.
template <class Real>
struct Bracket {
    Whole<Real> low;
    Whole<Real> high;
};

/// At least 16 values reach the smallest of the maxima of 16 interleaved groups.
template <class Real>
Bracket<Real> first_bracket(const Real* x, std::size_t n, std::size_t k) {
    Vec<Whole<Real>> maxima[LaneSum<Real>::kParts] = {};
    for_each_part<Real>(
        n, [&](std::size_t part, std::size_t at, std::size_t count) __attribute__((always_inline)) {
            const auto magnitudes = magnitude_bits(x + at, count);
            maxima[part] = magnitudes > maxima[part] ? magnitudes : maxima[part];
        });
    Whole<Real> lowest = maxima[0][0];
    Whole<Real> highest = 0;
    for (std::size_t group = 0; group < 16; ++group) {
        const Whole<Real> maximum = maxima[group / kLanes<Real>][group % kLanes<Real>];
        lowest = maximum < lowest ? maximum : lowest;
        highest = maximum > highest ? maximum : highest;
    }
    return {k <= 16 ? lowest : 0, highest + 1};
}

/// The values must be finite.
template <class Real>
void largest(std::uint32_t* positions, const Real* x, std::size_t n, std::size_t k) {
    using Bits = Whole<Real>;
    const Bracket<Real> bracket = first_bracket(x, n, k);
    Bits threshold = bracket.low;
    Bits too_high = bracket.high;
    std::size_t reached = 0;
    while (reached != k && too_high - threshold > 1) {
        const Bits middle = threshold + (too_high - threshold) / 2;
        reached = count_at_least(x, n, middle);
        const Bits is_low_enough = -static_cast<Bits>(reached >= k);  // as a mask
        threshold += (middle - threshold) & is_low_enough;
        too_high += (middle - too_high) & ~is_low_enough;
    }
    std::size_t kept = 0;
    if (reached == k && threshold > 0) {
        return for_each_vector<Real>(
            n, [&](std::size_t at, std::size_t count) __attribute__((always_inline)) {
                const auto chosen =
                    __builtin_convertvector(magnitude_bits(x + at, count) >= threshold, Like<std::int32_t, Real>);
                kept += pack(positions + kept, places_from<Real>(at), nonzero_lanes(chosen));
            });
    }
    std::size_t ties = k - count_at_least(x, n, threshold + 1);
    for (std::size_t at = 0; at < n; ++at) {
        const Bits magnitude = __builtin_bit_cast(Bits, x[at]) & std::numeric_limits<Bits>::max();
        const bool takes_tie = (magnitude == threshold) & (ties > 0);
        positions[kept] = static_cast<std::uint32_t>(at);
        kept += static_cast<std::size_t>((magnitude > threshold) | takes_tie);
        ties -= static_cast<std::size_t>(takes_tie);
    }
}

/// Counts each key's rank. That is quadratic, but has no branch to mispredict.
inline void sort_few(std::uint32_t* sorted, const std::uint32_t* keys, std::size_t n) {
    constexpr std::size_t kVectors = 32 / kLanes<float>;
    Integers ranks[kVectors] = {};
    for (std::size_t other = 0; other < n; ++other) {
        const Integers key = splat(static_cast<std::int32_t>(keys[other]));
#pragma GCC unroll 8
        for (std::size_t v = 0; v < kVectors; ++v) ranks[v] -= key < load_as<Integers>(keys + v * kLanes<float>);
    }
    for (std::size_t at = 0; at < n; ++at) sorted[ranks[at / kLanes<float>][at % kLanes<float>]] = keys[at];
}

}  // namespace hearsay::HEARSAY_ISA
