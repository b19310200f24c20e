#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// The native vector of the instruction set being compiled. The namespace differs between them, so that the linker
// never merges code built for one into another.
namespace hearsay::HEARSAY_ISA {

#if defined(__AVX512F__)
constexpr std::size_t kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr std::size_t kVectorBytes = 32;
#else
constexpr std::size_t kVectorBytes = 16;
#endif

constexpr bool kManyRegisters = kVectorBytes == 64;
constexpr std::size_t kLineBytes = 64;

template <class T, std::size_t Count>
struct VectorOf {
    typedef T Type __attribute__((vector_size(Count * sizeof(T))));  // NOLINT(modernize-use-using): GCC needs typedef
};

template <class T>
constexpr std::size_t kLanes = kVectorBytes / sizeof(T);
template <class T>
using Vec = typename VectorOf<T, kLanes<T>>::Type;
/// As many lanes of T as a native vector has of Real.
template <class T, class Real>
using Like = typename VectorOf<T, kLanes<Real>>::Type;
/// The signed integer as wide as Real.
template <class Real>
using Whole = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;

template <class V, class T>
V load_as(const T* source) {
    V value;
    __builtin_memcpy(&value, source, sizeof value);
    return value;
}

template <class T>
Vec<T> load(const T* source) {
    return load_as<Vec<T>>(source);
}

template <class T, class V>
void store(T* target, V value) {
    __builtin_memcpy(target, &value, sizeof value);
}

/// For a value with several uses. GCC would otherwise load it again for each.
template <class V>
__attribute__((always_inline)) inline V in_register(V value) {
#if defined(__x86_64__)
    asm("" : "+v"(value));
#endif
    return value;
}

template <class T>
Vec<T> splat(T value) {
    return value - Vec<T>{};
}

template <class T, class Real = T>
Like<T, Real> lane_numbers() {
    Like<T, Real> numbers{};
    for (std::size_t lane = 0; lane < kLanes<Real>; ++lane) numbers[lane] = static_cast<T>(lane);
    return numbers;
}

template <class Half, std::size_t... Lane>
auto join(Half low, Half high, std::index_sequence<Lane...> /*lanes*/) {
    return __builtin_shufflevector(low, high, Lane...);
}

/// The first `count` values, or a whole vector if there are more; the other lanes are zero.
template <class Real>
Vec<Real> load_first(const Real* source, std::size_t count) {
    if (count >= kLanes<Real>) return load(source);
#if defined(__AVX512F__)
    if constexpr (sizeof(Real) == 4) {
        return _mm512_maskz_loadu_ps(static_cast<__mmask16>((1U << count) - 1), source);
    } else {
        return _mm512_maskz_loadu_pd(static_cast<__mmask8>((1U << count) - 1), source);
    }
#elif defined(__AVX2__)
    const auto mask = __builtin_bit_cast(__m256i, lane_numbers<Whole<Real>>() < static_cast<Whole<Real>>(count));
    if constexpr (sizeof(Real) == 4) {
        return _mm256_maskload_ps(source, mask);
    } else {
        return _mm256_maskload_pd(source, mask);
    }
#else
    Vec<Real> value{};
    for (std::size_t lane = 0; lane < count; ++lane) value[lane] = source[lane];
    return value;
#endif
}

/// Bytes or 16-bit words, one for each lane of Real. GCC would widen them in several shuffles.
template <class Real, class Narrow>
Like<std::int32_t, Real> load_widened(const Narrow* source) {
    using Wide = Like<std::int32_t, Real>;
    [[maybe_unused]] constexpr bool kBytes = sizeof(Narrow) == 1;
#if defined(__AVX512F__)
    if constexpr (sizeof(Wide) == 64 && kBytes) return Wide(_mm512_cvtepu8_epi32(load_as<__m128i>(source)));
    if constexpr (sizeof(Wide) == 64 && !kBytes) return Wide(_mm512_cvtepu16_epi32(load_as<__m256i>(source)));
#endif
#if defined(__AVX2__)
    if constexpr (sizeof(Wide) == 32 && kBytes) return Wide(_mm256_cvtepu8_epi32(_mm_loadu_si64(source)));
    if constexpr (sizeof(Wide) == 32 && !kBytes) return Wide(_mm256_cvtepu16_epi32(load_as<__m128i>(source)));
#endif
#if defined(__SSE2__)
    if constexpr (sizeof(Wide) == 16) {
        const __m128i words =
            kBytes ? _mm_unpacklo_epi8(_mm_cvtsi32_si128(load_as<int>(source)), __m128i{}) : _mm_loadu_si64(source);
        return Wide(_mm_unpacklo_epi16(words, __m128i{}));
    }
#endif
    return __builtin_convertvector(load_as<Like<Narrow, Real>>(source), Wide);
}

template <class Real>
Vec<Real> load_first(const std::uint8_t* source, std::size_t count) {
    if (count >= kLanes<Real>) return __builtin_convertvector(load_widened<Real>(source), Vec<Real>);
    Vec<Real> value{};
    for (std::size_t lane = 0; lane < count; ++lane) value[lane] = source[lane];
    return value;
}

template <class Real>
void store_first(Real* target, Vec<Real> value, std::size_t count) {
    if (count >= kLanes<Real>) return store(target, value);
#if defined(__AVX512F__)
    if constexpr (sizeof(Real) == 4) {
        _mm512_mask_storeu_ps(target, static_cast<__mmask16>((1U << count) - 1), value);
    } else {
        _mm512_mask_storeu_pd(target, static_cast<__mmask8>((1U << count) - 1), value);
    }
#else
    for (std::size_t lane = 0; lane < count; ++lane) target[lane] = value[lane];
#endif
}

/// Calls step(position, count) for each vector of n values; only the last count may be short.
template <class Real, class Step>
__attribute__((always_inline)) inline void for_each_vector(std::size_t n, Step step) {
    std::size_t position = 0;
    for (; position + kLanes<Real> <= n; position += kLanes<Real>) step(position, kLanes<Real>);
    if (position < n) step(position, n - position);
}

template <class Real, std::size_t Count>
Real fold(typename VectorOf<Real, Count>::Type v) {
    if constexpr (Count == 16) {
        return fold<Real, 8>(__builtin_shufflevector(v, v, 0, 1, 2, 3, 4, 5, 6, 7) +
                             __builtin_shufflevector(v, v, 8, 9, 10, 11, 12, 13, 14, 15));
    } else if constexpr (Count == 8) {
        return fold<Real, 4>(__builtin_shufflevector(v, v, 0, 1, 2, 3) + __builtin_shufflevector(v, v, 4, 5, 6, 7));
    } else if constexpr (Count == 4) {
        return fold<Real, 2>(__builtin_shufflevector(v, v, 0, 1) + __builtin_shufflevector(v, v, 2, 3));
    } else {
        return v[0] + v[1];
    }
}

/// One level of `fold` for two vectors at once. The lanes with the bit `Half` set get b's sums, and the others a's.
template <std::size_t Half, class V, std::size_t... Lane>
V fold_pair(V a, V b, std::index_sequence<Lane...> /*lanes*/) {
    constexpr std::size_t kFirstOfB = sizeof...(Lane);
    return __builtin_shufflevector(a, b, ((Lane & Half) != 0 ? kFirstOfB + Lane - Half : Lane)...) +
           __builtin_shufflevector(a, b, ((Lane & Half) != 0 ? kFirstOfB + Lane : Lane + Half)...);
}

/// Lane k of the result is the `fold` of vector k, for up to one vector for each lane. It overwrites the vectors.
template <class Real, std::size_t Half = kLanes<Real> / 2>
__attribute__((always_inline)) inline Vec<Real> fold_each(Vec<Real>* vectors, std::size_t count) {
#pragma GCC unroll 8
    for (std::size_t k = 0; k < Half; ++k) {
        if (k >= count) break;
        const Vec<Real> other = vectors[k + Half < count ? k + Half : k];
        vectors[k] = fold_pair<Half>(vectors[k], other, std::make_index_sequence<kLanes<Real>>());
    }
    if constexpr (Half > 1) return fold_each<Real, Half / 2>(vectors, count < Half ? count : Half);
    return vectors[0];
}

/// A sum kept in 16 logical lanes: term k goes to lane k mod 16, and the lanes fold in halves.
template <class Real>
struct LaneSum {
    static constexpr std::size_t kParts = 16 / kLanes<Real>;
    Vec<Real> parts[kParts] = {};

    /// The levels of the fold that add whole vectors.
    Vec<Real> merge_parts() {
        for (std::size_t half = kParts / 2; half > 0; half /= 2) {
            for (std::size_t part = 0; part < half; ++part) parts[part] += parts[part + half];
        }
        return parts[0];
    }

    Real total() { return fold<Real, kLanes<Real>>(merge_parts()); }
};

/// Calls step(part, position, count) for each vector of n terms, where `part` holds its lanes in a LaneSum.
template <class Real, class Step>
__attribute__((always_inline)) inline void for_each_part(std::size_t n, Step step) {
    std::size_t position = 0;
    for (; position + 16 <= n; position += 16) {
#pragma GCC unroll 8
        for (std::size_t part = 0; part < LaneSum<Real>::kParts; ++part) {
            step(part, position + part * kLanes<Real>, kLanes<Real>);
        }
    }
#pragma GCC unroll 8
    for (std::size_t part = 0; part < LaneSum<Real>::kParts; ++part) {
        const std::size_t start = position + part * kLanes<Real>;
        if (start < n) step(part, start, n - start);
    }
}

}  // namespace hearsay::HEARSAY_ISA
