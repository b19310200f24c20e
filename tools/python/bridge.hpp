#pragma once

#include <variant>

#include <fmt/format.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "models/coding/compressor.hpp"
#include "models/learning/problems/problem.hpp"
#include "sim/config/registry.hpp"
#include "sim/config/settings.hpp"
#include "sim/numeric/vector.hpp"
#include "sim/run/job_pool.hpp"

namespace hearsay {

namespace py = pybind11;

/// Lets Ctrl-C through, and other Python threads run.
inline void poll_interpreter() {
    { const py::gil_scoped_release pause; }
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

/// Converts whatever NumPy can turn into such numbers.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

/// A copy of a vector or a span.
template <class Values>
auto to_array(const Values& values) {
    py::array_t<typename Values::value_type> array(static_cast<py::ssize_t>(values.size()));
    std::copy_n(values.data(), values.size(), array.mutable_data());
    return array;
}

template <class T>
py::array_t<T> make_table(std::size_t rows, std::size_t columns) {
    return py::array_t<T>(std::vector<std::size_t>{rows, columns});
}

/// Copies rows of one length. row(at) gives each as a vector or a span.
template <class T, class RowAt>
py::array_t<T> stack_rows(std::size_t rows, std::size_t columns, RowAt row) {
    py::array_t<T> table = make_table<T>(rows, columns);
    for (std::size_t at = 0; at < rows; ++at) std::copy_n(row(at).data(), columns, table.mutable_data() + at * columns);
    return table;
}

/// A list of (name, axes).
inline ModelShape read_shape(const py::handle& tensors) {
    ModelShape shape;
    for (const auto& [name, axes] : tensors.cast<std::vector<std::pair<std::string, std::vector<std::size_t>>>>())
        shape.add(name, axes);
    return shape;
}

/// Throws Python's ValueError in the form that `call_noting` catches.
[[noreturn]] inline void fail_value(const std::string& message) {
    PyErr_SetString(PyExc_ValueError, message.c_str());
    throw py::error_already_set();
}

/// Takes anything that NumPy can turn into numbers, `dimension` of them if that is given. `what` names it in the error.
template <class Real>
void read_array(const py::handle& object, std::optional<std::size_t> dimension, const char* what,
                Vector<Real>& values) {
    const Array<Real> array(py::reinterpret_borrow<py::object>(object));
    const auto size = static_cast<std::size_t>(object.is_none() ? 0 : array.size());
    if (object.is_none() || size != dimension.value_or(size)) {
        fail_value(dimension ? fmt::format("{} must have {} values, but has {}", what, *dimension, size)
                             : fmt::format("{} is None", what));
    }
    values.resize(array.size());
    std::copy_n(array.data(), array.size(), values.data());
}

/// Runs the user's code. An exception gets a note from `place`, and keeps its traceback.
template <class Call, class Place>
auto call_noting(const Call& call, Place place) {
    try {
        return call();
    } catch (py::error_already_set& error) {
        if (error.matches(py::module_::import("hearsay._core").attr("NotFinite"))) throw NotFinite();
        if (error.matches(PyExc_SystemExit)) {  // it would end an unfinished study as a success
            py::raise_from(error, PyExc_RuntimeError, ("sys.exit was called " + place()).c_str());
            throw py::error_already_set();
        }
        error.value().attr("add_note")(place());
        throw;
    }
}

/// For a function that is called once, as a run is built.
template <class Call>
auto call_at_key(const Settings& settings, Call call) {
    return call_noting(call, [&] { return fmt::format("in {} {}", settings.path(), settings.type()); });
}

/// Saves or loads a dict by pickling it. The objects in `rebuilt` are referred to by their keys, and are not saved.
inline void visit_pickled(StateVisit& state, const py::handle& owner, py::dict& values, const py::dict& rebuilt = {}) {
    if (state.shows()) return;
    const py::module_ pickling = py::module_::import("hearsay._pickling");
    std::string bytes;
    if (!state.loads()) {
        const py::object saved = pickling.attr("save")(py::type::of(owner), values, rebuilt);
        bytes = saved.cast<std::string>();
        if (py::isinstance<py::str>(saved)) throw StateVisit::Unlisted(bytes);
    }
    state.keep("bytes", bytes);
    if (state.loads()) values = pickling.attr("load")(rebuilt, py::bytes(bytes));
}

struct Setup;

/// What a Definition of the package's _definitions.py says.
struct Definition {
    explicit Definition(const py::object& source);

    /// The values of its parameters, for a Python call. A compressor or an optimizer needs the `setup`.
    template <class Real = double>
    [[nodiscard]] py::dict read(const Settings& settings, Setup* setup = nullptr) const;
    /// The user's function with those values, inside the package's checks of what it returns.
    [[nodiscard]] py::object bind(const Settings& settings) const { return source.attr("bind")(read(settings)); }
    [[nodiscard]] py::object option(const char* key) const { return source.attr("options")[key]; }

    py::object source;
    std::string name;
    std::string description;
    std::vector<std::pair<std::string, std::string>> forms;  ///< of its parameters, by key
    Parameters parameters;
};

void add_definitions(Registry& registry, const py::iterable& definitions);

// One for each form of definition.
Component& add_python_peer(Registry& registry, const Definition& definition);
Component& add_python_async_peer(Registry& registry, const Definition& definition);
Component& add_python_protocol(Registry& registry, const Definition& definition);
Component& add_python_selection(Registry& registry, const Definition& definition);
Component& add_python_callback(Registry& registry, const Definition& definition);
Component& add_python_server(Registry& registry, const Definition& definition);
Component& add_python_objective(Registry& registry, const Definition& definition);
Component& add_python_model(Registry& registry, const Definition& definition);
Component& add_python_metric(Registry& registry, const Definition& definition);
Component& add_python_compressor(Registry& registry, const Definition& definition);
Component& add_python_aggregator(Registry& registry, const Definition& definition);
Component& add_python_erasure(Registry& registry, const Definition& definition);
Component& add_python_topology(Registry& registry, const Definition& definition);
Component& add_python_weights(Registry& registry, const Definition& definition);
Component& add_python_scheme(Registry& registry, const Definition& definition);
Component& add_python_delivery(Registry& registry, const Definition& definition);
Component& add_python_channel(Registry& registry, const Definition& definition);
Component& add_python_placement(Registry& registry, const Definition& definition);
Component& add_python_activation(Registry& registry, const Definition& definition);
Component& add_python_distribution(Registry& registry, const Definition& definition);
Component& add_python_motion(Registry& registry, const Definition& definition);
Component& add_python_access(Registry& registry, const Definition& definition);
Component& add_python_schedule(Registry& registry, const Definition& definition);
Component& add_python_optimizer(Registry& registry, const Definition& definition);
Component& add_python_regularizer(Registry& registry, const Definition& definition);
Component& add_python_partition(Registry& registry, const Definition& definition);

// The classes that Python code is given.
void bind_values(py::module_& module);
void bind_steps(py::module_& module);
void bind_rows(py::module_& module);
void bind_problem(py::module_& module);

/// As `run_jobs`, in forked processes; or one job after another, where forking is not safe.
JobTally run_jobs_in_processes(std::size_t count, unsigned workers, const PooledJob& job, const JobWatcher& watch);

/// Python's reference to a problem.
struct ProblemHandle {
    std::variant<const Problem<float>*, const Problem<double>*> problem;  ///< null once a run's has ended
    std::shared_ptr<void> owner{};                                        ///< of one that belongs to no run
};

/// A predictor that is written in Python.
struct HasLearner {
    virtual ~HasLearner() = default;

    py::object learner;  ///< a Learner of the package's _models.py
};

}  // namespace hearsay
