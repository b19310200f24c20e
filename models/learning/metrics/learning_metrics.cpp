#include "models/learning/metrics/learning_metrics.hpp"

namespace hearsay {
namespace {

using When = Measure::When;
using Better = MetricTraits::Better;

/// A number that is read from the models. It is NaN if one of them is not finite.
Measure from_models(double (*read)(const ModelPoint&), unsigned needs, When when, const char* feature = nullptr) {
    const auto value = [read](Moment& moment) {
        const ModelPoint& point = ModelPoint::of(moment);
        return point.moments.is_finite ? read(point) : NAN;
    };
    return {value, needs, when, feature};
}

}  // namespace

void add_learning_metrics(Registry& registry) {
    constexpr MetricTraits kLower{.better = Better::lower};
    constexpr MetricTraits kAccuracy{.better = Better::higher, .is_share = true};
    const auto add = std::bind_front(add_measured_metric, std::ref(registry));
    using At = const ModelPoint&;

    add("loss", "The objective f at the mean model x̄ = Σ rᵢxᵢ, or at the server's model", kLower,
        from_models([](At at) { return at.at_mean.loss; }, needs::kLoss, When::by_default, "model"));
    add("accuracy", "The accuracy of x̄, from 0 to 1, on all the test data or else on all the training data", kAccuracy,
        from_models([](At at) { return at.at_mean.accuracy; }, needs::kAccuracy, When::by_default, "classes"));
    add("perplexity",
        "With a label for each position: the exponential of the mean cross-entropy of x̄, on the same rows as "
        "`accuracy`",
        kLower,
        from_models([](At at) { return at.at_mean.perplexity; }, needs::kAccuracy, When::by_default, "positions"));
    add("gradient_norm", "‖∇f(x̄)‖", kLower,
        from_models([](At at) { return at.at_mean.gradient_norm; }, needs::kGradient, When::by_default, "gradient"));
    add("test_loss", "The loss of x̄ on the test data", kLower,
        from_models([](At at) { return at.at_mean.test_loss; }, needs::kTestLoss, When::on_request, "test data"));
    add("variance", "Σ rᵢ‖xᵢ − x̄‖²", kLower,
        from_models([](At at) { return at.moments.spread; }, needs::kModels, When::always, "model"));
    add("gap", "f(x̄) − f*", kLower,
        from_models([](At at) { return at.at_mean.loss - at.minimum_loss; }, needs::kLoss | needs::kOptimum,
                    When::on_request, "convex"));
    add("error", "Σ rᵢ‖xᵢ − x*‖²", kLower,
        from_models([](At at) { return at.moments.error; }, needs::kOptimum, When::on_request, "convex"));
    add("squared_norm", "Σ rᵢ‖xᵢ‖²", MetricTraits{},
        from_models([](At at) { return squared_norm(at.moments.mean) + at.moments.spread; }, needs::kModels,
                    When::on_request, "model"));
    add("mean_node_accuracy", "The mean accuracy of the nodes' own models, each on the same rows as `accuracy`",
        kAccuracy,
        from_models([](At at) { return at.moments.mean_accuracy; }, needs::kEachNodesAccuracy, When::on_request,
                    "node accuracy"));
    add("worst_node_accuracy", "The minimum accuracy of the nodes' own models", kAccuracy,
        from_models([](At at) { return at.moments.worst_accuracy; }, needs::kEachNodesAccuracy, When::on_request,
                    "node accuracy"));
    add("local_loss", "Σ rᵢ fᵢ(xᵢ), where xᵢ is node i's own model, or else the server's", kLower,
        from_models([](At at) { return at.moments.local_loss; }, needs::kLocalLoss, When::on_request, "model"));
    add("local_accuracy", "With problem.holdout: the share-weighted mean of each node's accuracy on its own test rows",
        kAccuracy,
        from_models([](At at) { return std::min(at.moments.local_accuracy, 1.0); }, needs::kLocalAccuracy,
                    When::by_default, "holdout"));
    add("worst_local_accuracy", "With problem.holdout: the minimum of each node's accuracy on its own test rows",
        kAccuracy,
        from_models([](At at) { return at.moments.worst_local_accuracy; }, needs::kLocalAccuracy, When::by_default,
                    "holdout"));

    const auto simulated_dimension = [](Moment& at) { return ModelPoint::of(at).simulated_dimension; };
    add_measured_metric(
        registry, "simulated_dimension",
        "With problem.simulated_dimension: the model size on which the run's bits, seconds and joules are based",
        MetricTraits{}, {.value = simulated_dimension, .when = When::always, .feature = "simulated size"});
    constexpr MetricTraits kEpsilon{.is_cost = true, .is_guarantee = true};
    const auto epsilon = [](Moment& at) { return ModelPoint::of(at).epsilon(at.round); };
    add_measured_metric(registry, "epsilon",
                        "With algorithm.privacy: the maximum privacy loss of any node, at the given delta", kEpsilon,
                        {.value = epsilon, .feature = "privacy", .is_slow = true});
    add_metric(registry, "pure_epsilon", "Under analysis: the epsilon at delta = 0", kEpsilon);
}

void add_state_metrics(Registry& registry) {
    constexpr MetricTraits kList{.is_list = true};
    const auto list_of = [](Vector<double> RunningMoments::*member) {
        return [member](Moment& at) {
            const Vector<double>& values = ModelPoint::of(at).moments.*member;
            return Numbers(values.begin(), values.end());
        };
    };
    const auto take_states = [](Moment& at) { return std::move(ModelPoint::of(at).moments.states); };
    add_measured_metric(registry, "model", "The mean model x̄, with record.states", kList,
                        {list_of(&RunningMoments::mean), needs::kModels, When::on_request, "model"});
    add_measured_metric(registry, "states", "Each node's model xᵢ, with record.states", kList,
                        {take_states, needs::kEachModel, When::on_request, "model", false, true});
    add_measured_metric(registry, "buffers", "The buffers with which x̄ is measured, with record.states", kList,
                        {list_of(&RunningMoments::buffers), needs::kModels, When::on_request, "buffers"});
}

}  // namespace hearsay
