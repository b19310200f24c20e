#pragma once

#include "models/learning/api/optimizer.hpp"
#include "models/learning/api/step_context.hpp"

namespace hearsay {

template <class Real>
class Problem;
struct GradientQuery;

/// The rows that a gradient is taken on.
enum class Batch : std::uint8_t { fresh, last, full, next_in_pass };

/// How a handler reaches its node's data, and the privacy noise. There is no other way to either.
template <class Real>
class StepGradients : public StepContext<Real> {
public:
    using StepContext<Real>::StepContext;
    using StepContext<Real>::node;

    // Each of these takes the node's `gradient_time`.
    /// Of this node's f_i, on a new batch.
    const Vector<Real>& gradient(const Vector<Real>& x) { return temporary_gradient(Batch::fresh, x); }
    /// The same into a vector of the caller's, for a loop of many steps.
    void gradient(const Vector<Real>& x, Vector<Real>& result);
    /// On the batch of the node's last gradient in this round.
    const Vector<Real>& gradient_again(const Vector<Real>& x) { return temporary_gradient(Batch::last, x); }
    /// On all of the node's data.
    const Vector<Real>& full_gradient(const Vector<Real>& x) { return temporary_gradient(Batch::full, x); }
    double loss(const Vector<Real>& x);

    /// One step of x along g. A node that trains several models with one optimizer gives each a number.
    void descend(const Optimizer<Real>& optimizer, Vector<Real>& x, const Vector<Real>& g, Real step,
                 std::uint32_t model = 0);
    /// x ← argmin of step · regularizer + ‖· − x‖²/2. It does nothing unless the problem has a regularizer with such a
    /// step. The algorithm must declare that it `is_proximal`.
    void proximal_step(Vector<Real>& x, Real step);

    /// Adds the run's privacy noise to this round's release number `part`: by default the next. It does nothing if the
    /// run has none, or has it on the gradients.
    void privatize(Vector<Real>& values, std::optional<std::size_t> part = {});
    /// The same, and then adds a random mask of the algorithm's own.
    void privatize_and_mask(Vector<Real>& values, const Vector<Real>& mask);

    // For agents and bindings:
    /// Counts a gradient that the caller takes from `problem` itself, which it may not if the run `is_private`.
    GradientQuery begin_gradient(Batch batch);
    [[nodiscard]] bool is_private() const;
    [[nodiscard]] const Problem<Real>& problem() const;
    /// Any kind of gradient, from and into arrays of the model's length.
    void take_gradient(Batch batch, const Real* x, Real* result);
    void take_gradient(Batch batch, const Vector<Real>& x, Vector<Real>& result);
    /// A gradient at x, and the optimizer's step along it. `g` is scratch space.
    void take_step(Batch batch, const Optimizer<Real>& optimizer, Vector<Real>& x, Real step,
                   ComponentState<Real>& state, Vector<Real>& g);
    /// This node's state of the optimizer.
    ComponentState<Real>& state_of(const Optimizer<Real>& optimizer, std::uint32_t model);
    /// Whether `proximal_step` does anything here.
    [[nodiscard]] bool has_proximal_step() const;
    /// How many batches go through all of this node's rows.
    [[nodiscard]] std::size_t batches_in_pass() const;
    /// This node's buffers; see Problem::buffer_start.
    std::span<Real> buffers();

protected:
    using StepContext<Real>::services_;
    using StepContext<Real>::workspace_;
    using StepContext<Real>::draws_;
    using StepContext<Real>::round_;
    using StepContext<Real>::require_dimension;

private:
    void begin_pass(const GradientQuery& query);
    GradientQuery count_gradient(Batch batch);
    void take_private_gradient(Batch batch, const Real* x, std::span<Real> result);
    const Vector<Real>& temporary_gradient(Batch batch, const Vector<Real>& x);
};

}  // namespace hearsay
