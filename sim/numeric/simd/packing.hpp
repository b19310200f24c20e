#pragma once

#include "sim/numeric/simd/lanes.hpp"

// Keeps chosen 32-bit lanes, without a branch where the instruction set can.
namespace hearsay::HEARSAY_ISA {

/// A bit for each lane that is not zero.
template <class V>
unsigned nonzero_lanes(V values) {
#if defined(__AVX512F__)
    if constexpr (sizeof(V) == 64) return _mm512_test_epi32_mask(__m512i(values), __m512i(values));
#endif
#if defined(__AVX2__)
    if constexpr (sizeof(V) == 32) return 255U ^ static_cast<unsigned>(_mm256_movemask_ps(__m256(values == 0)));
#endif
#if defined(__SSE2__)
    if constexpr (sizeof(V) == 16) return 15U ^ static_cast<unsigned>(_mm_movemask_ps(__m128(values == 0)));
#endif
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < sizeof(V) / 4; ++lane) lanes |= (values[lane] != 0 ? 1U : 0U) << lane;
    return lanes;
}

/// A bit for each lane in which a < b.
template <class V>
unsigned lanes_below(V a, V b) {
    using Real = std::remove_cvref_t<decltype(a[0])>;
#if defined(__AVX512F__)
    if constexpr (sizeof(Real) == 4) return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#elif defined(__AVX2__)
    if constexpr (sizeof(Real) == 4) return static_cast<unsigned>(_mm256_movemask_ps(__m256(a < b)));
#endif
    return nonzero_lanes(__builtin_convertvector(a < b, Like<std::int32_t, Real>));
}

/// For each choice among 8 lanes: the chosen ones, in order.
struct PackingOrders {
    std::uint8_t lanes[256][8] = {};

    consteval PackingOrders() {
        for (unsigned chosen = 0; chosen < 256; ++chosen) {
            for (std::uint8_t lane = 0, count = 0; lane < 8; ++lane) {
                if ((chosen >> lane & 1U) != 0) lanes[chosen][count++] = lane;
            }
        }
    }
};
constexpr PackingOrders kPackingOrders;

/// Stores the chosen lanes side by side, and returns how many. It may write a whole vector.
template <class T, class V>
std::size_t pack(T* target, V values, unsigned chosen) {
#if defined(__AVX512F__)
    if constexpr (sizeof(T) == 4 && sizeof(V) == 64) {
        store(target, _mm512_maskz_compress_epi32(static_cast<__mmask16>(chosen), __m512i(values)));
        return static_cast<std::size_t>(__builtin_popcount(chosen));
    }
#endif
#if defined(__AVX2__)
    if constexpr (sizeof(T) == 4 && sizeof(V) == 32) {
        const __m256i order = _mm256_cvtepu8_epi32(_mm_loadu_si64(kPackingOrders.lanes[chosen]));
        store(target, _mm256_permutevar8x32_epi32(__m256i(values), order));
        return static_cast<std::size_t>(__builtin_popcount(chosen));
    }
#endif
    std::size_t count = 0;
    for (; chosen != 0; chosen &= chosen - 1) target[count++] = values[__builtin_ctz(chosen)];
    return count;
}

/// The position of each lane of a vector that starts at `at`.
template <class Real>
Like<std::int32_t, Real> places_from(std::size_t at) {
    return lane_numbers<std::int32_t, Real>() + static_cast<std::int32_t>(at);
}

}  // namespace hearsay::HEARSAY_ISA
