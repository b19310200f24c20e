#pragma once

#include <functional>
#include <variant>

#include "models/learning/problems/problem.hpp"
#include "models/network/metrics/measure.hpp"

namespace hearsay {

// The bits 256 and 512 are in measure.hpp.
namespace needs {

constexpr unsigned kModels = 1;  ///< a pass over the nodes' models
constexpr unsigned kLoss = kModels | 2U;
constexpr unsigned kGradient = kModels | 4U;
constexpr unsigned kAccuracy = kModels | 8U;
constexpr unsigned kTestLoss = kModels | 16U;
constexpr unsigned kOptimum = kModels | 32U;
constexpr unsigned kEachNodesAccuracy = kModels | 64U;
constexpr unsigned kEachModel = kModels | 128U;
constexpr unsigned kLocalLoss = kModels | 1024U;
constexpr unsigned kLocalAccuracy = kModels | 2048U;

}  // namespace needs

/// Weighted running sums over the nodes' models (West, 1979), so that no copy of them is kept.
struct RunningMoments {
    Vector<double> mean;
    double weight = 0;
    double spread = 0;
    double error = 0;
    double mean_accuracy = 0;
    double worst_accuracy = 1;
    double local_loss = 0;
    double local_accuracy = 0;
    double worst_local_accuracy = 1;
    bool is_finite = true;
    Matrix states;
    Vector<double> buffers;  ///< their mean

    void visit(StateVisit& state) {
        state.keep("mean", mean, "weight", weight, "spread", spread, "error", error, "mean_accuracy", mean_accuracy,
                   "worst_accuracy", worst_accuracy, "is_finite", is_finite, "states", states, "buffers", buffers);
        state.keep("local_loss", local_loss, "local_accuracy", local_accuracy, "worst_local_accuracy",
                   worst_local_accuracy);
    }
};

/// What a learning run puts into Moment::states.
struct ModelPoint {
    static ModelPoint& of(Moment& moment) { return std::any_cast<ModelPoint&>(moment.states); }

    RunningMoments moments{};
    Evaluation at_mean{};
    double minimum_loss = NAN;
    double simulated_dimension = NAN;
    std::variant<const Problem<float>*, const Problem<double>*> problem{};
    /// Spent in the rounds up to this one, or else so far. It takes milliseconds.
    std::function<double(std::optional<std::uint32_t> round)> epsilon{};
};

// A row has its metrics in the order of their registration, and these lists come last.
void add_state_metrics(Registry& registry);
void add_learning_metrics(Registry& registry);

}  // namespace hearsay
