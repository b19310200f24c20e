#include "tools/python/step_handles.hpp"

namespace hearsay {
namespace {

// The views of a node without common rounds, in the form that `step_method` takes.
template <class Real>
using Actions = NodeActions;
template <class Real>
using ProtocolNode = Node;

/// What a Turn and a Node have in common.
template <class PythonClass>
void bind_actions(PythonClass& view_class) {
    using std::uint32_t;
    const auto post = [](auto& view, uint32_t receiver, uint32_t kind) { view.post(receiver, kind); };
    const auto broadcast = [](auto& view, uint32_t kind, std::optional<uint32_t> skip) { view.broadcast(kind, skip); };
    const auto set_timer = [](auto& view, double seconds, uint32_t tag) {
        return view.set_timer(Time::from_seconds(seconds), tag);
    };
    const auto is_away = [](auto& view, uint32_t neighbour) { return view.is_away(neighbour); };
    const auto watch = [](auto& view, uint32_t neighbour) { return view.watch_presence(neighbour); };
    const auto count_update = [](StepHandle& handle) {
        return with_step<Actions>(handle, [&](auto& view) {
            handle.fetch_model();
            return view.count_update();
        });
    };
    const auto kind = py::arg("kind") = 0;
    view_class
        .def_property_readonly("neighbours",
                               step_method<Actions>([](auto& view) { return list_of(view.neighbours()); }))
        .def("post", step_method<Actions, uint32_t, uint32_t>(post), py::arg("receiver"), kind)
        .def("broadcast", step_method<Actions, uint32_t, std::optional<uint32_t>>(broadcast), kind,
             py::arg("skip") = py::none())
        .def("compute", step_method<Actions>([](auto& view) { view.compute(); }))
        .def("set_timer", step_method<Actions, double, uint32_t>(set_timer), py::arg("seconds"), py::arg("tag") = 0)
        .def("cancel", step_method<Actions, TimerId>([](auto& view, TimerId timer) { view.cancel(timer); }))
        .def("is_away", step_method<Actions, uint32_t>(is_away))
        .def("watch_presence", step_method<Actions, uint32_t>(watch))
        .def("count_update", count_update)
        .def("mark_done", step_method<Actions>([](auto& view) { view.mark_done(); }))
        .def("finish", step_method<Actions>([](auto& view) { view.finish(); }));
}

void bind_turn(py::module_& module) {
    py::class_<TurnHandle, LearningHandle> turn_class(module, "Turn");
    bind_reading<Turn>(turn_class);
    bind_actions(turn_class);
    const auto weight_of = [](auto& turn, std::uint32_t neighbour) { return turn.weight_of(neighbour); };
    turn_class.def("weight_of", step_method<Turn, std::uint32_t>(weight_of))
        .def("count_staleness", step_method<Turn, double>([](auto& turn, double age) { turn.count_staleness(age); }));
}

void bind_node(py::module_& module) {
    py::class_<NodeHandle, StepHandle> node_class(module, "Node");
    bind_actions(node_class);
    const auto send = [](Node& view, const Vector<double>& values) { view.send(span_of(values)); };
    const auto received = [](Node& view, std::size_t part) { return to_array(view.received(part)); };
    const auto part = py::arg("part") = 0;
    node_class.def_property_readonly("t", step_method<ProtocolNode>(std::mem_fn(&Node::t)))
        .def_property_readonly("node", step_method<ProtocolNode>(std::mem_fn(&Node::node)))
        .def_property_readonly("seconds", step_method<ProtocolNode>([](Node& view) { return view.now.seconds(); }))
        .def("random", step_method<ProtocolNode>(std::mem_fn(&Node::random)))
        .def("send", step_method<ProtocolNode, AnyVector>(send))
        .def("send_scalar", step_method<ProtocolNode, double>([](Node& view, double value) { view.send(value); }))
        .def("send_bits", step_method<ProtocolNode, std::uint32_t>(std::mem_fn(&Node::send_bits)))
        .def("received", step_method<ProtocolNode, std::size_t>(received), part)
        .def("scalar", step_method<ProtocolNode, std::size_t>(std::mem_fn(&Node::scalar)), part)
        .def("log", step_method<ProtocolNode, const std::string&, double>(std::mem_fn(&Node::log)))
        .def("end_run", step_method<ProtocolNode>(std::mem_fn(&Node::end_run)));
}

}  // namespace

void bind_events(py::module_& module) {
    bind_turn(module);
    bind_node(module);
}

}  // namespace hearsay
