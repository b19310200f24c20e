#pragma once

#include <memory>
#include <optional>
#include <span>
#include "sim/config/settings.hpp"

namespace hearsay {

/// A penalty that is added to every f_i.
template <class Real>
class Regularizer {
public:
    virtual ~Regularizer() = default;
    [[nodiscard]] virtual double value(std::span<const Real> x) const = 0;
    virtual void add_gradient(std::span<const Real> x, Real* g) const = 0;
    /// The Lipschitz constant of its gradient, if that is known.
    [[nodiscard]] virtual std::optional<double> smoothness() const { return std::nullopt; }
};

/// Null if there is no penalty.
template <class Real>
using RegularizerPtr = std::shared_ptr<const Regularizer<Real>>;

template <class Real>
constexpr Kind<RegularizerPtr<Real>(const Settings&)> kRegularizer{"regularizer"};

}  // namespace hearsay
