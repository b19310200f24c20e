#pragma once

#include "sim/config/units.hpp"
#include "tools/python/step_handles.hpp"

namespace hearsay {

/// What the Python objects of one class share in a run.
template <class Handle>
struct NodeClass {
    NodeClass(const Definition& definition, const py::object& type, const py::dict& values, const Settings& settings,
              std::size_t nodes, std::size_t dimension)
        : settings(settings),
          nodes(nodes),
          name(settings.type()),
          type(type),
          roles(definition.option("roles")),
          parameters(values.attr("copy")()),
          handle(argument.cast<Handle*>()) {
        parameters["nodes"] = nodes;
        handle->dimension = dimension;
    }

    [[nodiscard]] py::object new_instance() const { return instance_of(type); }

    [[nodiscard]] py::object instance_of(const py::object& of_type) const {
        py::object instance = of_type();
        for (const auto& [key, value] : parameters) instance.attr(key) = value;
        return instance;
    }

    /// Of the class that this node runs.
    [[nodiscard]] py::object instance_at(const py::object& node) const {
        py::object instance = new_instance();
        instance.attr("node") = node;
        if (py::len(roles) == 0) return instance;
        instance = instance_of(instance.attr("_choose_role")(roles));
        instance.attr("node") = node;
        return instance;
    }

    /// Saves what `attributes()` gives, which is a dict or None. When loading, it returns that; otherwise None.
    template <class Attributes>
    py::object visit(StateVisit& state, Attributes attributes) const {
        if (state.shows()) return py::none();
        const py::module_ pickling = py::module_::import("hearsay._pickling");
        std::string bytes;
        if (const py::object held = state.loads() ? py::none() : attributes(); !held.is_none()) {
            const py::object saved = pickling.attr("save")(type, held, parameters);
            bytes = saved.cast<std::string>();
            if (py::isinstance<py::str>(saved)) throw StateVisit::Unlisted(bytes);
        }
        state.keep("bytes", bytes);
        if (!state.loads() || bytes.empty()) return py::none();
        return pickling.attr("load")(parameters, py::bytes(bytes));
    }

    /// For the debugger: those attributes that are numbers or arrays.
    void show(StateVisit& state, const py::object& attributes) const {
        for (const auto& [key, value] : py::dict(type.attr("_numbers_among")(attributes))) {
            if (parameters.contains(key)) continue;
            Vector<double> values;
            read_array(value, py::len(value), "the state", values);
            state(std::string(py::str(key)), values);
        }
    }

    /// What a node keeps is known only once one has started. `attributes` are those of `count` nodes.
    void require_memory_once(const py::object& attributes, std::size_t count) {
        if (std::exchange(is_measured, true)) return;
        const auto bytes = type.attr("_bytes_among")(attributes, parameters).template cast<double>();
        settings.require_memory(bytes / static_cast<double>(count) * static_cast<double>(nodes),
                                "the arrays that this algorithm keeps at all nodes");
    }

    Settings settings;
    std::size_t nodes;  ///< that have an object of this class
    bool is_measured = false;
    std::string name;
    py::object type;
    py::object roles;
    py::dict parameters;
    py::object argument = py::cast(Handle());
    Handle* handle;
    py::str x_name{"x"};
};

/// Reads how many gradients the objects of this class take, if the run is private.
template <class Handle>
void declare_gradients(const NodeClass<Handle>& of_class, const Settings& settings, Setup& setup) {
    if (!setup.is_private) return;
    const py::object sample = of_class.new_instance();
    const auto per_round = sample.attr("gradients_per_round").cast<std::int64_t>();
    const auto initial = sample.attr("initial_gradients").cast<std::int64_t>();
    if (per_round < 1 || initial < 0)
        settings.fail("its `gradients_per_round` must be at least 1, and its `initial_gradients` at least 0");
    setup.gradients_per_round = [per_round](std::uint32_t /*node*/, std::size_t /*batches_in_pass*/) {
        return per_round;
    };
    setup.initial_gradients = static_cast<std::size_t>(initial);
}

/// The numbers that the definition's classes log.
std::vector<LoggedNumber> read_logs(const Definition& definition);
std::uint32_t read_reliable_kinds(const Definition& definition);
/// What the package has found out about all of the definition's classes.
void declare_traits(const Definition& definition, Setup& setup);

/// One of the definition's classes, which are its options "main", "client" and "edge".
template <class Real, class Handle>
std::shared_ptr<NodeClass<Handle>> read_class(const Definition& definition, const char* which, const Settings& settings,
                                              Setup& setup) {
    const py::dict values = definition.read<Real>(settings, &setup);
    return std::make_shared<NodeClass<Handle>>(definition, definition.option(which), values, settings, setup.nodes,
                                               setup.dimension);
}

/// For the class that takes the gradients.
template <class Real, class Handle>
std::shared_ptr<NodeClass<Handle>> read_working_class(const Definition& definition, const char* which,
                                                      const Settings& settings, Setup& setup) {
    declare_traits(definition, setup);
    auto of_class = read_class<Real, Handle>(definition, which, settings, setup);
    declare_gradients(*of_class, settings, setup);
    return of_class;
}

/// Gives clients the model's start as their x. They share one array, since there may be very many of them.
template <class Real, class Handle>
void share_start(NodeClass<Handle>& client, const Setup& setup) {
    const py::object start = to_array(Vector<Real>(setup.start().template cast<Real>()));
    start.attr("flags").attr("writeable") = false;
    client.parameters["x"] = start;
}

/// One node's Python object. After a handler that may change its x, that is copied to the agent.
template <class Real, class Handle>
class Instance {
public:
    explicit Instance(std::shared_ptr<NodeClass<Handle>> of_class) : class_(std::move(of_class)) {}

