#include "tools/python/row_handle.hpp"

#include "models/learning/problems/problem.hpp"

namespace hearsay {
namespace {

template <class Real>
using Rows = std::span<Row<Real>>;

/// Calls act(rows) in the run's precision.
template <class Act>
py::object with_rows(RowsHandle& handle, Act act) {
    if (auto* single = std::get_if<Rows<float>>(&handle.rows)) return act(*single);
    if (auto* wide = std::get_if<Rows<double>>(&handle.rows)) return act(*wide);
    throw py::value_error("a round can be used only inside the handler that is given it");
}

/// What is the same for all rows: read(round) of the first.
template <class Read>
py::object from_first(RowsHandle& handle, Read read) {
    return with_rows(handle, [&](auto rows) { return py::cast(read(*rows[0].round)); });
}

/// read(round, row) is a number for each node. A column broadcasts against the models.
template <class Real, class Read>
py::array_t<double> column_of(Rows<Real> rows, Read read) {
    py::array_t<double> column = make_table<double>(rows.size(), 1);
    for (std::size_t at = 0; at < rows.size(); ++at) column.mutable_data()[at] = read(*rows[at].round, at);
    return column;
}

/// read(round, row) is a vector of this length for each node.
template <class Real, class Read>
py::array_t<Real> table_of(Rows<Real> rows, std::size_t length, Read read) {
    return stack_rows<Real>(rows.size(), length, [&](std::size_t at) -> const Vector<Real>& {
        rows[at].round->recycle_vectors();
        return read(*rows[at].round, at);
    });
}

/// The same with read(round, vector), for each row of `values`.
template <class Read>
py::object map_rows(RowsHandle& handle, const py::object& values, std::optional<std::size_t> length, Read read) {
    return with_rows(handle, [&]<class Real>(Rows<Real> rows) {
        GivenRows<Real> given(values, rows.size(), length, "the argument");
        return table_of(rows, given.length(), [&](Round<Real>& round, std::size_t at) -> const Vector<Real>& {
            return read(round, given[at]);
        });
    });
}

template <Batch kBatch>
py::object take_gradients(RowsHandle& handle, const py::object& x) {
    return with_rows(handle, [&]<class Real>(Rows<Real> rows) {
        GivenRows<Real> given(x, rows.size(), handle.dimension, "x");
        const Problem<Real>& problem = rows[0].round->problem();
        py::array_t<Real> gradients = make_table<Real>(rows.size(), handle.dimension);
        if (problem.takes_rows && !rows[0].round->is_private()) {
            std::vector<GradientQuery> queries(rows.size());
            std::ranges::transform(rows, queries.begin(),
                                   [](Row<Real>& row) { return row.round->begin_gradient(kBatch); });
            problem.gradients(queries, given.data(), gradients.mutable_data());
            return gradients;
        }
        for (std::size_t at = 0; at < rows.size(); ++at)
            rows[at].round->take_gradient(kBatch, given.view(at).data(), gradients.mutable_data(at));
        return gradients;
    });
}

/// `mix` if the weight of a missing message goes to the node's own term, and otherwise `collect`.
template <bool kKeepsMissing>
py::object sum_rows(RowsHandle& handle, const py::object& own, std::size_t part) {
    return with_rows(handle, [&]<class Real>(Rows<Real> rows) {
        const GivenRows<Real> given(own, rows.size(), std::nullopt, "own");
        py::array_t<Real> sums = make_table<Real>(rows.size(), given.length());
        for (std::size_t at = 0; at < rows.size(); ++at) {
            Round<Real>& round = *rows[at].round;
            const double weight = kKeepsMissing ? round.weight_with_missing() : round.own_weight;
            round.sum_into({sums.mutable_data() + at * given.length(), given.length()}, given.view(at), weight, part);
        }
        return sums;
    });
}

py::object disagreement_of_rows(RowsHandle& handle, const py::object& own, std::size_t part) {
    return with_rows(handle, [&]<class Real>(Rows<Real> rows) {
        GivenRows<Real> given(own, rows.size(), std::nullopt, "own");
        return stack_rows<double>(rows.size(), given.length(), [&](std::size_t at) -> const Vector<double>& {
            rows[at].round->recycle_vectors();
            return rows[at].round->disagreement(given[at], part);
        });
    });
}

/// write(round, row), for each node that has not diverged. One node's divergence does not stop the others.
template <class Real, class Write>
py::object write_rows(Rows<Real> rows, Write write) {
    for (std::size_t at = 0; at < rows.size(); ++at) {
        try {
            if (!rows[at].has_diverged) write(*rows[at].round, at);
        } catch (const NotFinite&) {
            rows[at].has_diverged = true;
        }
    }
    return py::none();
}

template <class Real>
py::object read_back(Rows<Real> rows, std::size_t part) {
    const auto sound = std::ranges::find(rows, false, &Row<Real>::has_diverged);
    if (sound == rows.end()) throw NotFinite();
    const Vector<Real> undefined = Vector<Real>::Constant(sound->round->sent(part).size(), NAN);
    return table_of(rows, span_of(undefined).size(), [&](Round<Real>& round, std::size_t at) -> const Vector<Real>& {
        return rows[at].has_diverged ? undefined : round.sent(part);
    });
}

void bind_row_messages(py::class_<RowsHandle>& rows_class) {
    const auto part = py::arg("part") = 0;
    rows_class
        .def(
            "send",
            [](RowsHandle& h, const py::object& values, const CompressorHandle* compressor) {
                with_rows(h, [&]<class Real>(Rows<Real> rows) {
                    GivenRows<Real> given(values, rows.size(), std::nullopt, "what is sent");
                    return write_rows(rows, [&](Round<Real>& round, std::size_t at) {
                        send_values(round, values.is(h.models) ? rows[at].peer->x : given[at], compressor);
                    });
                });
            },
            py::arg("values"), py::arg("compressor") = nullptr)
        .def("send_scalar",
             [](RowsHandle& h, const py::object& values) {
                 with_rows(h, [&](auto rows) {
                     const GivenRows<double> given(values, rows.size(), 1, "what is sent");
                     return write_rows(rows, [&](auto& round, std::size_t at) { round.send(given.data()[at]); });
                 });
             })
        .def(
            "sent",
            [](RowsHandle& h, std::size_t at) { return with_rows(h, [&](auto rows) { return read_back(rows, at); }); },
            part)
        .def("set_exchanges",
             [](RowsHandle& h, std::int64_t count) {
                 with_rows(h, [&](auto rows) {
                     return write_rows(rows, [&](auto& round, std::size_t) { round.set_exchanges(count); });
                 });
             })
        .def("mix", sum_rows<true>, py::arg("own"), part)
        .def("disagreement", disagreement_of_rows, py::arg("own"), part)
        .def("collect", sum_rows<false>, py::arg("own"), part)
        .def(
            "aggregate",
            [](RowsHandle& h, const AggregatorHandle& how, const py::object& own, std::size_t at) {
                return map_rows(
                    h, own, std::nullopt, [&](auto& round, auto& row) -> auto& {
                        return round.aggregate(how.for_step(round), row, at);
                    });
            },
            py::arg("aggregator"), py::arg("own"), part)
        .def(
            "collect_scalar",
            [](RowsHandle& h, const py::object& own, std::size_t of_part) {
                return with_rows(h, [&](auto rows) {
                    const GivenRows<double> given(own, rows.size(), 1, "own");
                    return column_of(
                        rows, [&](auto& round, std::size_t at) { return round.collect(given.data()[at], of_part); });
                });
            },
            py::arg("own"), part);
}

}  // namespace

void bind_rows(py::module_& module) {
    py::class_<RowsHandle> rows_class(module, "Rows");
    bind_row_messages(rows_class);
    rows_class
        .def_property_readonly("t", [](RowsHandle& h) { return from_first(h, [](auto& round) { return round.t; }); })
        .def_property_readonly("exchange",
                               [](RowsHandle& h) { return from_first(h, [](auto& round) { return round.exchange; }); })
        .def("at",
             [](RowsHandle& h, const Schedule& schedule) {
                 return from_first(h, [&](auto& round) { return round.at(schedule); });
             })
        .def(
            "shared_random",
            [](RowsHandle& h, std::uint32_t tag) {
                return from_first(h, [&](auto& round) { return round.shared_random(tag); });
            },
            py::arg("tag") = 0)
        .def("random",
             [](RowsHandle& h) {
                 return with_rows(h, [](auto rows) {
                     py::list streams;
                     for (const auto& row : rows) streams.append(row.round->random());
                     return streams;
                 });
             })
        .def_property_readonly("seconds",
                               [](RowsHandle& h) {
                                   return with_rows(h, [](auto rows) {
                                       return column_of(rows,
                                                        [](auto& round, std::size_t) { return round.now.seconds(); });
                                   });
                               })
        .def_property_readonly("own_weight",
                               [](RowsHandle& h) {
                                   return with_rows(h, [](auto rows) {
                                       return column_of(rows,
                                                        [](auto& round, std::size_t) { return round.own_weight; });
                                   });
                               })
        .def("gradient", take_gradients<Batch::fresh>)
        .def("gradient_again", take_gradients<Batch::last>)
        .def("full_gradient", take_gradients<Batch::full>)
        .def("loss",
             [](RowsHandle& h, const py::object& x) {
                 return with_rows(h, [&]<class Real>(Rows<Real> rows) {
                     GivenRows<Real> given(x, rows.size(), h.dimension, "x");
                     return column_of(rows, [&](Round<Real>& round, std::size_t at) { return round.loss(given[at]); });
                 });
             })
        .def(
            "privatize",
            [](RowsHandle& h, const py::object& values, std::optional<std::size_t> at) {
                return map_rows(
                    h, values, h.dimension, [&](auto& round, auto& row) -> auto& {
                        round.privatize(row, at);
                        return row;
                    });
            },
            py::arg("values"), py::arg("part") = py::none());
}

}  // namespace hearsay
