#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include "sim/config/settings.hpp"

namespace hearsay {

/// The proximal step of threshold · |x|.
template <class Real>
Real soft_threshold(Real x, Real threshold) {
    return x - std::clamp(x, -threshold, threshold);
}

/// A penalty that is added to every f_i.
template <class Real>
class Regularizer {
public:
    virtual ~Regularizer() = default;
    [[nodiscard]] virtual double value(std::span<const Real> x) const = 0;
    virtual void add_gradient(std::span<const Real> x, Real* g) const = 0;
    /// The Lipschitz constant of its gradient, if that is known.
    [[nodiscard]] virtual std::optional<double> smoothness() const { return std::nullopt; }
    /// For the metric `gradient_norm`. It makes g zero at the optimum, also if the penalty has no gradient there.
    virtual void complete_gradient(std::span<const Real> x, Real* g) const { add_gradient(x, g); }

    /// λ if the penalty is λ‖x‖₁, and otherwise 0. Problems know their optimum only with that penalty.
    [[nodiscard]] virtual double l1_scale() const { return 0; }
    [[nodiscard]] virtual bool has_proximal_step() const { return false; }
    /// x ← argmin of step · penalty + ‖· − x‖²/2
    virtual void proximal_step(std::span<Real> /*x*/, Real /*step*/) const {}
};

/// Null if there is no penalty.
template <class Real>
using RegularizerPtr = std::shared_ptr<const Regularizer<Real>>;

template <class Real>
constexpr Kind<RegularizerPtr<Real>(const Settings&)> kRegularizer{"regularizer"};

}  // namespace hearsay
