#pragma once

#include <span>

#include "sim/config/settings.hpp"

namespace hearsay {

/// scale · Σ x²/(1 + x²), added to every f_i.
struct Regularizer {
    template <class Real>
    [[nodiscard]] double value(std::span<const Real> x) const {
        double sum = 0;
        for (const double entry : x.first(scale > 0 ? x.size() : 0)) sum += entry * entry / (1 + entry * entry);
        return scale * sum;
    }

    template <class Real>
    void add_gradient(std::span<const Real> x, Real* g) const {
        if (scale == 0) return;
        const auto twice = static_cast<Real>(2 * scale);
        for (std::size_t k = 0; k < x.size(); ++k) {
            const Real below = 1 + x[k] * x[k];
            g[k] += twice * x[k] / (below * below);
        }
    }

    [[nodiscard]] double smoothness() const { return 2 * scale; }

    double scale = 0;
};

constexpr Kind<Regularizer(const Settings&)> kRegularizer{"regularizer"};

}  // namespace hearsay
