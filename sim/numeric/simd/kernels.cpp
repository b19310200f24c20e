// Compiled once per instruction set, with HEARSAY_ISA and HEARSAY_KERNELS naming it.
#include "sim/numeric/kernels.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "sim/numeric/simd/bit_matrices.hpp"
#include "sim/numeric/simd/dots.hpp"
#include "sim/numeric/simd/elementwise.hpp"
#include "sim/numeric/simd/images.hpp"
#include "sim/numeric/simd/products.hpp"
#include "sim/numeric/simd/randomness.hpp"
#include "sim/numeric/simd/selection.hpp"
#include "sim/numeric/simd/sparse_products.hpp"

namespace hearsay::HEARSAY_ISA {

/// exp(x) = 2^k exp(r) with |r| ≤ ln(2)/2, by Taylor's series.
template <class Real>
void exp(Real* x, std::size_t n) {
    constexpr bool kSingle = sizeof(Real) == 4;
    constexpr Real kLowest = kSingle ? -80 : -700;
    constexpr Real kRounder = kSingle ? 0x1.8p23 : 0x1.8p52;  // adding it leaves k in the low bits
    using Raw = Vec<std::make_unsigned_t<Whole<Real>>>;
    for_each_vector<Real>(n, [=](std::size_t at, std::size_t count) {
        const Vec<Real> given = load_first(x + at, count);
        const Vec<Real> value = given < kLowest ? splat(kLowest) : given;
        const Vec<Real> shifted = value * static_cast<Real>(1.4426950408889634) + kRounder;
        const Vec<Real> k = shifted - kRounder;
        const Vec<Real> r = (value - k * Real{0x1.62e4p-1}) - k * static_cast<Real>(1.4286068203094172e-06);
        Vec<Real> series = splat<Real>(1);
#pragma GCC unroll 13
        for (int term = kSingle ? 7 : 13; term > 0; --term) series = 1 + series * (r * (1 / static_cast<Real>(term)));
        const auto power = Vec<Real>((Raw(shifted) + (kSingle ? 127U : 1023U)) << (kSingle ? 23U : 52U));
        store_first(x + at, given < kLowest ? Vec<Real>{} : series * power, count);
    });
}

inline std::uint64_t hash(const void* bytes, std::size_t n) { return XXH3_64bits(bytes, n); }

template <class Real>
constexpr RealKernels<Real> kReal{dot<Real>,
                                  sum<Real>,
                                  dots<Real, Real>,
                                  product<Real, Real>,
                                  sparse_product<Real>,
                                  dots<Real, std::uint8_t>,
                                  product<Real, std::uint8_t>,
                                  scale<Real>,
                                  add_scaled<Real>,
                                  add_difference<Real>,
                                  add_widened<Real>,
                                  add_narrowed<Real>,
                                  weighted_sum<Real>,
                                  adam_step<Real>,
                                  are_finite<Real>,
                                  rectify<Real>,
                                  mask_by_sign<Real>,
                                  widen<Real>,
                                  exp<Real>,
                                  round_randomly<Real>,
                                  largest<Real>,
                                  keep_above<Real>,
                                  gather_patches<Real>,
                                  scatter_patches<Real>,
                                  crop_rows<Real>,
                                  pool_pairs<Real>};

constexpr Kernels kAll{HEARSAY_ISA_NAME, kReal<float>,   kReal<double>,  philox,   normal,
                       laplace,          elias_length,   sum_of_squares, sort_few, hash,
                       add_bit_product,  find_bit_basis, bit_dots};

}  // namespace hearsay::HEARSAY_ISA

const hearsay::Kernels hearsay::HEARSAY_KERNELS = hearsay::HEARSAY_ISA::kAll;
