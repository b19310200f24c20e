#pragma once

#include <cmath>

#include "models/learning/algorithms/common/optimizers.hpp"
#include "models/learning/api/step.hpp"

namespace hearsay {

/// m ← keep_m · m + take_delta · Δ; v ← second_moment(v, Δ²); x ← x + step · m, divided by √v + ε if adaptive.
struct ServerRule {
    Schedule step{.scale = 1};
    double keep_m = 0;
    double take_delta = 1;
    enum class Moment : std::uint8_t { none, adam, yogi, adagrad } moment = Moment::none;
    double beta2 = 0;
    double epsilon = 0;
    bool is_nesterov = false;          ///< the step is along Δ + keep_m · m
    std::optional<AdamWRule> adamw{};  ///< replaces all but `step`, with −Δ as the gradient
};

constexpr Kind<ServerRule(const Settings&)> kServerOptimizer{"server"};

/// Turns a round's mean update Δ into the server's step.
template <class Real>
class ServerOptimizer {
public:
    /// If the key is absent, x ← x + Δ.
    ServerOptimizer(const Settings& key, const Setup& setup) {
        if (!key) return;
        rule_ = key.make(kServerOptimizer);
        if (!rule_->adamw) m_ = v_ = setup.zeros<Real>();
    }

    void apply(Step<Real>& round, const Vector<Real>& delta, Vector<Real>& x) {
        if (!rule_) return void(x += delta);
        const Real step = round.at(rule_->step);
        if (rule_->adamw) {
            const Vector<Real> gradient = -delta;
            return rule_->adamw->descend(span_of(x), span_of(gradient), step, adamw_state_);
        }
        m_ = static_cast<Real>(rule_->keep_m) * m_ + static_cast<Real>(rule_->take_delta) * delta;
        if (rule_->is_nesterov) return void(x += step * (delta + static_cast<Real>(rule_->keep_m) * m_));
        if (rule_->moment == ServerRule::Moment::none) return void(x += step * m_);
        // Eigen's own square root is approximate on some processors.
        for (Eigen::Index k = 0; k < x.size(); ++k) {
            v_[k] = next_moment(v_[k], delta[k] * delta[k]);
            x[k] += step * m_[k] / (std::sqrt(v_[k]) + static_cast<Real>(rule_->epsilon));
        }
    }

    void visit(StateVisit& state) {
        if (!rule_) return;
        if (rule_->adamw) return state.keep("adamw", adamw_state_);
        state("m", m_);
        state("v", v_);
    }

private:
    [[nodiscard]] Real next_moment(Real v, Real square) const {
        const auto beta2 = static_cast<Real>(rule_->beta2);
        if (rule_->moment == ServerRule::Moment::adagrad) return v + square;
        if (rule_->moment == ServerRule::Moment::adam) return beta2 * v + (1 - beta2) * square;
        const Real sign = v > square ? 1 : v < square ? -1 : 0;
        return v - (1 - beta2) * square * sign;
    }

    std::optional<ServerRule> rule_;
    Vector<Real> m_;
    Vector<Real> v_;
    ComponentState<Real> adamw_state_;
};

}  // namespace hearsay
