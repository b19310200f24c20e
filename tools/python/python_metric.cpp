#include "models/learning/metrics/learning_metrics.hpp"
#include "models/network/metrics/callback.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

/// One run's use of a metric. Every run lists all metrics, on any thread, so it touches Python only once it is read.
class PythonMetric {
public:
    PythonMetric(std::shared_ptr<const Definition> definition, Settings settings)
        : definition_(std::move(definition)), settings_(std::move(settings)) {}
    PythonMetric(const PythonMetric&) = delete;
    PythonMetric& operator=(const PythonMetric&) = delete;
    ~PythonMetric() {
        if (handle_ != nullptr) handle_->problem = {};
    }

    double read(Moment& at) {
        const ModelPoint& point = ModelPoint::of(at);
        if (!point.moments.is_finite) return NAN;
        if (!function_) {
            const py::object handle = py::cast(ProblemHandle{point.problem});
            problem_ = py::module_::import("hearsay._problems").attr("Problem")(handle);
            handle_ = handle.cast<ProblemHandle*>();
            function_ = definition_->bind(settings_);
        }
        const RunningMoments& moments = point.moments;
        py::object states = py::none();
        if (definition_->option("states").cast<bool>())
            states = stack_rows<double>(moments.states.size(), moments.mean.size(),
                                        [&](std::size_t node) { return std::span(moments.states[node]); });
        return call_noting(
            [&] {
                return function_(to_array(moments.mean), to_array(moments.buffers), states, at.rounds,
                                 at.time.seconds(), at.traffic.bits, problem_)
                    .cast<double>();
            },
            [&] { return fmt::format("in the metric {} after round {}", definition_->name, at.rounds); });
    }

private:
    std::shared_ptr<const Definition> definition_;
    Settings settings_;
    py::object function_;
    py::object problem_;
    ProblemHandle* handle_ = nullptr;  ///< inside `problem_`
};

}  // namespace

Component& add_python_metric(Registry& registry, const Definition& definition) {
    const unsigned needed = definition.option("states").cast<bool>() ? needs::kEachModel : needs::kModels;
    const auto make = [shared = std::make_shared<const Definition>(definition), needed](const Settings& settings) {
        const auto metric = std::make_shared<PythonMetric>(shared, settings);
        return Measure{[metric](Moment& at) { return metric->read(at); }, needed, Measure::When::on_request, "model"};
    };
    Component& component = add_metric(registry, definition.name.c_str(), definition.description.c_str(), {});
    component.parameters = definition.parameters;
    return component.with(kMeasure, make);
}

Component& add_python_callback(Registry& registry, const Definition& definition) {
    const auto make = [definition](const Settings& settings, const RunContext& context) -> Callback {
        return [function = definition.bind(settings), name = definition.name,
                seed = context.seed()](const NamedValues& point) {
            py::dict values(py::arg("seed") = seed);
            for (const auto& [key, value] : point) values[key.c_str()] = std::get<double>(value);
            return call_noting(
                [&] { return function(values).cast<bool>(); },
                [&] { return fmt::format("in the callback {} after round {}", name, point.number("rounds")); });
        };
    };
    return registry.add(kCallback, definition.name.c_str(), definition.description.c_str(), definition.parameters,
                        make);
}

}  // namespace hearsay
