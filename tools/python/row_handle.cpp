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

/// Makes a Python method of act(rows, arguments...).
template <class... Arguments, class Act>
auto rows_method(Act act) {
    return [act](RowsHandle& handle, Arguments... given) {
        return with_rows(handle, [&](auto rows) { return act(rows, given...); });
    };
}

/// Makes a Python method of read(round, arguments...), whose result is the same for all rows.
template <class... Arguments, class Read>
auto shared_method(Read read) {
    return rows_method<Arguments...>(
        [read](auto rows, auto&... given) { return py::cast(read(*rows[0].round, given...)); });
}

/// read(round, row) is a number for each node. A column broadcasts against the models.
template <class Real, class Read>
py::array_t<double> column_of(Rows<Real> rows, Read read) {
    py::array_t<double> column = make_table<double>(rows.size(), 1);
    for (std::size_t at = 0; at < rows.size(); ++at) column.mutable_data()[at] = read(*rows[at].round, at);
    return column;
}

/// Makes a Python method of read(round), which is a number for each node.
template <class Read>
auto column_method(Read read) {
    return rows_method(
        [read](auto rows) { return column_of(rows, [&](auto& round, std::size_t) { return read(round); }); });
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
    const auto finite = std::ranges::find(rows, false, &Row<Real>::has_diverged);
    if (finite == rows.end()) throw NotFinite();
    const Vector<Real> undefined = Vector<Real>::Constant(finite->round->sent(part).size(), NAN);
    return table_of(rows, span_of(undefined).size(), [&](Round<Real>& round, std::size_t at) -> const Vector<Real>& {
        return rows[at].has_diverged ? undefined : round.sent(part);
    });
}

py::object send_rows(RowsHandle& handle, const py::object& values, const CompressorHandle* compressor) {
    return with_rows(handle, [&]<class Real>(Rows<Real> rows) {
        GivenRows<Real> given(values, rows.size(), std::nullopt, "what is sent");
        return write_rows(rows, [&](Round<Real>& round, std::size_t at) {
            send_values(round, values.is(handle.models) ? rows[at].peer->x : given[at], compressor);
        });
    });
}

py::object losses_of_rows(RowsHandle& handle, const py::object& x) {
    return with_rows(handle, [&]<class Real>(Rows<Real> rows) {
        GivenRows<Real> given(x, rows.size(), handle.dimension, "x");
        return column_of(rows, [&](Round<Real>& round, std::size_t at) { return round.loss(given[at]); });
    });
}

py::object aggregate_rows(RowsHandle& handle, const AggregatorHandle& how, const py::object& own, std::size_t part) {
    const auto aggregate = [&](auto& round, auto& row) -> auto& {
        return round.aggregate(how.for_step(round), row, part);
    };
    return map_rows(handle, own, std::nullopt, aggregate);
}

py::object privatize_rows(RowsHandle& handle, const py::object& values, std::optional<std::size_t> part) {
    const auto privatize = [&](auto& round, auto& row) -> auto& {
        round.privatize(row, part);
        return row;
    };
    return map_rows(handle, values, handle.dimension, privatize);
}

void bind_row_messages(py::class_<RowsHandle>& rows_class) {
    const auto send_scalar = [](auto rows, const py::object& values) {
        const GivenRows<double> given(values, rows.size(), 1, "what is sent");
        return write_rows(rows, [&](auto& round, std::size_t at) { round.send(given.data()[at]); });
    };
    const auto sent = [](auto rows, std::size_t part) { return read_back(rows, part); };
    const auto set_exchanges = [](auto rows, std::int64_t count) {
        return write_rows(rows, [&](auto& round, std::size_t) { round.set_exchanges(count); });
    };
    const auto collect_scalar = [](auto rows, const py::object& own, std::size_t part) {
        const GivenRows<double> given(own, rows.size(), 1, "own");
        return column_of(rows, [&](auto& round, std::size_t at) { return round.collect(given.data()[at], part); });
    };
    const auto part = py::arg("part") = 0;
    rows_class.def("send", send_rows, py::arg("values"), py::arg("compressor") = nullptr)
        .def("send_scalar", rows_method<const py::object&>(send_scalar))
        .def("sent", rows_method<std::size_t>(sent), part)
        .def("set_exchanges", rows_method<std::int64_t>(set_exchanges))
        .def("mix", sum_rows<true>, py::arg("own"), part)
        .def("disagreement", disagreement_of_rows, py::arg("own"), part)
        .def("collect", sum_rows<false>, py::arg("own"), part)
        .def("aggregate", aggregate_rows, py::arg("aggregator"), py::arg("own"), part)
        .def("collect_scalar", rows_method<const py::object&, std::size_t>(collect_scalar), py::arg("own"), part);
}

py::object log_rows(RowsHandle& handle, const std::string& name, const py::object& values) {
    return with_rows(handle, [&](auto rows) {
        const GivenRows<double> given(values, rows.size(), 1, "what is logged");
        return write_rows(rows, [&](auto& round, std::size_t at) { round.log(name, given.data()[at]); });
    });
}

py::object publish_rows(RowsHandle& handle, const py::object& models) {
    return with_rows(handle, [&]<class Real>(Rows<Real> rows) {
        GivenRows<Real> given(models, rows.size(), handle.dimension, "what is published");
        return write_rows(rows, [&](Round<Real>& round, std::size_t at) { round.publish(given[at]); });
    });
}

}  // namespace

void bind_rows(py::module_& module) {
    py::class_<RowsHandle> rows_class(module, "Rows");
    bind_row_messages(rows_class);
    const auto shared_random = [](auto& round, std::uint32_t tag) { return round.shared_random(tag); };
    const auto random = [](auto rows) {
        py::list streams;
        for (const auto& row : rows) streams.append(row.round->random());
        return streams;
    };
    rows_class.def_property_readonly("t", shared_method([](auto& round) { return round.t; }))
        .def_property_readonly("exchange", shared_method([](auto& round) { return round.exchange; }))
        .def("at", shared_method<const Schedule&>([](auto& round, auto& schedule) { return round.at(schedule); }))
        .def("shared_random", shared_method<std::uint32_t>(shared_random), py::arg("tag") = 0)
        .def("random", rows_method(random))
        .def_property_readonly("seconds", column_method([](auto& round) { return round.now.seconds(); }))
        .def_property_readonly("own_weight", column_method([](auto& round) { return round.own_weight; }))
        .def("gradient", take_gradients<Batch::fresh>)
        .def("gradient_again", take_gradients<Batch::last>)
        .def("full_gradient", take_gradients<Batch::full>)
        .def("loss", losses_of_rows)
        .def("log", log_rows)
        .def("publish", publish_rows)
        .def("end_run",
             rows_method([](auto rows) { return write_rows(rows, [](auto& round, std::size_t) { round.end_run(); }); }))
        .def("privatize", privatize_rows, py::arg("values"), py::arg("part") = py::none());
}

}  // namespace hearsay