    /// `x` is null at a client, which has no model of its own.
    template <class View, class... Arguments>
    void call(const char* handler, View& step, Vector<Real>* x, Arguments... arguments) {
        call_with(*class_, handler, step, x, arguments...);
    }

    /// The same with the Python argument of another role, which `role` holds.
    template <class RoleHandle, class View, class... Arguments>
    void call_with(NodeClass<RoleHandle>& role, const char* handler, View& step, Vector<Real>* x,
                   Arguments... arguments) {
        const auto require_none = [](const py::object& result) {
            if (!result.is_none()) fail_returning();
        };
        const bool only_writes = std::string_view(handler) == "send" || std::string_view(handler) == "ask";
        invoke(role, handler, step, x, !only_writes, require_none, arguments...);
    }

    template <class View>
    bool is_enough(View& step, Vector<Real>* x) {
        bool answer = false;
        invoke(*class_, "is_enough", step, x, false, [&](const py::object& result) { answer = py::bool_(result); });
        return answer;
    }

    [[nodiscard]] std::string waits_for() const {
        const py::object awaited = object_ ? object_.attr("waits_for")() : py::none();
        return py::bool_(awaited) ? py::str(awaited) : py::str();
    }

    void reset(const Vector<Real>* x) {
        if (!object_) return;
        if (x != nullptr) object_.attr(class_->x_name) = to_array(*x);
        object_.attr("on_reset")();
    }

    void visit(StateVisit& state) {
        if (state.shows() && object_) class_->show(state, object_.attr("__dict__"));
        const py::object attributes =
            class_->visit(state, [&] { return object_ ? py::object(object_.attr("__dict__")) : py::none(); });
        if (attributes.is_none()) return;
        object_ = class_->instance_at(attributes["node"]);
        object_.attr("__dict__").attr("update")(attributes);
    }

private:
    template <class RoleHandle, class View, class TakeResult, class... Arguments>
    void invoke(NodeClass<RoleHandle>& role, const char* handler, View& step, Vector<Real>* x, bool may_change_model,
                TakeResult take_result, Arguments... arguments) {
        const auto fetch_model = [&] {
            if (x != nullptr) read_array(object_.attr(class_->x_name), class_->handle->dimension, "self.x", *x);
        };
        const auto empty = [](StepHandle* handle) { handle->step = {}; };
        const std::unique_ptr<StepHandle, decltype(empty)> guard(role.handle, empty);
        role.handle->step = &step;
        role.handle->fetch_model = std::ref(fetch_model);
        const auto run_handler = [&] {
            if (!object_) begin(step.node, x);
            take_result(object_.attr(handler)(role.argument, arguments...));
            if (may_change_model) fetch_model();
        };
        call_noting(run_handler, [&] {
            return fmt::format("in {}.{} at node {}, round {}, simulated time {}", class_->name, handler, step.node,
                               step.t, format_time(step.now));
        });
    }

    [[noreturn]] static void fail_returning() {
        PyErr_SetString(PyExc_TypeError,
                        "a handler returns nothing: assign the new model to self.x, and send with round.send");
        throw py::error_already_set();
    }

    void begin(std::uint32_t node, const Vector<Real>* x) {
        object_ = class_->instance_at(py::int_(node));
        if (x != nullptr) object_.attr(class_->x_name) = to_array(*x);
        object_.attr("start")();
        class_->require_memory_once(object_.attr("__dict__"), 1);
    }

    std::shared_ptr<NodeClass<Handle>> class_;
    py::object object_;
};

/// If the class defines `sensitivity`. `sample` is one of its objects.
void declare_privacy(const py::object& sample, const Settings& settings, Setup& setup);

/// For a class that declares itself row-wise.
template <class Real>
Prototype<Peer<Real>> make_row_peer(const Definition& definition, const Settings& settings, Setup& setup);

}  // namespace hearsay
