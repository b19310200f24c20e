#include "models/learning/problems/data_problem.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

/// Makes a Python method of act(problem, arguments...), in the problem's precision.
template <class... Arguments, class Act>
auto problem_method(Act act) {
    return [act](const ProblemHandle& handle, Arguments... given) {
        const auto call = [&](const auto* problem) -> py::object {
            if (problem == nullptr) throw py::value_error("a run's problem can be used only during that run");
            return act(*problem, given...);
        };
        return std::visit(call, handle.problem);
    };
}

/// Makes a Python method of act(view, arguments...), with a DataView.
template <class... Arguments, class Act>
auto data_method(Act act) {
    return problem_method<Arguments...>([act](const auto& problem, auto&... given) {
        const auto view = view_data(problem);
        if (!view) throw py::value_error("this problem has no rows of data, and no model that learns from them");
        return act(*view, given...);
    });
}

/// Returns the accuracy or the loss.
template <class Real>
py::object evaluate_at(const Problem<Real>& problem, const py::object& x, const py::object& buffers,
                       bool wants_accuracy) {
    if (wants_accuracy && !problem.classifies) throw py::value_error("this problem has no accuracy");
    Vector<Real> model;
    read_array(x, problem.dimension, "x", model);
    Vector<Real> own_buffers;
    if (!buffers.is_none()) read_array(buffers, problem.buffer_start.size(), "buffers", own_buffers);
    ProblemScratch<Real> scratch;
    scratch.model_buffers = span_of(own_buffers);
    const Evaluation found = problem.evaluate(model, {.loss = !wants_accuracy, .accuracy = wants_accuracy}, scratch);
    return py::float_(wants_accuracy ? found.accuracy : found.loss);
}

/// The features and the targets; None if there is no test data.
template <class Real>
py::object read_rows(const DataView<Real>& view, bool is_test) {
    const std::vector<Real>& targets = is_test ? view.targets.test : view.targets.train;
    const std::size_t rows = is_test ? view.data.test_rows : view.data.rows;
    if (rows == 0) return py::none();
    const Dataset<Real>& data = is_test ? *view.data.test : *view.data.train;
    const NetInput<Real> input(view.settings, view.data);
    const std::size_t length = input.shape.size();
    view.settings["data"].require_memory(static_cast<double>(rows * length * sizeof(Real)), "all rows in one array");
    py::array_t<Real> features = make_table<Real>(rows, length);
    for (std::uint32_t row = 0; row < rows; ++row) {
        Real* values = features.mutable_data() + row * length;
        if (view.predictor.is_linear) {
            load_row(data, row, view.data.train->first_column, std::span(values, length));
        } else {
            input.load(data, {&row, 1}, values);
        }
    }
    const std::span labels = data.label_table.empty() ? std::span(targets) : std::span(data.label_table);
    return py::make_tuple(features, to_array(labels.first(rows * data.layout.label.size())));
}

py::list describe_layers(const std::vector<LayerPlan>& plan) {
    constexpr std::array<const char*, 7> kForms{"dense", "convolution", "max_pool", "relu",
                                                "tanh",  "group_norm",  "dropout"};
    py::list layers;
    for (const LayerPlan& layer : plan) {
        layers.append(py::make_tuple(kForms.at(static_cast<std::size_t>(layer.form)), layer.outputs, layer.size,
                                     layer.padding, layer.rate));
        if (layer.then_relu) layers.append(py::make_tuple("relu", 0, 0, 0, 0));
        if (layer.then_pool) layers.append(py::make_tuple("max_pool", 0, 2, 0, 0));
    }
    return layers;
}

template <class Real>
py::object describe_model(const DataView<Real>& view) {
    const ImageShape& shape = view.data.train->shape;
    const auto* scripted = dynamic_cast<const HasLearner*>(&view.predictor);
    const bool is_linear = view.predictor.is_linear;
    return py::dict(py::arg("image") = py::make_tuple(shape.channels, shape.height, shape.width),
                    py::arg("classes") = view.targets.classes, py::arg("layers") = describe_layers(view.predictor.plan),
                    py::arg("learner") = scripted != nullptr ? scripted->learner : py::none(),
                    py::arg("is_linear") = is_linear, py::arg("has_bias") = is_linear && view.settings["bias"].flag(),
                    py::arg("unit_norm") = view.settings["unit_norm"].flag());
}

}  // namespace

void bind_problem(py::module_& module) {
    const auto evaluate = [](auto& problem, auto&... arguments) { return evaluate_at(problem, arguments...); };
    py::class_<ProblemHandle>(module, "ProblemHandle")
        .def("start", problem_method([](auto& problem) { return to_array(problem.start(0)); }))
        .def("has_data", problem_method([](auto& problem) { return py::bool_(view_data(problem).has_value()); }))
        .def("has_buffers", problem_method([](auto& problem) { return py::bool_(!problem.buffer_start.empty()); }))
        .def("evaluate", problem_method<const py::object&, const py::object&, bool>(evaluate))
        .def("rows", data_method<bool>([](auto& view, bool is_test) { return read_rows(view, is_test); }))
        .def("shards", data_method([](auto& view) { return py::cast(view.shards); }))
        .def("describe", data_method([](auto& view) { return describe_model(view); }));
}

}  // namespace hearsay
