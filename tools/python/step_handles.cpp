#include "tools/python/step_handles.hpp"

namespace hearsay {
namespace {

void bind_draws(py::class_<StepHandle>& step_class) {
    const auto tag = py::arg("tag") = 0;
    step_class.def("random", [](StepHandle& h) { return with_step<Step>(h, [](auto& step) { return step.random(); }); })
        .def(
            "shared_random",
            [](StepHandle& h, std::uint32_t stream) {
                return with_step<Step>(h, [&](auto& step) { return step.shared_random(stream); });
            },
            tag)
        .def(
            "pair_random",
            [](StepHandle& h, std::uint32_t other, std::uint32_t stream) {
                return with_step<Step>(h, [&](auto& step) { return step.pair_random(other, stream); });
            },
            py::arg("other"), tag)
        .def("gradient",
             [](StepHandle& h, const py::object& x) {
                 return with_step<Step>(h, [&](auto& step) { return to_array(step.gradient(vector_of(step, h, x))); });
             })
        .def("gradient_again",
             [](StepHandle& h, const py::object& x) {
                 return with_step<Step>(
                     h, [&](auto& step) { return to_array(step.gradient_again(vector_of(step, h, x))); });
             })
        .def("full_gradient",
             [](StepHandle& h, const py::object& x) {
                 return with_step<Step>(
                     h, [&](auto& step) { return to_array(step.full_gradient(vector_of(step, h, x))); });
             })
        .def("loss", [](StepHandle& h, const py::object& x) {
            return with_step<Step>(h, [&](auto& step) { return step.loss(vector_of(step, h, x)); });
        });
}

void bind_addressee(py::module_& module) {
    py::class_<AddresseeHandle>(module, "Addressee")
        .def(
            "send",
            [](AddresseeHandle& to, const py::object& values, const CompressorHandle* compressor) {
                with_step<Round, ServerRound>(*to.round, [&](auto& round) {
                    auto addressee = round.to(to.neighbour);
                    send_values(addressee, any_vector_of(round, *to.round, values), compressor);
                });
            },
            py::arg("values"), py::arg("compressor") = nullptr)
        .def("send_scalar",
             [](AddresseeHandle& to, double value) {
                 with_step<Round, ServerRound>(*to.round, [&](auto& round) { round.to(to.neighbour).send(value); });
             })
        .def(
            "sent",
            [](AddresseeHandle& to, std::size_t at) {
                return with_step<Round, ServerRound>(
                    *to.round, [&](auto& round) { return to_array(round.to(to.neighbour).sent(at)); });
            },
            py::arg("part") = 0);
}

void bind_common(py::module_& module) {
    const auto part = py::arg("part") = 0;
    py::class_<StepHandle> step_class(module, "Step");
    bind_draws(step_class);
    step_class
        .def_property_readonly("t", [](StepHandle& h) { return with_step<Step>(h, [](auto& step) { return step.t; }); })
        .def_property_readonly("node",
                               [](StepHandle& h) { return with_step<Step>(h, [](auto& step) { return step.node; }); })
        .def_property_readonly(
            "seconds", [](StepHandle& h) { return with_step<Step>(h, [](auto& step) { return step.now.seconds(); }); })
        .def("relative_share",
             [](StepHandle& h, std::uint32_t node) {
                 return with_step<Step>(h, [&](auto& step) { return step.relative_share(node); });
             })
        .def_property(
            "buffers",
            [](StepHandle& h) { return with_step<Step>(h, [](auto& step) { return to_array(step.buffers()); }); },
            [](StepHandle& h, const py::object& values) {
                with_step<Step>(h, [&]<class Real>(Step<Real>& step) {
                    Vector<Real> given;
                    read_array(values, step.buffers().size(), "buffers", given);
                    std::ranges::copy(given, step.buffers().begin());
                });
            })
        .def("at",
             [](StepHandle& h, const Schedule& schedule) {
                 return with_step<Step>(h, [&](auto& step) { return step.at(schedule); });
             })
        .def(
            "send",
            [](StepHandle& h, const py::object& values, const CompressorHandle* compressor) {
                with_step<Step>(h, [&](auto& step) { send_values(step, any_vector_of(step, h, values), compressor); });
            },
            py::arg("values"), py::arg("compressor") = nullptr)
        .def("send_scalar",
             [](StepHandle& h, double value) { with_step<Step>(h, [&](auto& step) { step.send(value); }); })
        .def(
            "sent",
            [](StepHandle& h, std::size_t at) {
                return with_step<Step>(h, [&](auto& step) { return to_array(step.sent(at)); });
            },
            part);
}

void bind_round(py::module_& module) {
    const auto part = py::arg("part") = 0;
    py::class_<RoundHandle, StepHandle> round_class(module, "Round");
    bind_exchanges<Round>(round_class);
    round_class
        .def_property_readonly(
            "neighbours",
            [](RoundHandle& h) { return with_step<Round>(h, [](auto& round) { return list_of(round.neighbours()); }); })
        .def_property_readonly("all_neighbours",
                               [](RoundHandle& h) {
                                   return with_step<Round>(h,
                                                           [](auto& round) { return list_of(round.all_neighbours()); });
                               })
        .def_property_readonly(
            "own_weight",
            [](RoundHandle& h) { return with_step<Round>(h, [](auto& round) { return round.own_weight; }); })
        .def(
            "mix",
            [](RoundHandle& h, const py::object& own, std::size_t at) {
                return with_step<Round>(
                    h, [&](auto& round) { return to_array(round.mix(any_vector_of(round, h, own), at)); });
            },
            py::arg("own"), part)
        .def(
            "disagreement",
            [](RoundHandle& h, const py::object& own, std::size_t at) {
                return with_step<Round>(
                    h, [&](auto& round) { return to_array(round.disagreement(any_vector_of(round, h, own), at)); });
            },
            py::arg("own"), part)
        .def(
            "collect",
            [](RoundHandle& h, const py::object& own, std::size_t at) {
                return with_step<Round>(
                    h, [&](auto& round) { return to_array(round.collect(any_vector_of(round, h, own), at)); });
            },
            py::arg("own"), part)
        .def(
            "collect_scalar",
            [](RoundHandle& h, double own, std::size_t at) {
                return with_step<Round>(h, [&](auto& round) { return round.collect(own, at); });
            },
            py::arg("own"), part)
        .def(
            "aggregate",
            [](RoundHandle& h, const AggregatorHandle& how, const py::object& own, std::size_t at) {
                return with_step<Round>(h, [&](auto& round) {
                    return to_array(round.aggregate(how.for_step(round), any_vector_of(round, h, own), at));
                });
            },
            py::arg("aggregator"), py::arg("own"), part)
        .def(
            "privatize",
            [](RoundHandle& h, const py::object& values, std::optional<std::size_t> at) {
                return with_step<Round>(h, [&](auto& round) {
                    auto& vector = vector_of(round, h, values);
                    round.privatize(vector, at);
                    return to_array(vector);
                });
            },
            py::arg("values"), py::arg("part") = py::none());
}

void bind_turn(py::module_& module) {
    py::class_<TurnHandle, StepHandle> turn_class(module, "Turn");
    bind_reading<Turn>(turn_class);
    turn_class
        .def_property_readonly(
            "neighbours",
            [](TurnHandle& h) { return with_step<Turn>(h, [](auto& turn) { return list_of(turn.neighbours()); }); })
        .def(
            "post",
            [](TurnHandle& h, std::uint32_t receiver, std::uint32_t kind) {
                with_step<Turn>(h, [&](auto& turn) { turn.post(receiver, kind); });
            },
            py::arg("receiver"), py::arg("kind") = 0)
        .def("compute", [](TurnHandle& h) { with_step<Turn>(h, [](auto& turn) { turn.compute(); }); })
        .def(
            "set_timer",
            [](TurnHandle& h, double seconds, std::uint32_t tag) {
                return with_step<Turn>(h, [&](auto& turn) { return turn.set_timer(Time::from_seconds(seconds), tag); });
            },
            py::arg("seconds"), py::arg("tag") = 0)
        .def("cancel",
             [](TurnHandle& h, TimerId timer) { with_step<Turn>(h, [&](auto& turn) { turn.cancel(timer); }); })
        .def("count_update",
             [](TurnHandle& h) {
                 return with_step<Turn>(h, [&](auto& turn) {
                     h.fetch_model();
                     return turn.count_update();
                 });
             })
        .def("count_staleness", [](TurnHandle& h, double staleness) {
            with_step<Turn>(h, [&](auto& turn) { turn.count_staleness(staleness); });
        });
}

}  // namespace

void bind_steps(py::module_& module) {
    bind_common(module);
    bind_addressee(module);
    bind_round(module);
    bind_turn(module);
    bind_server_steps(module);
}

}  // namespace hearsay
