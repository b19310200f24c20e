#pragma once

#include <cmath>
#include <limits>
#include <span>

#include "sim/numeric/dispatch.hpp"

namespace hearsay {

/// ‖values‖², recomputed in double precision if the run's own precision overflows or loses digits.
template <class Real>
double wide_squared_norm(std::span<const Real> values, Real quick) {
    constexpr Real kMinExact = std::numeric_limits<Real>::min() / std::numeric_limits<Real>::epsilon();
    if (std::isfinite(quick) && quick >= kMinExact) return quick;
    double sum = 0;
    for (const double value : values) sum += value * value;
    return sum;
}

template <class Real>
double wide_squared_norm(std::span<const Real> values) {
    return wide_squared_norm(values, kernels<Real>().dot(values.data(), values.data(), values.size()));
}

/// The factor that brings one sample's gradient down to the norm `clip`. It is 0 where the run's precision cannot hold
/// the norm or the factor; the caller then leaves the sample out, and must not multiply by it.
template <class Real>
double clipping_factor(double squared_norm, double clip) {
    constexpr Real kMinExact = std::numeric_limits<Real>::min() / std::numeric_limits<Real>::epsilon();
    if (squared_norm <= clip * clip) return std::isfinite(squared_norm) ? 1 : 0;
    const double factor = clip / std::sqrt(squared_norm);
    return factor >= kMinExact ? factor : 0;
}

template <class Real>
double clipping_factor(std::span<const Real> gradient, double clip) {
    const Real quick = kernels<Real>().dot(gradient.data(), gradient.data(), gradient.size());
    const double wide = wide_squared_norm(gradient, quick);
    return wide == quick && std::isnormal(quick) ? std::min(1.0, clip / std::sqrt(quick))
                                                 : clipping_factor<Real>(wide, clip);
}

/// Clips a gradient in place.
template <class Real>
void clip_gradient(std::span<Real> gradient, double clip) {
    const auto factor = static_cast<Real>(clipping_factor<Real>(gradient, clip));
    for (Real& value : gradient) value = factor > 0 ? factor * value : 0;
}

}  // namespace hearsay
