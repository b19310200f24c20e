#include "models/learning/metrics/learning_metrics.hpp"

namespace hearsay {
namespace {

using When = Measure::When;
using Better = MetricTraits::Better;

constexpr MetricTraits kCount{.is_cost = true};
constexpr MetricTraits kBits{.unit = "bits", .is_cost = true};
constexpr MetricTraits kLower{.better = Better::lower};
constexpr MetricTraits kAccuracy{.better = Better::higher, .is_share = true};
constexpr MetricTraits kList{.is_list = true};

void add_model_metrics(Registry& registry) {
    const auto classifies = std::mem_fn(&Offer::classifies);
    const auto is_convex = std::mem_fn(&Offer::is_convex);
    add_measured_metric(registry, "loss", "f at the mean model x̄ = Σ rᵢxᵢ, or at the server's", kLower,
                        {[](Moment& at) { return at.at_mean.loss; }, needs::kLoss, When::by_default});
    add_measured_metric(
        registry, "accuracy", "Of x̄, from 0 to 1: on all the test data, or else on all the training data", kAccuracy,
        {[](Moment& at) { return at.at_mean.accuracy; }, needs::kAccuracy, When::by_default, classifies});
    add_measured_metric(registry, "gradient_norm", "‖∇f(x̄)‖", kLower,
                        {[](Moment& at) { return at.at_mean.gradient_norm; }, needs::kGradient, When::by_default,
                         std::mem_fn(&Offer::has_gradient)});
    add_measured_metric(registry, "test_loss", "Of x̄ on the test data", kLower,
                        {[](Moment& at) { return at.at_mean.test_loss; }, needs::kTestLoss, When::on_request,
                         std::mem_fn(&Offer::has_test_data)});
    add_measured_metric(registry, "variance", "Σ rᵢ‖xᵢ − x̄‖²", kLower,
                        {[](Moment& at) { return at.moments.spread; }, needs::kModels});
    add_measured_metric(registry, "gap", "f(x̄) − f*", kLower,
                        {[](Moment& at) { return at.at_mean.loss - at.least_loss; }, needs::kLoss | needs::kOptimum,
                         When::on_request, is_convex});
    add_measured_metric(registry, "error", "Σ rᵢ‖xᵢ − x*‖²", kLower,
                        {[](Moment& at) { return at.moments.error; }, needs::kOptimum, When::on_request, is_convex});
    add_measured_metric(registry, "squared_norm", "Σ rᵢ‖xᵢ‖²", {},
                        {[](Moment& at) { return squared_norm(at.moments.mean) + at.moments.spread; }, needs::kModels,
                         When::on_request});
    add_measured_metric(
        registry, "mean_node_accuracy", "The mean accuracy of the nodes' own models", kAccuracy,
        {[](Moment& at) { return at.moments.mean_accuracy; }, needs::kEachNodesAccuracy, When::on_request, classifies});
    add_measured_metric(registry, "worst_node_accuracy", "The least of those", kAccuracy,
                        {[](Moment& at) { return at.moments.worst_accuracy; }, needs::kEachNodesAccuracy,
                         When::on_request, classifies});
}

void add_traffic_metrics(Registry& registry) {
    add_measured_metric(registry, "messages", "Counted on each link, lost or not", kCount,
                        {[](Moment& at) { return static_cast<double>(at.traffic.messages); }});
    add_measured_metric(registry, "bits", "The encoder's real output plus header_bits, on each link", kBits,
                        {[](Moment& at) { return static_cast<double>(at.traffic.bits); }});
    add_measured_metric(registry, "broadcast_bits", "The same without headers, once for each different message", kBits,
                        {[](Moment& at) { return static_cast<double>(at.traffic.broadcast_bits); }});
    add_measured_metric(registry, "nominal_bits", "The count that the thesis uses", kBits,
                        {[](Moment& at) { return at.traffic.nominal_bits.value(); }});
    add_measured_metric(registry, "quantization_variance", "The weighted variance of all quantizing so far", {},
                        {[](Moment& at) { return at.traffic.quantization_variance.value(); }});
    add_measured_metric(registry, "channel_uses",
                        "On a wireless medium, the slots of each transmitter. In caching, until the last user decodes",
                        kCount,
                        {[](Moment& at) { return static_cast<double>(at.traffic.channel_uses); }, 0, When::always,
                         std::mem_fn(&Offer::has_channel)});
    add_measured_metric(registry, "joules", "The energy of all nodes up to that moment, with network.node.power",
                        kCount,
                        {[](Moment& at) { return at.joules; }, 0, When::always, std::mem_fn(&Offer::has_power)});
}

void add_fate_metrics(Registry& registry) {
    add_measured_metric(registry, "staleness",
                        "Without rounds: the mean number of updates between reading a model and using its gradient", {},
                        {[](Moment& at) { return at.staleness; }, 0, When::always,
                         [](const Offer& run) { return run.setup.is_asynchronous; }});
    add_measured_metric(registry, "late", "Messages that came after their exchange had closed", {},
                        {[](Moment& at) { return at.late; }, 0, When::at_the_end});
    const auto add_fate = [&](const char* name, const char* description, double MessageOutcomes::*count) {
        add_measured_metric(registry, name, description, {},
                            {[count](Moment& at) { return at.outcomes.*count; }, needs::kOutcomes, When::at_the_end});
    };
    add_fate("delivered", "Messages that arrived. With the next three they add up to messages",
             &MessageOutcomes::delivered);
    add_fate("erased", "Messages that the medium lost", &MessageOutcomes::erased);
    add_fate("dropped", "Messages lost to a fault or an absent receiver", &MessageOutcomes::dropped);
    add_fate("in_flight", "Messages still on their way", &MessageOutcomes::in_flight);
}

}  // namespace

void add_measured_metric(Registry& registry, const char* name, const char* description, const MetricTraits& traits,
                         const Measure& measure) {
    add_metric(registry, name, description, traits).with(kMeasure, [measure](const Settings&) { return measure; });
}

// A row has its metrics in this order.
void add_learning_metrics(Registry& registry) {
    constexpr MetricTraits kEpsilon{.is_cost = true, .is_guarantee = true};
    add_measured_metric(registry, "rounds",
                        "Updates. At a given time: the slowest node's, or the mean among asynchronous nodes", kCount,
                        {[](Moment& at) { return at.rounds; }});
    add_measured_metric(registry, "seconds", "Simulated time", kCount, {[](Moment& at) { return at.time.seconds(); }});
    add_model_metrics(registry);
    add_measured_metric(registry, "epsilon",
                        "With algorithm.privacy: spent by the node that has released most, at delta", kEpsilon,
                        {[](Moment& at) { return at.epsilon; }, needs::kReleases, When::always,
                         [](const Offer& run) { return run.setup.is_private || run.setup.privacy; }});
    add_metric(registry, "pure_epsilon", "Under analysis: the epsilon at delta = 0", kEpsilon);
    add_traffic_metrics(registry);
    add_fate_metrics(registry);
    add_measured_metric(registry, "model", "x̄, with record.states", kList,
                        {[](Moment& at) { return Numbers(at.moments.mean.begin(), at.moments.mean.end()); },
                         needs::kModels, When::on_request});
    add_measured_metric(registry, "states", "Each xᵢ, with record.states", kList,
                        {[](Moment& at) { return std::move(at.moments.states); }, needs::kEachModel, When::on_request});
    add_measured_metric(registry, "buffers", "Those with which x̄ is measured, with record.states", kList,
                        {[](Moment& at) { return Numbers(at.moments.buffers.begin(), at.moments.buffers.end()); },
                         needs::kModels, When::on_request, std::mem_fn(&Offer::has_buffers)});
}

}  // namespace hearsay
