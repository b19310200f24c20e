#pragma once

#include "sim/numeric/kernels.hpp"
#include "sim/numeric/simd/lanes.hpp"

// Kernels in which each output depends on the same position of the inputs.
namespace hearsay::HEARSAY_ISA {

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
void add_narrowed(Real* y, const Real* base, double weight, const double* x, std::size_t n) {
    const auto narrowed = [=](std::size_t at, std::size_t count) __attribute__((always_inline)) {
        return __builtin_convertvector(weight * load_first(x + at, count), Like<Real, double>);
    };
    for_each_vector<Real>(
        n, [=](std::size_t at, std::size_t count) __attribute__((always_inline)) {
            Vec<Real> terms;
            if constexpr (sizeof(Real) == 4) {
                constexpr std::size_t kHalf = kLanes<double>;
                terms = join(narrowed(at, count), narrowed(at + kHalf, count > kHalf ? count - kHalf : 0),
                             std::make_index_sequence<kLanes<Real>>());
            } else {
                terms = narrowed(at, count);
            }
            store_first(y + at, load_first(base + at, count) + terms, count);
        });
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

/// Square roots and quotients are rounded exactly, so every instruction set gives the same bits.
template <class Real>
void adam_step(Real* __restrict x, Real* __restrict m, Real* __restrict v, const Real* __restrict g, std::size_t n,
               AdamStep<Real> step) {
    for (std::size_t k = 0; k < n; ++k) {
        m[k] = step.beta1 * m[k] + step.rest1 * g[k];
        v[k] = step.beta2 * v[k] + step.rest2 * g[k] * g[k];
        Real root;
        if constexpr (sizeof(Real) == 4) {
            root = __builtin_sqrtf(v[k]);
        } else {
            root = __builtin_sqrt(v[k]);
        }
        x[k] = step.shrink * x[k] - step.rate * m[k] / (step.gain * root + step.epsilon);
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
void rectify(Real* y, const Real* x, std::size_t n) {
    for_each_vector<Real>(n, [=](std::size_t at, std::size_t count) {
        const Vec<Real> values = load_first(x + at, count);
        store_first(y + at, values < 0 ? Vec<Real>{} : values, count);
    });
}

template <class Real>
void mask_by_sign(Real* y, const Real* x, const Real* signs, std::size_t n) {
    for_each_vector<Real>(n, [=](std::size_t at, std::size_t count) {
        const Vec<Real> factors = load_first(signs + at, count) > 0 ? splat<Real>(1) : Vec<Real>{};
        store_first(y + at, load_first(x + at, count) * factors, count);
    });
}

template <class Real>
void widen(Real* y, Real a, const std::uint8_t* x, Real b, std::size_t n) {
    for_each_vector<Real>(n, [=](std::size_t at, std::size_t count) {
        store_first(y + at, a * load_first<Real>(x + at, count) + b, count);
    });
}

}  // namespace hearsay::HEARSAY_ISA
