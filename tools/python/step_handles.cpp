#include "tools/python/step_handles.hpp"

namespace hearsay {
namespace {

using std::size_t;
using std::uint32_t;

void bind_draws(py::class_<LearningHandle, StepHandle>& step_class) {
    const auto shared = [](auto& step, uint32_t tag) { return step.shared_random(tag); };
    const auto pair = [](auto& step, uint32_t other, uint32_t tag) { return step.pair_random(other, tag); };
    step_class.def("random", step_method<Step>([](auto& step) { return step.random(); }))
        .def("shared_random", step_method<Step, uint32_t>(shared), py::arg("tag") = 0)
        .def("pair_random", step_method<Step, uint32_t, uint32_t>(pair), py::arg("other"), py::arg("tag") = 0);
}

void bind_gradients(py::class_<LearningHandle, StepHandle>& step_class) {
    const auto again = [](auto& step, auto& x) { return to_array(step.gradient_again(x)); };
    const auto full = [](auto& step, auto& x) { return to_array(step.full_gradient(x)); };
    const auto set_buffers = []<class Real>(Step<Real>& step, const py::object& values) {
        Vector<Real> given;
        read_array(values, step.buffers().size(), "buffers", given);
        std::ranges::copy(given, step.buffers().begin());
    };
    step_class
        .def("gradient", step_method<Step, ModelVector>([](auto& step, auto& x) { return to_array(step.gradient(x)); }))
        .def("gradient_again", step_method<Step, ModelVector>(again))
        .def("full_gradient", step_method<Step, ModelVector>(full))
        .def("loss", step_method<Step, ModelVector>([](auto& step, auto& x) { return step.loss(x); }))
        .def_property("buffers", step_method<Step>([](auto& step) { return to_array(step.buffers()); }),
                      step_method<Step, py::object>(set_buffers));
}

void bind_descent(py::class_<LearningHandle, StepHandle>& step_class) {
    const auto descend = []<class Real>(Step<Real>& step, const OptimizerHandle& how, Vector<Real>& x,
                                        const py::object& gradient, double size, uint32_t model) {
        Vector<Real> g;
        read_array(gradient, span_of(x).size(), "the gradient", g);
        step.descend(*std::get<OptimizerPtr<Real>>(how.optimizer), x, g, static_cast<Real>(size), model);
        return to_array(x);
    };
    const auto proximal_step = []<class Real>(Step<Real>& step, Vector<Real>& x, double size) {
        step.proximal_step(x, static_cast<Real>(size));
        return to_array(x);
    };
    step_class
        .def("descend", step_method<Step, const OptimizerHandle&, ModelVector, py::object, double, uint32_t>(descend),
             py::arg("optimizer"), py::arg("x"), py::arg("gradient"), py::arg("step"), py::arg("model") = 0)
        .def("proximal_step", step_method<Step, ModelVector, double>(proximal_step), py::arg("x"), py::arg("step"));
}

void bind_all_reduce(py::class_<RoundHandle, LearningHandle>& round_class) {
    const auto all_reduce = []<class Real>(Round<Real>& round, Vector<Real>& values, const CompressorHandle* how) {
        if (how != nullptr) return to_array(round.all_reduce(values, *std::get<CompressorPtr<Real>>(how->compressor)));
        round.all_reduce(values);
        return to_array(values);
    };
    round_class
        .def("all_reduce", step_method<Round, AnyVector, const CompressorHandle*>(all_reduce), py::arg("values"),
             py::arg("compressor") = nullptr)
        .def("reduced", step_method<Round>([](auto& round) { return to_array(round.reduced()); }));
}

void bind_reports(py::class_<LearningHandle, StepHandle>& step_class) {
    const auto log = [](auto& step, const std::string& name, double value) { step.log(name, value); };
    step_class.def("log", step_method<Step, const std::string&, double>(log))
        .def("publish", step_method<Step, ModelVector>([](auto& step, auto& model) { step.publish(model); }))
        .def("end_run", step_method<Step>([](auto& step) { step.end_run(); }));
}

void bind_addressee(py::module_& module) {
    const auto send = [](AddresseeHandle& to, const py::object& values, const CompressorHandle* compressor) {
        with_step<Round, ServerRound>(*to.round, [&](auto& round) {
            auto addressee = round.to(to.neighbour);
            send_values(addressee, convert_argument<AnyVector>(round, *to.round, values), compressor);
        });
    };
    const auto send_scalar = [](AddresseeHandle& to, double value) {
        with_step<Round, ServerRound>(*to.round, [&](auto& round) { round.to(to.neighbour).send(value); });
    };
    const auto sent = [](AddresseeHandle& to, size_t part) {
        return with_step<Round, ServerRound>(*to.round,
                                             [&](auto& round) { return to_array(round.to(to.neighbour).sent(part)); });
    };
    py::class_<AddresseeHandle>(module, "Addressee")
        .def("send", send, py::arg("values"), py::arg("compressor") = nullptr)
        .def("send_scalar", send_scalar)
        .def("sent", sent, py::arg("part") = 0);
}

void bind_common(py::module_& module) {
    py::class_<LearningHandle, StepHandle> step_class(module, "Step");
    bind_draws(step_class);
    bind_gradients(step_class);
    bind_descent(step_class);
    bind_reports(step_class);
    const auto share = [](auto& step, uint32_t node) { return step.relative_share(node); };
    const auto send = [](auto& step, auto& values, auto* compressor) { send_values(step, values, compressor); };
    const auto sent = [](auto& step, size_t part) { return to_array(step.sent(part)); };
    step_class.def_property_readonly("t", step_method<Step>([](auto& step) { return step.t; }))
        .def_property_readonly("node", step_method<Step>([](auto& step) { return step.node; }))
        .def_property_readonly("seconds", step_method<Step>([](auto& step) { return step.now.seconds(); }))
        .def_property_readonly("share", step_method<Step>([](auto& step) { return step.share(); }))
        .def("relative_share", step_method<Step, uint32_t>(share))
        .def("at", step_method<Step, const Schedule&>([](auto& step, auto& schedule) { return step.at(schedule); }))
        .def("send", step_method<Step, AnyVector, const CompressorHandle*>(send), py::arg("values"),
             py::arg("compressor") = nullptr)
        .def("send_scalar", step_method<Step, double>([](auto& step, double value) { step.send(value); }))
        .def("sent", step_method<Step, size_t>(sent), py::arg("part") = 0);
}

void bind_round(py::module_& module) {
    py::class_<RoundHandle, LearningHandle> round_class(module, "Round");
    bind_exchanges<Round>(round_class);
    bind_all_reduce(round_class);
    const auto all_neighbours = [](auto& round) { return list_of(round.all_neighbours()); };
    const auto mix = [](auto& round, auto& own, size_t part) { return to_array(round.mix(own, part)); };
    const auto disagree = [](auto& round, auto& own, size_t part) { return to_array(round.disagreement(own, part)); };
    const auto collect = [](auto& round, auto& own, size_t part) { return to_array(round.collect(own, part)); };
    const auto collect_scalar = [](auto& round, double own, size_t part) { return round.collect(own, part); };
    const auto aggregate = [](auto& round, const AggregatorHandle& how, auto& own, size_t part) {
        return to_array(round.aggregate(how.for_step(round), own, part));
    };
    const auto privatize = [](auto& round, auto& values, std::optional<size_t> part) {
        round.privatize(values, part);
        return to_array(values);
    };
    const py::arg own("own");
    const auto part = py::arg("part") = 0;
    round_class
        .def_property_readonly("neighbours",
                               step_method<Round>([](auto& round) { return list_of(round.neighbours()); }))
        .def_property_readonly("all_neighbours", step_method<Round>(all_neighbours))
        .def_property_readonly("own_weight", step_method<Round>([](auto& round) { return round.own_weight; }))
        .def("mix", step_method<Round, AnyVector, size_t>(mix), own, part)
        .def("disagreement", step_method<Round, AnyVector, size_t>(disagree), own, part)
        .def("collect", step_method<Round, AnyVector, size_t>(collect), own, part)
        .def("collect_scalar", step_method<Round, double, size_t>(collect_scalar), own, part)
        .def("aggregate", step_method<Round, const AggregatorHandle&, AnyVector, size_t>(aggregate),
             py::arg("aggregator"), own, part)
        .def("privatize", step_method<Round, ModelVector, std::optional<size_t>>(privatize), py::arg("values"),
             py::arg("part") = py::none());
}

void bind_server_steps(py::module_& module) {
    py::class_<ServerRoundHandle, LearningHandle> server_class(module, "ServerRound");
    bind_exchanges<ServerRound>(server_class);
    const auto clients = [](auto& round) { return list_of(round.clients()); };
    const auto sum = [](auto& round, size_t part) { return to_array(round.sum(part)); };
    const auto mean = [](auto& round, size_t part) { return to_array(round.mean(part)); };
    const auto aggregate = [](auto& round, const AggregatorHandle& how, size_t part) {
        return to_array(round.aggregate(how.for_step(round), part));
    };
    const auto part = py::arg("part") = 0;
    server_class.def_property_readonly("clients", step_method<ServerRound>(clients))
        .def("sum", step_method<ServerRound, size_t>(sum), part)
        .def("mean", step_method<ServerRound, size_t>(mean), part)
        .def("aggregate", step_method<ServerRound, const AggregatorHandle&, size_t>(aggregate), py::arg("aggregator"),
             part);

    py::class_<ClientRoundHandle, LearningHandle> client_class(module, "ClientRound");
    bind_reading<ClientRound>(client_class);
    client_class.def_property_readonly("exchange",
                                       step_method<ClientRound>([](auto& round) { return round.exchange; }));
}

}  // namespace

void bind_steps(py::module_& module) {
    const py::class_<StepHandle> handle(module, "Handle");
    bind_common(module);
    bind_addressee(module);
    bind_round(module);
    bind_events(module);
    bind_server_steps(module);
}

}  // namespace hearsay
