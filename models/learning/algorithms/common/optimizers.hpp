#pragma once

#include <cmath>

#include "models/learning/api/optimizer.hpp"
#include "sim/numeric/elementary.hpp"

// The rules of torch.optim. Each step is one pass over the vectors.
namespace hearsay {

/// d = g + decay · x; v ← μ v + d; x ← x − step · v, or with Nesterov's momentum x ← x − step · (d + μ v).
template <class Real>
class Sgd final : public Optimizer<Real> {
public:
    explicit Sgd(double momentum = 0, double decay = 0, bool is_nesterov = false)
        : momentum_(momentum), decay_(decay), is_nesterov_(is_nesterov) {}

    void descend(std::span<Real> x, std::span<const Real> g, Real step, ComponentState<Real>& state) const override {
        if (is_plain()) return kernels<Real>().add_scaled(x.data(), -step, g.data(), x.size());
        const auto decay = static_cast<Real>(decay_);
        if (momentum_ == 0) {
            for (std::size_t k = 0; k < x.size(); ++k) x[k] -= step * (g[k] + decay * x[k]);
            return;
        }
        if (state.vectors.empty()) state.vectors.emplace_back(Vector<Real>::Zero(std::ssize(x)));
        const auto momentum = static_cast<Real>(momentum_);
        Real* v = state.vectors[0].data();
        for (std::size_t k = 0; k < x.size(); ++k) {
            v[k] = momentum * v[k] + g[k] + decay * x[k];
            x[k] -= step * (is_nesterov_ ? g[k] + decay * x[k] + momentum * v[k] : v[k]);
        }
    }

    [[nodiscard]] bool is_elementwise() const override { return true; }
    [[nodiscard]] bool is_plain() const override { return momentum_ == 0 && decay_ == 0; }

    [[nodiscard]] std::optional<double> effective_steps(std::size_t count) const override {
        double gain = 0;
        double steps = 0;
        for (std::size_t taken = 0; taken < count; ++taken) {
            gain = momentum_ * gain + 1;
            steps += is_nesterov_ ? 1 + momentum_ * gain : gain;
        }
        return steps;
    }

private:
    double momentum_;
    double decay_;
    bool is_nesterov_;
};

/// Adam with decoupled weight decay (Loshchilov and Hutter, 2019).
struct AdamWRule {
    static Parameters parameters();
    explicit AdamWRule(const Settings& settings);

    template <class Real>
    void descend(std::span<Real> x, std::span<const Real> g, Real step, ComponentState<Real>& state) const {
        state.vectors.resize(2);
        for (Vector<Real>& moment : state.vectors) {
            if (moment.size() == 0) moment.setZero(std::ssize(x));
        }
        const auto t = static_cast<double>(++state.steps);
        const AdamStep<Real> factors{.beta1 = static_cast<Real>(beta1),
                                     .rest1 = static_cast<Real>(1 - beta1),
                                     .beta2 = static_cast<Real>(beta2),
                                     .rest2 = static_cast<Real>(1 - beta2),
                                     .shrink = static_cast<Real>(1 - step * decay),
                                     .rate = static_cast<Real>(step / (1 - portable::pow(beta1, t))),
                                     .gain = static_cast<Real>(1 / std::sqrt(1 - portable::pow(beta2, t))),
                                     .epsilon = static_cast<Real>(epsilon)};
        kernels<Real>().adam_step(x.data(), state.vectors[0].data(), state.vectors[1].data(), g.data(), x.size(),
                                  factors);
    }

    double beta1;
    double beta2;
    double epsilon;
    double decay;
};

}  // namespace hearsay
