#pragma once

#include <cstddef>
#include <cstdint>

// Vector kernels that give the same bits on every instruction set: outputs are vectorised with the inner index
// ascending, and reductions go through 16 logical lanes and one fixed tree. Nothing here may be inline code, since
// this header is compiled for several instruction sets.
namespace hearsay {

/// c[i][j] = offset[i] + Σ_k a[i·a_row + k·a_inner] · b[k][j]
template <class Real, class Entry = Real>
struct Product {
    Real* c;
    std::size_t c_row;
    const Real* a;
    std::size_t a_row;
    std::size_t a_inner;
    const Entry* const* b;
    std::size_t rows;
    std::size_t columns;
    std::size_t inner;
    const Real* offset;  ///< may be null
};

/// c[i][j] = Σ_group (Σ_term a[i][k] · b[k][j]), where k is the term's place and each group's sum starts from 0.
/// Rows 2i and 2i + 1 of a share their terms, which are listed pair by pair and group by group.
template <class Real>
struct SparseProduct {
    static constexpr std::size_t kMaxInner = 40;

    Real* c;
    const Real* values;  ///< two for each term
    const std::uint32_t* places;
    const std::uint32_t* ends;  ///< for each group of each pair: the term after its last
    const Real* const* b;
    std::size_t rows;
    std::size_t groups;  ///< in each pair
    std::size_t columns;
    std::size_t inner;
    bool accumulates;  ///< the groups' sums are added to c
};

/// c[i·columns + j] = a[i] · (b + j·b_row), over n values.
template <class Real, class Entry = Real>
struct Dots {
    Real* c;
    const Entry* const* a;
    std::size_t rows;
    const Real* b;
    std::size_t b_row;
    std::size_t columns;
    std::size_t n;
};

/// Stochastic rounding of |x|·scale to whole levels, at most `top`.
template <class Real>
struct Rounding {
    const Real* x;
    const std::uint16_t* random;  ///< a draw's high bits, for each coordinate; readable 16 past the end
    Real low_bits;                ///< in [0, 1): the rest of every draw, which keeps each one uniform
    std::size_t count;
    Real scale;
    Real top;
    Real step;                 ///< the value of one level
    std::uint32_t* positions;  ///< out: where the level is not zero; writable 16 past the end
    std::int32_t* levels;      ///< out: the signed levels there; writable 16 past the end
    Real* values;              ///< out: level × step by coordinate, at least at those positions
};

template <class Real>
struct Rounded {
    std::size_t kept;  ///< the levels that are not zero
    Real variance;     ///< Σ p(1 − p)
    bool has_all_values;
};

/// A window of `rows` runs of `width` values, moved between an image and a filter.
template <class Real>
struct Patches {
    const std::uint32_t* offsets;  ///< where each window starts in the image
    const Real* weights;           ///< one per window
    std::size_t count;
    std::size_t rows;
    std::size_t width;
    std::size_t image_row;
};

/// One plane of a convolution's outputs, in the backward pass.
template <class Real>
struct Outputs {
    const Real* values;
    const Real* slopes;
    const std::uint32_t* places;  ///< readable 16 past the end
    std::size_t count;
    Real floor;
    std::uint32_t factor;
};

/// m ← β₁ m + (1 − β₁) g; v ← β₂ v + (1 − β₂) g²; x ← shrink · x − rate · m / (gain · √v + ε).
template <class Real>
struct AdamStep {
    Real beta1;
    Real rest1;  ///< 1 − β₁, rounded once
    Real beta2;
    Real rest2;
    Real shrink;
    Real rate;
    Real gain;
    Real epsilon;
};

template <class Real>
struct RealKernels {
    Real (*dot)(const Real* a, const Real* b, std::size_t n);
    Real (*sum)(const Real* x, std::size_t n);
    void (*dots)(const Dots<Real>& dots);
    void (*product)(const Product<Real>& product);
    void (*sparse_product)(const SparseProduct<Real>& product);
    /// Variants for rows of bytes, which are never widened in memory.
    void (*byte_dots)(const Dots<Real, std::uint8_t>& dots);
    void (*byte_product)(const Product<Real, std::uint8_t>& product);
    /// y = a·x
    void (*scale)(Real* y, Real a, const Real* x, std::size_t n);
    /// y += a·x
    void (*add_scaled)(Real* y, Real a, const Real* x, std::size_t n);
    /// y += weight · (a − b), in doubles.
    void (*add_difference)(double* y, double weight, const Real* a, const Real* b, std::size_t n);
    /// y += weight · x, in doubles.
    void (*add_widened)(double* y, double weight, const Real* x, std::size_t n);
    /// y = base + weight · x, with the product rounded to y's precision. y may be the base.
    void (*add_narrowed)(Real* y, const Real* base, double weight, const double* x, std::size_t n);
    /// y = Σ weights[k]·terms[k], from the left, over two or three terms. y may be one of them.
    void (*weighted_sum)(Real* y, const Real* weights, const Real* const* terms, std::size_t count, std::size_t n);
    void (*adam_step)(Real* x, Real* m, Real* v, const Real* g, std::size_t n, AdamStep<Real> step);
    bool (*are_finite)(const Real* x, std::size_t n);
    /// y = max(x, 0)
    void (*rectify)(Real* y, const Real* x, std::size_t n);
    /// y = x, times 1 where the sign's value is positive and times 0 elsewhere.
    void (*mask_by_sign)(Real* y, const Real* x, const Real* signs, std::size_t n);
    /// y = a·x + b
    void (*widen)(Real* y, Real a, const std::uint8_t* x, Real b, std::size_t n);
    /// x = exp(x), for x ≤ 0
    void (*exp)(Real* x, std::size_t n);
    Rounded<Real> (*round_randomly)(const Rounding<Real>& rounding);
    /// Where the k largest magnitudes are, ascending; ties go to the lower index. Writes 16 past the end.
    void (*largest)(std::uint32_t* positions, const Real* x, std::size_t n, std::size_t k);
    /// Lists the indices, times `factor`, and the gradients of the outputs above `floor`. Writes 16 past the end.
    std::size_t (*keep_above)(std::uint32_t* kept_places, Real* kept_slopes, const Outputs<Real>& outputs);
    /// filter += Σ weight · window. Reads 16 past the end of both.
    void (*gather_patches)(Real* filter, const Real* image, const Patches<Real>& patches);
    /// window += weight · filter, for each window in turn
    void (*scatter_patches)(Real* image, const Real* filter, const Patches<Real>& patches);
    /// Puts the first `width` values of each row side by side. Reads and writes 16 past the end.
    void (*crop_rows)(Real* cropped, const Real* image, std::size_t image_row, std::size_t rows, std::size_t width);
    /// The maxima of 2 × 2 windows over `rows` pairs of rows, and where each was in a plane with rows `place_row`
    /// apart. Reads 32 values and writes 16 past the end.
    void (*pool_pairs)(Real* maxima, std::uint32_t* winners, const Real* plane, std::size_t plane_row,
                       std::size_t place_row, std::size_t rows, std::size_t columns);
};

/// Over GF(2): XORs into each row the sources, up to 64, that its mask selects.
struct BitProduct {
    std::uint64_t* rows;
    std::size_t count;
    std::size_t stride;  ///< in words
    std::size_t words;   ///< a multiple of 8
    const std::uint64_t* masks;
    const std::uint64_t* const* sources;
    std::size_t source_count;
};

/// Over GF(2): the first words that span the lowest `bits` bits, and the combination that gives each unit vector.
struct BitBasis {
    const std::uint64_t* words;
    std::size_t count;
    std::size_t stride;
    std::size_t bits;
    std::uint32_t* chosen;  ///< `bits` indices, ascending
    std::uint64_t* masks;   ///< 64 of them: by bit, which of the chosen add up to it
};

struct Kernels {
    const char* instruction_set;
    RealKernels<float> float32;
    RealKernels<double> float64;
    /// Philox4x32-10 of `counter`, its first word rising; n is a multiple of 32.
    void (*philox)(std::uint32_t* words, std::size_t n, std::uint64_t key, const std::uint32_t* counter);
    /// Standard normal and unit-scale Laplace values from random words; n is a multiple of 32.
    void (*normal)(float* values, const std::uint32_t* words, std::size_t n);
    void (*laplace)(float* values, const std::uint32_t* words, std::size_t n);
    /// Σ 2⌊log2 v⌋ + 1 over the gaps between positions and the levels' magnitudes. Reads 16 past the end.
    std::uint64_t (*elias_length)(const std::uint32_t* positions, const std::int32_t* levels, std::size_t n);
    std::uint64_t (*sum_of_squares)(const std::uint8_t* bytes, std::size_t n);
    /// Sorts at most 32 distinct keys of 31 bits. Reads 32 of them.
    void (*sort_few)(std::uint32_t* sorted, const std::uint32_t* keys, std::size_t n);
    std::uint64_t (*hash)(const void* bytes, std::size_t n);
    void (*add_bit_product)(const BitProduct& product);
    /// Returns whether a basis exists.
    bool (*find_bit_basis)(const BitBasis& basis);
    /// Bit b is the product over GF(2) of the row and plane b, whose word k is planes[8k + b].
    std::uint8_t (*bit_dots)(const std::uint64_t* row, const std::uint64_t* planes, std::size_t words);
};

extern const Kernels kBaselineKernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kAvx512Kernels;

}  // namespace hearsay
