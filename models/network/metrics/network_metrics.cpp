#include "models/network/metrics/measure.hpp"

namespace hearsay {
namespace {

using When = Measure::When;

constexpr MetricTraits kCount{.is_cost = true};
constexpr MetricTraits kBits{.unit = "bits", .is_cost = true};

void add_outcome_metrics(Registry& registry) {
    const auto add = [&](const char* name, const char* description, double MessageOutcomes::*count) {
        add_measured_metric(registry, name, description, {},
                            {[count](Moment& at) { return at.outcomes.*count; }, needs::kOutcomes, When::at_the_end});
    };
    add("delivered", "Messages that arrived. With erased, dropped and in_flight they add up to messages",
        &MessageOutcomes::delivered);
    add("erased", "Messages that the medium lost", &MessageOutcomes::erased);
    add("dropped", "Messages lost to a fault or an absent receiver", &MessageOutcomes::dropped);
    add("in_flight", "Messages still in transit", &MessageOutcomes::in_flight);
}

void add_direction_metrics(Registry& registry) {
    const auto up = [](Moment& at) { return static_cast<double>(at.traffic.uplink_bits); };
    const auto down = [](Moment& at) { return static_cast<double>(at.traffic.bits - at.traffic.uplink_bits); };
    add_measured_metric(registry, "uplink_bits", "With a server: the bits sent toward the root", kBits,
                        {up, 0, When::always, "root"});
    add_measured_metric(registry, "downlink_bits", "With a server: the bits sent away from the root", kBits,
                        {down, 0, When::always, "root"});
}

}  // namespace

void add_clock_metrics(Registry& registry) {
    add_measured_metric(
        registry, "rounds",
        "The number of updates. At a given time it is the slowest node's, or the mean among asynchronous nodes", kCount,
        {[](Moment& at) { return at.rounds; }});
    add_measured_metric(registry, "seconds", "Simulated time", kCount, {[](Moment& at) { return at.time.seconds(); }});
}

void add_traffic_metrics(Registry& registry) {
    add_measured_metric(registry, "messages", "Messages sent, counted on each link, whether lost or not", kCount,
                        {[](Moment& at) { return static_cast<double>(at.traffic.messages); }});
    add_measured_metric(registry, "bits", "The encoder's actual output plus header_bits, on each link", kBits,
                        {[](Moment& at) { return static_cast<double>(at.traffic.bits); }});
    add_measured_metric(registry, "broadcast_bits",
                        "The encoder's output without headers, counted once for each distinct message", kBits,
                        {[](Moment& at) { return static_cast<double>(at.traffic.broadcast_bits); }});
    add_measured_metric(registry, "nominal_bits", "The messages' lengths as the thesis counts them", kBits,
                        {[](Moment& at) { return at.traffic.nominal_bits.value(); }});
    add_measured_metric(registry, "quantization_variance", "The weighted variance of all quantization so far", {},
                        {[](Moment& at) { return at.traffic.quantization_variance.value(); }});
    add_measured_metric(
        registry, "channel_uses",
        "The slots used by all transmitters on a wireless medium. In caching, the uses until the last user decodes",
        kCount, {[](Moment& at) { return static_cast<double>(at.traffic.channel_uses); }, 0, When::always, "channel"});
    add_measured_metric(registry, "joules", "The energy that all nodes have used, with network.node.power", kCount,
                        {[](Moment& at) { return at.joules; }, 0, When::always, "power"});
    add_measured_metric(
        registry, "staleness",
        "In asynchronous methods, the mean number of updates between reading a model and using its gradient", {},
        {[](Moment& at) { return at.staleness; }, 0, When::always, "staleness"});
    add_measured_metric(registry, "late", "Messages that arrived after their exchange had closed", {},
                        {[](Moment& at) { return at.late; }, 0, When::at_the_end});
    add_direction_metrics(registry);
    add_outcome_metrics(registry);
}

}  // namespace hearsay
