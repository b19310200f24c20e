#pragma once

#include <functional>
#include <variant>

#include "models/learning/api/setup.hpp"
#include "models/learning/problems/problem.hpp"
#include "models/network/transport/transport.hpp"
#include "sim/run/metric.hpp"

namespace hearsay {

/// What measuring a metric takes, as bits. A point costs only what its metrics need.
namespace needs {

constexpr unsigned kModels = 1;  ///< a pass over the nodes' models
constexpr unsigned kLoss = kModels | 2U;
constexpr unsigned kGradient = kModels | 4U;
constexpr unsigned kAccuracy = kModels | 8U;
constexpr unsigned kTestLoss = kModels | 16U;
constexpr unsigned kOptimum = kModels | 32U;
constexpr unsigned kEachNodesAccuracy = kModels | 64U;
constexpr unsigned kEachModel = kModels | 128U;
constexpr unsigned kOutcomes = 256;  ///< a pass over the queue
constexpr unsigned kReleases = 512;

constexpr bool has(unsigned all, unsigned need) { return (all & need) == need; }

}  // namespace needs

/// Weighted running sums over the nodes' models (West, 1979), so that no copy of them is kept.
struct RunningMoments {
    Vector<double> mean;
    double weight = 0;
    double spread = 0;
    double error = 0;
    double mean_accuracy = 0;
    double worst_accuracy = 1;
    std::size_t nodes = 0;
    bool is_finite = true;
    Matrix states;
    Vector<double> buffers;  ///< their mean, which the recorder visits if the model has any

    void visit(StateVisit& state) {
        state.keep("mean", mean, "weight", weight, "spread", spread, "error", error, "mean_accuracy", mean_accuracy,
                   "worst_accuracy", worst_accuracy, "nodes", nodes, "is_finite", is_finite, "states", states);
    }
};

/// All that one point's metrics are read from. What none of them needs is left empty.
struct Moment {
    double rounds = 0;
    Time time{};
    RunningMoments moments{};
    Evaluation at_mean{};
    double least_loss = NAN;
    Traffic traffic{};
    MessageOutcomes outcomes{};
    double late = 0;
    double staleness = 0;
    double epsilon = NAN;
    double joules = 0;
    std::variant<const Problem<float>*, const Problem<double>*> problem{};
};

/// What decides whether a run has a metric.
struct Offer {
    const Setup& setup;
    bool has_gradient;
    bool classifies;
    bool has_test_data;
    bool is_convex;
    bool has_buffers;
    bool has_power;
    bool has_channel;
};

/// How a learning run measures a metric.
struct Measure {
    enum class When : std::uint8_t { always, by_default, on_request, at_the_end };

    std::function<Value(Moment&)> value;
    unsigned needs = 0;
    When when = When::always;
    std::function<bool(const Offer&)> is_offered = [](const Offer&) { return true; };
};

/// The settings are the metric's entry in `record.metrics` if that gives parameters, and otherwise absent.
constexpr Kind<Measure(const Settings&)> kMeasure{"metric"};

/// Registers a metric of learning runs.
void add_measured_metric(Registry& registry, const char* name, const char* description, const MetricTraits& traits,
                         const Measure& measure);
void add_learning_metrics(Registry& registry);

}  // namespace hearsay
