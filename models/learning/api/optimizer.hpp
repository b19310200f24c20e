#pragma once

#include <memory>
#include <optional>
#include <span>

#include "models/coding/component_state.hpp"
#include "sim/config/registry.hpp"

namespace hearsay {

/// Turns gradients into steps. All nodes share the object, and each has a state of its own.
template <class Real>
class Optimizer {
public:
    virtual ~Optimizer() = default;

    /// One step of x along g.
    virtual void descend(std::span<Real> x, std::span<const Real> g, Real step, ComponentState<Real>& state) const = 0;
    /// Whether that is x ← x − step · g.
    [[nodiscard]] virtual bool is_plain() const { return false; }
    /// Whether it may be given one tensor at a time, each with a state of its own.
    [[nodiscard]] virtual bool is_elementwise() const { return false; }
    /// How far `count` steps from an empty state go along a constant gradient, in plain steps. Empty if that depends
    /// on the gradient.
    [[nodiscard]] virtual std::optional<double> effective_steps(std::size_t /*count*/) const { return std::nullopt; }

    StateDeclaration state;
    bool keeps_state = true;  ///< from one round to the next
};

template <class Real>
using OptimizerPtr = std::shared_ptr<const Optimizer<Real>>;
template <class Real>
constexpr Kind<std::shared_ptr<Optimizer<Real>>(const Settings&, std::size_t dimension)> kOptimizer{"optimizer"};

inline Parameter keep_state_parameter() {
    return {"keep_state", type::boolean(), "Whether a node keeps the optimizer's state from one round to the next",
            "true"};
}

/// Registers an optimizer for both precisions, with the key `keep_state`. make(Real{}, settings, dimension) builds it.
template <class Make>
Component& add_optimizer(Registry& registry, const char* name, const char* description, const Parameters& parameters,
                         const Make& make) {
    const auto make_whole = [make]<class Real>(Real, const Settings& settings, std::size_t dimension) {
        std::shared_ptr<Optimizer<Real>> optimizer = make(Real{}, settings, dimension);
        optimizer->keeps_state = settings["keep_state"].flag();
        return optimizer;
    };
    return registry
        .add(kOptimizer<float>, name, description, parameters + Parameters{keep_state_parameter()},
             std::bind_front(make_whole, 0.0F))
        .with(kOptimizer<double>, std::bind_front(make_whole, 0.0));
}

}  // namespace hearsay
