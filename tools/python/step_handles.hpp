#pragma once

#include <variant>

#include "models/learning/api/async_peer.hpp"
#include "models/learning/api/peer.hpp"
#include "models/learning/api/server.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {

/// Python's reference to the step in hand, in either precision. It is emptied when the handler returns.
struct StepHandle {
    using Pointer = std::variant<std::monostate, Round<float>*, Round<double>*, Turn<float>*, Turn<double>*,
                                 ServerRound<float>*, ServerRound<double>*, ClientRound<float>*, ClientRound<double>*>;

    Pointer step;
    std::function<void()> fetch_model;  ///< copies self.x to the agent
    std::size_t dimension = 0;
    std::tuple<Vector<float>, Vector<double>> buffers;
};

struct RoundHandle : StepHandle {};
struct TurnHandle : StepHandle {};
struct ServerRoundHandle : StepHandle {};
struct ClientRoundHandle : StepHandle {};

/// What `round.to(neighbour)` returns. It is valid as long as its round is.
struct AddresseeHandle {
    StepHandle* round;
    std::uint32_t neighbour;
};

struct CompressorHandle {
    std::variant<CompressorPtr<float>, CompressorPtr<double>> compressor;
};

struct AggregatorHandle {
    template <class Real>
    [[nodiscard]] const Aggregator<Real>& for_step(const Step<Real>& /*step*/) const {
        return std::get<Aggregator<Real>>(aggregator);
    }

    std::variant<Aggregator<float>, Aggregator<double>> aggregator;
};

/// Calls act(step) with the step as one of the Views.
template <template <class> class... Views, class Act>
py::object with_step(StepHandle& handle, Act act) {
    return std::visit(
        [&]<class Pointer>(Pointer step) -> py::object {
            if constexpr (((std::is_convertible_v<Pointer, Views<float>*> ||
                            std::is_convertible_v<Pointer, Views<double>*>) ||
                           ...)) {
                step->recycle_vectors();  // Python has copies of them
                if constexpr (std::is_void_v<decltype(act(*step))>) {
                    act(*step);
                    return py::none();
                } else if constexpr (std::is_base_of_v<py::object, decltype(act(*step))>) {
                    return act(*step);
                } else {
                    return py::cast(act(*step));
                }
            } else {
                throw py::value_error("a round or a turn can be used only inside the handler that is given it");
            }
        },
        handle.step);
}

template <class Real>
Vector<Real>& vector_of(Step<Real>& /*step*/, StepHandle& handle, const py::object& values) {
    auto& buffer = std::get<Vector<Real>>(handle.buffers);
    read_array(values, handle.dimension, "the vector", buffer);
    return buffer;
}

template <class Real>
Vector<Real>& any_vector_of(Step<Real>& /*step*/, StepHandle& handle, const py::object& values) {
    auto& buffer = std::get<Vector<Real>>(handle.buffers);
    read_array(values, std::nullopt, "the vector", buffer);
    return buffer;
}

/// `writer` is a step or an addressee.
template <class Writer, class Real>
void send_values(Writer& writer, const Vector<Real>& vector, const CompressorHandle* compressor) {
    compressor != nullptr ? writer.send(vector, *std::get<CompressorPtr<Real>>(compressor->compressor))
                          : writer.send(vector);
}

inline std::vector<std::uint32_t> list_of(std::span<const std::uint32_t> nodes) { return {nodes.begin(), nodes.end()}; }

/// What a peer's round and a server's round have in common.
template <template <class> class View, class Handle>
void bind_exchanges(py::class_<Handle, StepHandle>& round_class) {
    const auto letters = [](auto read) {
        return [read](Handle& h, std::size_t at) {
            return with_step<View>(h, [&](auto& round) {
                py::list list;
                for (const auto& letter : round.inbox()) {
                    round.recycle_vectors();
                    list.append(py::make_tuple(letter.sender, letter.weight, read(letter, at)));
                }
                return list;
            });
        };
    };
    round_class
        .def_property_readonly("exchange",
                               [](Handle& h) { return with_step<View>(h, [](auto& round) { return round.exchange; }); })
        .def(
            "set_exchanges",
            [](Handle& h, std::int64_t count) { with_step<View>(h, [&](auto& round) { round.set_exchanges(count); }); })
        .def(
            "to",
            [](Handle& h, std::uint32_t receiver) {
                return AddresseeHandle{&h, receiver};
            },
            py::keep_alive<0, 1>())
        .def("messages", letters([](const auto& letter, std::size_t at) { return to_array(letter.vector(at)); }),
             py::arg("part") = 0)
        .def("scalars", letters([](const auto& letter, std::size_t at) { return letter.scalar(at); }),
             py::arg("part") = 0);
}

/// What a handler has that reads one message.
template <template <class> class View, class Handle>
void bind_reading(py::class_<Handle, StepHandle>& step_class) {
    step_class
        .def(
            "received",
            [](Handle& h, std::size_t at) {
                return with_step<View>(h, [&](auto& step) { return to_array(step.received(at)); });
            },
            py::arg("part") = 0)
        .def(
            "scalar",
            [](Handle& h, std::size_t at) { return with_step<View>(h, [&](auto& step) { return step.scalar(at); }); },
            py::arg("part") = 0);
}

void bind_server_steps(py::module_& module);

}  // namespace hearsay
