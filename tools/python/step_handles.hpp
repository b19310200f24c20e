#pragma once

#include <variant>

#include "models/learning/api/async_peer.hpp"
#include "models/learning/api/peer.hpp"
#include "models/learning/api/server.hpp"
#include "models/network/runtime/protocol.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {

/// Python's reference to the step in hand, in either precision. It is emptied when the handler returns.
struct StepHandle {
    using Pointer =
        std::variant<std::monostate, Round<float>*, Round<double>*, Turn<float>*, Turn<double>*, ServerRound<float>*,
                     ServerRound<double>*, ClientRound<float>*, ClientRound<double>*, Node*>;

    Pointer step;
    std::function<void()> fetch_model;  ///< copies self.x to the agent
    std::size_t dimension = 0;
    std::tuple<Vector<float>, Vector<double>> buffers;
};

struct NodeHandle : StepHandle {};
struct LearningHandle : StepHandle {};
struct RoundHandle : LearningHandle {};
struct TurnHandle : LearningHandle {};
struct ServerRoundHandle : LearningHandle {};
struct ClientRoundHandle : LearningHandle {};

/// What `round.to(neighbour)` returns. It is valid as long as its round is.
struct AddresseeHandle {
    StepHandle* round;
    std::uint32_t neighbour;
};

struct CompressorHandle {
    std::variant<CompressorPtr<float>, CompressorPtr<double>> compressor;
};

struct OptimizerHandle {
    std::variant<OptimizerPtr<float>, OptimizerPtr<double>> optimizer;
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
                if constexpr (!std::is_same_v<Pointer, Node*>) step->recycle_vectors();  // Python has copies of them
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

/// Marks an argument that is an array. A ModelVector has the model's length.
struct AnyVector {};
struct ModelVector {};

template <class Argument>
using FromPython = std::conditional_t<std::is_empty_v<Argument>, const py::object&, Argument>;

template <class Real>
Vector<Real>& buffer_for(const Step<Real>& /*step*/, StepHandle& handle) {
    return std::get<Vector<Real>>(handle.buffers);
}
inline Vector<double>& buffer_for(const Node& /*node*/, StepHandle& handle) {
    return std::get<Vector<double>>(handle.buffers);
}

/// An array is copied into the handle's vector of the step's precision. Other arguments pass through.
template <class Argument, class View>
decltype(auto) convert_argument(View& step, StepHandle& handle, FromPython<Argument>& given) {
    if constexpr (std::is_empty_v<Argument>) {
        auto& buffer = buffer_for(step, handle);
        const auto length = std::is_same_v<Argument, ModelVector> ? std::optional(handle.dimension) : std::nullopt;
        read_array(given, length, "the vector", buffer);
        return buffer;
    } else {
        return given;
    }
}

/// Makes a Python method of act(step, arguments...), for a step that is a View.
template <template <class> class View, class... Arguments, class Act>
auto step_method(Act act) {
    return [act](StepHandle& handle, FromPython<Arguments>... given) {
        return with_step<View>(
            handle, [&](auto& step) { return act(step, convert_argument<Arguments>(step, handle, given)...); });
    };
}

/// `writer` is a step or an addressee.
template <class Writer, class Real>
void send_values(Writer& writer, const Vector<Real>& vector, const CompressorHandle* compressor) {
    if (compressor == nullptr) return writer.send(vector);
    writer.send(vector, *std::get<CompressorPtr<Real>>(compressor->compressor));
}

inline std::vector<std::uint32_t> list_of(std::span<const std::uint32_t> nodes) { return {nodes.begin(), nodes.end()}; }

/// What a peer's round and a server's round have in common.
template <template <class> class View, class Handle>
void bind_exchanges(py::class_<Handle, LearningHandle>& round_class) {
    const auto letters = [](auto read) {
        return step_method<View, std::size_t>([read](auto& round, std::size_t part) {
            py::list list;
            for (const auto& letter : round.inbox()) {
                round.recycle_vectors();
                list.append(py::make_tuple(letter.sender, letter.weight, read(letter, part)));
            }
            return list;
        });
    };
    const auto ages = [](auto& round) {
        py::dict by_sender;
        for (const auto& letter : round.inbox()) by_sender[py::int_(letter.sender)] = letter.age;
        return by_sender;
    };
    const auto senders = [](auto& round) {
        std::vector<std::uint32_t> list;
        for (const auto& letter : round.inbox()) list.push_back(letter.sender);
        return list;
    };
    const auto set_exchanges = [](auto& round, std::int64_t count) { round.set_exchanges(count); };
    const auto to = [](Handle& handle, std::uint32_t receiver) { return AddresseeHandle{&handle, receiver}; };
    round_class.def_property_readonly("exchange", step_method<View>([](auto& round) { return round.exchange; }))
        .def("set_exchanges", step_method<View, std::int64_t>(set_exchanges))
        .def_property_readonly("senders", step_method<View>(senders))
        .def_property_readonly("ages", step_method<View>(ages))
        .def("to", to, py::keep_alive<0, 1>())
        .def("messages", letters([](const auto& letter, std::size_t at) { return to_array(letter.vector(at)); }),
             py::arg("part") = 0)
        .def("scalars", letters([](const auto& letter, std::size_t at) { return letter.scalar(at); }),
             py::arg("part") = 0);
}

/// What a handler has that reads one message.
template <template <class> class View, class Handle>
void bind_reading(py::class_<Handle, LearningHandle>& step_class) {
    const auto received = [](auto& step, std::size_t part) { return to_array(step.received(part)); };
    const auto scalar = [](auto& step, std::size_t part) { return step.scalar(part); };
    step_class.def("received", step_method<View, std::size_t>(received), py::arg("part") = 0)
        .def("scalar", step_method<View, std::size_t>(scalar), py::arg("part") = 0);
}

void bind_events(py::module_& module);

}  // namespace hearsay
