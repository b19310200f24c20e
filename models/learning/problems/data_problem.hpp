#pragma once

#include "models/data/partition.hpp"
#include "models/learning/problems/preparation.hpp"

namespace hearsay {

/// `outputs` is the number of classes, or 1.
template <class Real>
using MakePredictor = std::function<std::unique_ptr<Predictor<Real>>(const Data<Real>& data, std::size_t outputs)>;

/// scale · Σ x²/(1 + x²), added to every f_i.
struct Regularizer {
    template <class Real>
    [[nodiscard]] double value(std::span<const Real> x) const {
        double sum = 0;
        for (const double entry : x.first(scale > 0 ? x.size() : 0)) sum += entry * entry / (1 + entry * entry);
        return scale * sum;
    }

    template <class Real>
    void add_gradient(std::span<const Real> x, Real* g) const {
        if (scale == 0) return;
        const auto twice = static_cast<Real>(2 * scale);
        for (std::size_t k = 0; k < x.size(); ++k) {
            const Real below = 1 + x[k] * x[k];
            g[k] += twice * x[k] / (below * below);
        }
    }

    [[nodiscard]] double smoothness() const { return 2 * scale; }

    double scale = 0;
};

constexpr Kind<Regularizer(const Settings&)> kRegularizer{"regularizer"};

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
