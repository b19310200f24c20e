#pragma once

#include <limits>
#include <utility>

#include "sim/numeric/kernels.hpp"
#include "sim/numeric/simd/packing.hpp"

// Random words, and the noise and stochastic rounding derived from them.
namespace hearsay::HEARSAY_ISA {

using Pairs = Vec<std::uint64_t>;
using Words = Vec<std::uint32_t>;
using Integers = Vec<std::int32_t>;
using Floats = Vec<float>;

/// The full product of each lane's low half.
inline Pairs multiply_low(Pairs value, std::uint64_t factor) {
#if defined(__AVX512F__)
    return Pairs(_mm512_maskz_mul_epu32(0xff, __m512i(value), __m512i(splat(factor))));
#elif defined(__AVX2__)
    return Pairs(_mm256_mul_epu32(__m256i(value), __m256i(splat(factor))));
#elif defined(__SSE2__)
    return Pairs(_mm_mul_epu32(__m128i(value), __m128i(splat(factor))));
#else
    return (value & 0xffffffffU) * factor;
#endif
}

template <std::size_t First, std::size_t... Lane>
Pairs interleave(Pairs even, Pairs odd, std::index_sequence<Lane...> /*lanes*/) {
    return __builtin_shufflevector(even, odd, (First + Lane / 2 + Lane % 2 * sizeof...(Lane))...);
}

/// Each 64-bit lane carries one block's word in its low half; the high halves hold garbage.
template <std::size_t Groups>
void philox_groups(std::uint32_t* words, std::uint64_t key, std::uint32_t first, const std::uint32_t* counter) {
    constexpr std::size_t kBlocks = kLanes<std::uint64_t>;
    Pairs c[Groups][4];
#pragma GCC unroll 4
    for (std::size_t g = 0; g < Groups; ++g) {
        c[g][0] = lane_numbers<std::uint64_t>() + (first + g * kBlocks);
        for (std::size_t word = 1; word < 4; ++word) c[g][word] = splat<std::uint64_t>(counter[word]);
    }
    Pairs key_low = splat(key);
    Pairs key_high = splat(key >> 32U);
#pragma GCC unroll 10
    for (int round = 0; round < 10; ++round) {
#pragma GCC unroll 4
        for (std::size_t g = 0; g < Groups; ++g) {
            const Pairs left = multiply_low(c[g][0], 0xD2511F53U);
            const Pairs right = multiply_low(c[g][2], 0xCD9E8D57U);
            c[g][0] = (right >> 32U) ^ c[g][1] ^ key_low;
            c[g][1] = right;
            c[g][2] = (left >> 32U) ^ c[g][3] ^ key_high;
            c[g][3] = left;
        }
        key_low += 0x9E3779B9U;
        key_high += 0xBB67AE85U;
    }
#pragma GCC unroll 4
    for (std::size_t g = 0; g < Groups; ++g) {
        const Pairs front = (c[g][0] & 0xffffffffU) | c[g][1] << 32U;
        const Pairs back = (c[g][2] & 0xffffffffU) | c[g][3] << 32U;
        store(words + 4 * kBlocks * g, interleave<0>(front, back, std::make_index_sequence<kBlocks>()));
        store(words + 4 * kBlocks * g + 2 * kBlocks,
              interleave<kBlocks / 2>(front, back, std::make_index_sequence<kBlocks>()));
    }
}

inline void philox(std::uint32_t* words, std::size_t n, std::uint64_t key, const std::uint32_t* counter) {
    constexpr std::size_t kGroupWords = 4 * kLanes<std::uint64_t>;
    constexpr std::size_t kGroups = kVectorBytes == 64 ? 4 : 2;
    const auto block = [&](std::size_t at) { return counter[0] + static_cast<std::uint32_t>(at / 4); };
    std::size_t at = 0;
    for (; at + kGroups * kGroupWords <= n; at += kGroups * kGroupWords) {
        philox_groups<kGroups>(words + at, key, block(at), counter);
    }
    if (kGroups > 2 && at + 2 * kGroupWords <= n) {
        philox_groups<2>(words + at, key, block(at), counter);
        at += 2 * kGroupWords;
    }
    for (; at < n; at += kGroupWords) philox_groups<1>(words + at, key, block(at), counter);
}

/// −ln u, for u uniform on (0, 1] from each word's top 31 bits: ln m = 2 atanh((m − 1)/(m + 1)).
inline Floats exponential_from(Words words) {
    const Floats u = (__builtin_convertvector(Integers(words >> 1U), Floats) + 0.5F) * 0x1p-31F;
    const Integers exponent = (Integers(u) - 0x3f3504f3) >> 23;  // leaves m in [√½, √2)
    const auto m = Floats(Words(u) - (Words(exponent) << 23U));
    const Floats s = (m - 1.0F) / (m + 1.0F);
    const Floats z = s * s;
    const Floats series = 2.0F + z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7 + z * (2.0F / 9))));
    return 0.0F - (__builtin_convertvector(exponent, Floats) * 0.693147182F + s * series);
}

