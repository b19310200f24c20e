#include "models/learning/problems/regularizer.hpp"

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

}  // namespace

void add_regularizers(Registry& registry) {
    registry
        .add(kRegularizer<float>, "nonconvex", "The penalty scale · Σ x²/(1 + x²), bias included",
             {{"scale", type::non_negative(), "Weight of the penalty term"}}, NonconvexPenalty<float>::make)
        .with(kRegularizer<double>, NonconvexPenalty<double>::make);
}

}  // namespace hearsay
