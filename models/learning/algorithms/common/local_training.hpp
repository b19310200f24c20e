#pragma once

#include <functional>

#include "models/learning/api/step.hpp"

namespace hearsay {

/// `local_steps` or `local_epochs`, `local_momentum` and `weight_decay`. With `by_node`, `local_steps` may be a list.
Parameters local_training_parameters(bool by_node = false);

/// A node's local gradient steps within one round.
class LocalTraining {
public:
    LocalTraining(const Settings& settings, Setup& setup);

    /// v ← μ v + direction(g) + decay · y and y ← y − step · v, from v = 0, where g is the gradient at y on each batch.
    /// Returns the effective number of steps, which exceeds their count if there is momentum.
    template <class Real, class Direction = std::identity>
    Real run(Step<Real>& round, Vector<Real>& y, Real step, Direction direction = {}) const {
        const std::size_t count = steps_of(round.node, round.batches_in_pass());
        const bool is_plain = momentum_ == 0 && decay_ == 0;
        Vector<Real> g(y.size());
        Vector<Real> v = Vector<Real>::Zero(is_plain ? 0 : y.size());
        double gain = 0;
        double effective_steps = 0;
        for (std::size_t taken = 0; taken < count; ++taken) {
            round.take_gradient(epochs_ > 0 ? Batch::next_in_pass : Batch::fresh, y, g);
            if (is_plain && std::is_same_v<Direction, std::identity>) {
                add_scaled(y, -step, g);
            } else if (is_plain) {
                y -= step * direction(g);
            } else {
                v = static_cast<Real>(momentum_) * v + direction(g) + static_cast<Real>(decay_) * y;
                y -= step * v;
            }
            gain = momentum_ * gain + 1;
            effective_steps += gain;
        }
        return static_cast<Real>(effective_steps);
    }

private:
    [[nodiscard]] std::size_t steps_of(std::uint32_t node, std::size_t batches_in_pass) const {
        return epochs_ > 0 ? epochs_ * batches_in_pass : (*steps_)[node % steps_->size()];
    }

    std::shared_ptr<const std::vector<std::size_t>> steps_;  ///< one number, or one for each node
    std::size_t epochs_;
    double momentum_;
    double decay_;
};

}  // namespace hearsay