inline Floats with_sign(Floats value, Words lowest_bit) { return Floats(Words(value) ^ lowest_bit << 31U); }

inline void laplace(float* values, const std::uint32_t* words, std::size_t n) {
    for (std::size_t at = 0; at < n; at += kLanes<float>) {
        store(values + at, with_sign(exponential_from(load(words + at)), load(words + at)));
    }
}

/// Box and Muller's method. Of each 32 words, 16 give radii and 16 give angles in a half turn; a spare bit mirrors it.
inline void normal(float* values, const std::uint32_t* words, std::size_t n) {
    for (std::size_t group = 0; group < n; group += 32) {
        for (std::size_t at = group; at < group + 16; at += kLanes<float>) {
            Floats radius = 2.0F * exponential_from(load(words + at));
            for (std::size_t lane = 0; lane < kLanes<float>; ++lane) radius[lane] = __builtin_sqrtf(radius[lane]);
            const Floats angle = __builtin_convertvector(Integers(load(words + at + 16)), Floats) * 0x1.921fb6p-31F;
            const Floats z = angle * angle;
            Floats sine = splat(1.0F);
            Floats cosine = splat(1.0F);
#pragma GCC unroll 6
            for (int k = 12; k > 0; k -= 2) {
                sine = 1.0F - sine * (z * (1.0F / static_cast<float>(k * (k + 1))));
                cosine = 1.0F - cosine * (z * (1.0F / static_cast<float>(k * (k - 1))));
            }
            store(values + at, with_sign(radius * cosine, load(words + at)));
            store(values + at + 16, radius * (sine * angle));
        }
    }
}

template <class Real>
Vec<Whole<Real>> magnitude_bits(Vec<Real> x) {
    return Vec<Whole<Real>>(x) & std::numeric_limits<Whole<Real>>::max();
}

template <class Real>
Vec<Real> draws_at(const Rounding<Real>& r, std::size_t at) {
    return __builtin_convertvector(load_widened<Real>(r.random + at), Vec<Real>);
}

/// One vector of coordinates, rounded.
template <class Real>
struct RoundedLanes {
    using Levels = Like<std::int32_t, Real>;

    __attribute__((always_inline)) RoundedLanes(const Rounding<Real>& r, std::size_t at, std::size_t count)
        : x(load_first(r.x + at, count)) {
        Vec<Real> y = Vec<Real>(magnitude_bits<Real>(x)) * r.scale;
        y = y < r.top ? y : splat(r.top);
        floor = __builtin_convertvector(__builtin_convertvector(y, Levels), Vec<Real>);
        p = y - floor;
        goes_up = draws_at(r, at) < p * 65536 - r.low_bits;
    }

    /// Writes the values. Adds the levels that are not zero, and their positions, after the `kept` ones. Returns how
    /// many.
    [[nodiscard]] std::size_t append(const Rounding<Real>& r, std::size_t at, std::size_t count,
                                     std::size_t kept) const {
        using Bits = Vec<Whole<Real>>;
        const Vec<Real> level = goes_up ? floor + 1 : floor;
        const auto with_sign = Vec<Real>(Bits(level) | (Bits(x) & std::numeric_limits<Whole<Real>>::min()));
        const Levels levels = __builtin_convertvector(with_sign, Levels);
        store_first(r.values + at, __builtin_convertvector(levels, Vec<Real>) * r.step, count);
        const unsigned chosen = nonzero_lanes(levels);
        pack(r.positions + kept, places_from<Real>(at), chosen);
        return pack(r.levels + kept, levels, chosen);
    }

