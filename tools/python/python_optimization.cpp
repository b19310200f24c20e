#include "models/learning/api/optimizer.hpp"
#include "models/learning/problems/regularizer.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

template <class Real>
class PythonOptimizer final : public Optimizer<Real> {
public:
    PythonOptimizer(const Definition& definition, const Settings& settings, std::size_t dimension)
        : name_(definition.name), function_(definition.bind(settings)) {
        this->state = StateDeclaration::of(settings, 2 * dimension);
    }

    void descend(std::span<Real> x, std::span<const Real> g, Real step, ComponentState<Real>& state) const override {
        const auto call = [&] {
            const py::tuple result = function_(to_array(x), to_array(g), step, py::bytes(state.bytes));
            Vector<Real> next;
            read_array(result[0], x.size(), "the new x", next);
            std::ranges::copy(next, x.begin());
            state.bytes = result[1].cast<std::string>();
        };
        call_noting(call, [&] { return fmt::format("in the optimizer {}", name_); });
    }

private:
    std::string name_;
    py::object function_;
};

template <class Real>
class PythonRegularizer final : public Regularizer<Real> {
public:
    PythonRegularizer(const Definition& definition, const Settings& settings)
        : name_(definition.name), function_(definition.bind(settings)) {}

    [[nodiscard]] double value(std::span<const Real> x) const override { return evaluate(x).first; }
    void add_gradient(std::span<const Real> x, Real* g) const override {
        const Vector<Real> gradient = evaluate(x).second;
        kernels<Real>().add_scaled(g, 1, gradient.data(), x.size());
    }

private:
    [[nodiscard]] std::pair<double, Vector<Real>> evaluate(std::span<const Real> x) const {
        const auto call = [&] {
            const py::tuple result = function_(to_array(x));
            Vector<Real> gradient;
            read_array(result[1], x.size(), "the gradient", gradient);
            return std::pair(result[0].cast<double>(), gradient);
        };
        return call_noting(call, [&] { return fmt::format("in the regularizer {}", name_); });
    }

    std::string name_;
    py::object function_;
};

}  // namespace

Component& add_python_optimizer(Registry& registry, const Definition& definition) {
    const auto make = [definition]<class Real>(Real, const Settings& settings, std::size_t dimension) {
        return std::make_shared<PythonOptimizer<Real>>(definition, settings, dimension);
    };
    return add_optimizer(registry, definition.name.c_str(), definition.description.c_str(), definition.parameters,
                         make);
}

Component& add_python_regularizer(Registry& registry, const Definition& definition) {
    const auto make_float = [definition](const Settings& settings) {
        return std::make_shared<PythonRegularizer<float>>(definition, settings);
    };
    const auto make_double = [definition](const Settings& settings) {
        return std::make_shared<PythonRegularizer<double>>(definition, settings);
    };
    return registry
        .add(kRegularizer<float>, definition.name.c_str(), definition.description.c_str(), definition.parameters,
             make_float)
        .with(kRegularizer<double>, make_double);
}

Component& add_python_schedule(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings) {
        return Schedule::of([name = definition.name, function = definition.bind(settings)](double t) {
            return call_noting([&] { return function(std::llround(t)).cast<double>(); },
                               [&] { return fmt::format("in the schedule {}, round {}", name, t); });
        });
    };
    return registry.add(kSchedule, definition.name.c_str(), definition.description.c_str(), definition.parameters,
                        make);
}

}  // namespace hearsay
