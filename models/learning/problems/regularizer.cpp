#include "models/learning/problems/regularizer.hpp"
#include <cmath>

namespace hearsay {
namespace {

/// scale · Σ x²/(1 + x²).
template <class Real>
class NonconvexPenalty final : public Regularizer<Real> {
public:
    static RegularizerPtr<Real> make(const Settings& settings) {
        const double scale = settings["scale"].number();
        return scale > 0 ? std::make_shared<NonconvexPenalty>(scale) : nullptr;
    }
    explicit NonconvexPenalty(double scale) : scale_(scale) {}

    [[nodiscard]] double value(std::span<const Real> x) const override {
        double sum = 0;
        for (const double entry : x) sum += entry * entry / (1 + entry * entry);
        return scale_ * sum;
    }

    void add_gradient(std::span<const Real> x, Real* g) const override {
        const auto twice = static_cast<Real>(2 * scale_);
        for (std::size_t k = 0; k < x.size(); ++k) {
            const Real below = 1 + x[k] * x[k];
            g[k] += twice * x[k] / (below * below);
        }
    }

    [[nodiscard]] std::optional<double> smoothness() const override { return 2 * scale_; }

private:
    double scale_;
};

/// scale · ‖x‖₁. Its subgradient is 0 at 0.
template <class Real>
class L1Penalty final : public Regularizer<Real> {
public:
    static RegularizerPtr<Real> make(const Settings& settings) {
        const double scale = settings["scale"].number();
        return scale > 0 ? std::make_shared<L1Penalty>(scale) : nullptr;
    }
    explicit L1Penalty(double scale) : scale_(scale) {}

    [[nodiscard]] double value(std::span<const Real> x) const override {
        double sum = 0;
        for (const double entry : x) sum += std::abs(entry);
        return scale_ * sum;
    }
    void add_gradient(std::span<const Real> x, Real* g) const override {
        for (std::size_t k = 0; k < x.size(); ++k)
            g[k] += x[k] == 0 ? 0 : std::copysign(static_cast<Real>(scale_), x[k]);
    }
    // x − prox(x − g), which unlike a subgradient does not jump when a coordinate is nearly 0.
    void complete_gradient(std::span<const Real> x, Real* g) const override {
        const auto scale = static_cast<Real>(scale_);
        for (std::size_t k = 0; k < x.size(); ++k) g[k] += std::clamp(x[k] - g[k], -scale, scale);
    }

    [[nodiscard]] double l1_scale() const override { return scale_; }
    [[nodiscard]] bool has_proximal_step() const override { return true; }
    void proximal_step(std::span<Real> x, Real step) const override {
        for (Real& entry : x) entry = soft_threshold(entry, static_cast<Real>(step * scale_));
    }

private:
    double scale_;
};

}  // namespace

void add_regularizers(Registry& registry) {
    registry
        .add(kRegularizer<float>, "nonconvex", "The penalty scale · Σ x²/(1 + x²), bias included",
             {{"scale", type::non_negative(), "Weight of the penalty term"}}, NonconvexPenalty<float>::make)
        .with(kRegularizer<double>, NonconvexPenalty<double>::make);
    registry
        .add(kRegularizer<float>, "l1",
             "The penalty scale · ‖x‖₁, bias included. extra and exact_diffusion apply its proximal step, and other "
             "methods take a subgradient",
             {{"scale", type::non_negative(), "Weight of the penalty term"}}, L1Penalty<float>::make)
        .with(kRegularizer<double>, L1Penalty<double>::make);
}

}  // namespace hearsay