    Vec<Real> x;
    Vec<Real> floor;
    Vec<Real> p;
    Vec<Whole<Real>> goes_up;
};

/// For sparse output: a first pass lists the vectors with a non-zero level, and a second packs only those.
template <class Real>
[[gnu::flatten]] std::size_t round_sparsely(const Rounding<Real>& r, LaneSum<Real>& variance) {
    constexpr std::size_t kStretch = 1024;
    std::size_t kept = 0;
    for (std::size_t first = 0; first < r.count; first += kStretch) {
        std::uint32_t listed[kStretch / kLanes<Real>];
        std::size_t listed_count = 0;
        const auto list_if_needed = [&](std::size_t part, std::size_t at, std::size_t count) {
            // Nearly all magnitudes are below the first level, and are then their own probabilities.
            Vec<Real> p = Vec<Real>(magnitude_bits<Real>(load_first(r.x + first + at, count))) * r.scale;
            bool is_needed = true;
            if (lanes_below(p, splat<Real>(1)) == (1U << kLanes<Real>)-1) [[likely]] {
                is_needed = lanes_below(draws_at(r, first + at), p * 65536 - r.low_bits) != 0;
            } else {
                p = RoundedLanes<Real>(r, first + at, count).p;
            }
            variance.parts[part] += p * (1 - p);
            listed[listed_count] = static_cast<std::uint32_t>(first + at);
            listed_count += is_needed ? 1 : 0;
        };
        for_each_part<Real>(r.count - first < kStretch ? r.count - first : kStretch, list_if_needed);
        for (std::size_t k = 0; k < listed_count; ++k) {
            const std::size_t left = r.count - listed[k];
            kept += RoundedLanes<Real>(r, listed[k], left).append(r, listed[k], left, kept);
        }
    }
    return kept;
}

template <class Real>
Rounded<Real> round_randomly(const Rounding<Real>& given) {
    // Field by field, since a copy of the whole would wait for the caller's stores.
    const Rounding<Real> r{given.x,   given.random, given.low_bits,  given.count,  given.scale,
                           given.top, given.step,   given.positions, given.levels, given.values};
    LaneSum<Real> variance;
    std::size_t kept = 0;
    // With s levels, at most about s/√count of the coordinates are kept. Sparse means fewer than 0.6 in a vector.
    const Real bound = kLanes<Real> * r.top / Real{0.6};
    const bool is_sparse = bound * bound < static_cast<Real>(r.count);
    if (is_sparse) {
        kept = round_sparsely(r, variance);
    } else {
        for_each_part<Real>(
            r.count, [&](std::size_t part, std::size_t at, std::size_t count) __attribute__((always_inline)) {
                const RoundedLanes<Real> lanes(r, at, count);
                variance.parts[part] += lanes.p * (1 - lanes.p);
                kept += lanes.append(r, at, count, kept);
            });
    }
    return {kept, variance.total(), !is_sparse};
}

/// ⌊log2 v⌋ from the exponent of a float. Clearing the bit below each set bit keeps it from rounding up.
inline Integers floor_log2(Integers v) {
    return (Integers(__builtin_convertvector(v & ~(v >> 1), Floats)) >> 23) - 127;
}

inline std::uint64_t elias_length(const std::uint32_t* positions, const std::int32_t* levels, std::size_t n) {
    if (n == 0) return 0;
    Integers logs{};
    for (std::size_t at = 0; at < n; at += kLanes<float>) {
        const Integers left = static_cast<std::int32_t>(n - at) - lane_numbers<std::int32_t>();
        const Integers level = load(levels + at);
        logs += left > 0 ? floor_log2(level < 0 ? -level : level) : Integers{};
        logs += left > 1 ? floor_log2(Integers(load(positions + at + 1) - load(positions + at))) : Integers{};
    }
    const int first_gap = 31 - __builtin_clz(positions[0] + 1);
    return 2 * (n + static_cast<std::uint64_t>(fold<std::int32_t, kLanes<float>>(logs) + first_gap));
}

}  // namespace hearsay::HEARSAY_ISA
