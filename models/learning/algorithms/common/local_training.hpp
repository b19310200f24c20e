#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "models/learning/algorithms/common/common.hpp"

namespace hearsay {

/// `local_steps` or `local_epochs`, and `optimizer` or its short forms. With `by_node`, `local_steps` may be a list.
Parameters local_training_parameters(bool by_node = false);

/// A node's local gradient steps within one round.
template <class Real>
class LocalTraining {
public:
    /// `models` is how many each node trains.
    LocalTraining(const Settings& settings, Setup& setup, std::size_t models = 1);

    /// The optimizer's steps of y along direction(g), where g is the gradient at y on each batch.
    template <class Direction = std::identity>
    void run(Step<Real>& round, Vector<Real>& y, Real step, Direction direction = {}, std::uint32_t model = 0) const {
        ComponentState<Real> fresh;
        ComponentState<Real>& state = optimizer_->keeps_state ? round.state_of(*optimizer_, model) : fresh;
        Vector<Real>& g = round.temporary(span_of(y).size());
        const Batch batch = epochs_ > 0 ? Batch::next_in_pass : Batch::fresh;
        for (std::size_t left = steps_of(round.node, round.batches_in_pass()); left > 0; --left) {
            if constexpr (std::is_same_v<Direction, std::identity>) {
                round.take_step(batch, *optimizer_, y, step, state, g);
            } else {
                round.take_gradient(batch, y, g);
                g = direction(g);
                optimizer_->descend(span_of(y), span_of(g), step, state);
            }
        }
    }

    /// For a rule that divides by the number of plain steps. Fails unless the optimizer's steps are a multiple of
    /// those.
    void require_linear_steps(const Settings& settings) const;
    /// That number, which exceeds the count of steps if there is momentum.
    [[nodiscard]] Real effective_steps(const Step<Real>& round) const {
        return static_cast<Real>(optimizer_->effective_steps(steps_of(round.node, round.batches_in_pass())).value());
    }

private:
    [[nodiscard]] std::size_t steps_of(std::uint32_t node, std::size_t batches_in_pass) const {
        return epochs_ > 0 ? epochs_ * batches_in_pass : (*steps_)[node % steps_->size()];
    }

    std::shared_ptr<const std::vector<std::size_t>> steps_;  ///< one number, or one for each node
    std::size_t epochs_;
    OptimizerPtr<Real> optimizer_;
};

}  // namespace hearsay
