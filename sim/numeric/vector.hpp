#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <span>

#include "sim/numeric/dispatch.hpp"

namespace hearsay {

/// Use Eigen for element-wise arithmetic, and the functions below for sums: Eigen's sums depend on the processor.
template <class Real>
using Vector = Eigen::Matrix<Real, Eigen::Dynamic, 1>;

template <class Real>
std::span<Real> span_of(Vector<Real>& x) {
    return {x.data(), static_cast<std::size_t>(x.size())};
}

template <class Real>
std::span<const Real> span_of(const Vector<Real>& x) {
    return {x.data(), static_cast<std::size_t>(x.size())};
}

/// Expressions that change the precision, for sums that are kept in doubles. If it is the same, nothing is copied.
template <class Values>
decltype(auto) widened(const Values& values) {
    return values.template cast<double>();
}
template <class Real, class Values>
decltype(auto) narrowed(const Values& values) {
    return values.template cast<Real>();
}

/// y += a · x, with the same bits as Eigen gives, but in the widest vectors that the processor has.
template <class Real>
void add_scaled(Vector<Real>& y, std::type_identity_t<Real> a, const Vector<Real>& x) {
    kernels<Real>().add_scaled(y.data(), a, x.data(), span_of(y).size());
}

/// y += a · x, between a model's precision and a sum that is kept in doubles.
template <class Real>
void add_widened(Vector<double>& y, double a, const Vector<Real>& x) {
    kernels<Real>().add_widened(y.data(), a, x.data(), span_of(y).size());
}
template <class Real>
void add_narrowed(Vector<Real>& y, double a, const Vector<double>& x) {
    kernels<Real>().add_narrowed(y.data(), y.data(), a, x.data(), span_of(y).size());
}
/// The same from another vector: y = base + a · x.
template <class Real>
void set_to_narrowed_sum(Vector<Real>& y, const Vector<Real>& base, double a, const Vector<double>& x) {
    y.resize(base.size());
    kernels<Real>().add_narrowed(y.data(), base.data(), a, x.data(), span_of(y).size());
}

template <class Real>
struct ScaledVector {
    Real weight;
    const Vector<Real>& vector;
};

/// y = the weighted sum of two or three vectors of equal length. y may be one of them.
template <class Real, std::size_t Count>
void set_to_sum(Vector<Real>& y, const ScaledVector<std::type_identity_t<Real>> (&terms)[Count]) {
    static_assert(Count == 2 || Count == 3);
    std::array<Real, Count> weights;
    std::array<const Real*, Count> vectors;
    y.resize(terms[0].vector.size());
    for (std::size_t k = 0; k < Count; ++k) {
        weights[k] = terms[k].weight;
        vectors[k] = terms[k].vector.data();
    }
    kernels<Real>().weighted_sum(y.data(), weights.data(), vectors.data(), Count, span_of(y).size());
}

template <class Real>
Real dot(const Vector<Real>& a, const Vector<Real>& b) {
    return kernels<Real>().dot(a.data(), b.data(), span_of(a).size());
}

template <class Real>
Real squared_norm(const Vector<Real>& x) {
    return dot(x, x);
}

}  // namespace hearsay
