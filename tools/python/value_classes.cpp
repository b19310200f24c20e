#include <bit>

#include "models/privacy/mechanisms/design.hpp"
#include "tools/python/step_handles.hpp"

namespace hearsay {
namespace {

/// Lets an object of plain data be part of a node's saved state.
template <class Plain>
auto pickle_bytes() {
    using Bytes = std::array<std::uint8_t, sizeof(Plain)>;
    return py::pickle([](const Plain& value) { return std::bit_cast<Bytes>(value); },
                      [](const Bytes& bytes) { return std::bit_cast<Plain>(bytes); });
}

double gradient_gap(const Adjacency& adjacency, std::size_t step, double distance) {
    if (step >= adjacency.swap.size()) throw py::index_error("steps count from 0 to rounds − 1");
    return adjacency.gradient_gap(step, distance);
}

py::array_t<double> draw_uniforms(Random& random, std::uint32_t size) {
    Numbers values(size);
    for (double& value : values) value = random.uniform();
    return to_array(values);
}

py::array_t<double> draw_normals(Random& random, std::uint32_t size) {
    Vector<double> values = Vector<double>::Zero(size);
    random.add_normal(span_of(values), 1);
    return to_array(values);
}

auto draw_below(Random& random, std::uint32_t bound) {
    if (bound == 0) throw py::value_error("the bound must be positive");
    return random.below(bound);
}

py::object make_numpy_generator(Random& random) {
    const std::array<std::uint32_t, 4> seed{random(), random(), random(), random()};
    return py::module_::import("numpy.random").attr("default_rng")(seed);
}

}  // namespace

void bind_values(py::module_& module) {
    const auto refuse_as_number = [](const Schedule&, const py::object&) {
        throw py::type_error("a Schedule is not a number: use round.at(schedule) for its value in this round");
    };
    py::class_<Schedule>(module, "Schedule")
        .def("__call__", &Schedule::operator())
        .def("__mul__", refuse_as_number)
        .def("__rmul__", refuse_as_number);
    const py::class_<CompressorHandle> compressor(module, "Compressor");
    const py::class_<OptimizerHandle> optimizer(module, "Optimizer");
    const py::class_<AggregatorHandle> aggregator(module, "Aggregator");
    py::class_<TimerId>(module, "Timer").def(pickle_bytes<TimerId>());
    py::class_<Adjacency>(module, "Adjacency")
        .def_readonly("clip", &Adjacency::clip)
        .def_readonly("smoothness", &Adjacency::smoothness)
        .def_property_readonly("rounds", [](const Adjacency& adjacency) { return adjacency.swap.size(); })
        .def("gradient_gap", gradient_gap, py::arg("step"), py::arg("distance") = 0);
    py::class_<Random>(module, "Random")
        .def(pickle_bytes<Random>())
        .def("uniform", &Random::uniform)
        .def("uniform", draw_uniforms, py::arg("size"))
        .def("numpy", make_numpy_generator)
        .def("exponential", &Random::exponential)
        .def("below", draw_below)
        .def("normal", draw_normals, py::arg("size"));
}

}  // namespace hearsay
