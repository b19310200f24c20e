#pragma once

#include <fmt/format.h>
#include "models/data/partition.hpp"
#include "models/learning/problems/preparation.hpp"

namespace hearsay {

/// `outputs` is the number of classes, or 1.
template <class Real>
using MakePredictor = std::function<std::unique_ptr<Predictor<Real>>(const Data<Real>& data, std::size_t outputs)>;

template <class Real>
void require_one_label(const Settings& problem, const Data<Real>& data) {
    if (data.train->label_table.empty()) return;
    problem["data"].fail(
        fmt::format("has {} labels in each row, and {} takes one: give one label for each row, or a model in Python",
                    data.train->layout.label.size(), problem.type()));
}

template <class Real>
MakePredictor<Real> linear_predictor(const Settings& settings, Loss loss) {
    return [=](const Data<Real>& data, std::size_t outputs) {
        require_one_label(settings, data);
        return make_linear(settings, data, loss, outputs);
    };
}

/// The data, its partition, the batches and l2, which all problems with data share.
Parameters data_problem_parameters();

/// f_i is a predictor's mean loss on node i's rows.
template <class Real>
ProblemPtr<Real> make_data_problem(const Settings& settings, Loss loss, std::size_t nodes, RunContext& context,
                                   const MakePredictor<Real>& make_predictor);

/// The internals of a data problem, for code that reads its rows directly.
template <class Real>
struct DataView {
    const Settings& settings;
    const Data<Real>& data;
    const Targets<Real>& targets;
    const Shards& shards;
    const Predictor<Real>& predictor;
};

/// Empty if the problem has no data.
template <class Real>
std::optional<DataView<Real>> view_data(const Problem<Real>& problem);

}  // namespace hearsay
