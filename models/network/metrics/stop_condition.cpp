#include "models/network/metrics/stop_condition.hpp"

#include "sim/run/metric.hpp"

namespace hearsay {

StopCondition::StopCondition(const Settings& stop) {
    if (stop["channel_uses"])
        stop["channel_uses"].fail(
            R"(applies to caching alone: on a wireless medium use "metric": "channel_uses" and "above")");
    if (stop["rounds"]) rounds = static_cast<std::uint32_t>(stop["rounds"].count());
    if (stop["time"]) time = stop["time"].time();
    if (stop["events"]) events = stop["events"].count();
    if (stop["metric"]) {
        metric = stop["metric"].text();
        const std::string side = stop.one_of({"below", "above"});
        (side == "below" ? below : above) = stop[side].number();
        is_budget = traits_of(stop.registry(), metric).is_cost;
        checks = stop["every"] ? read_interval(stop["every"]) : Interval{is_budget ? 1 : 10};
    } else if (stop["below"] || stop["above"] || stop["every"]) {
        stop["metric"].fail("missing: below, above and every need a metric");
    }
}

Parameter stop_parameter() {
    const Parameters keys{
        {"rounds", type::integer(1, 2e9), "Each node halts after this many updates", kOptional},
        {"time", type::positive_time(), "The simulated time at which the run ends", kOptional},
        {"events", type::integer(1, 1e12), "The number of events after which the run ends", kOptional},
        {"channel_uses", type::integer(1, 4e9),
         "The maximum number of channel uses in caching, which otherwise ends when all users have decoded", kOptional},
        {"metric", type::text(),
         "Ends the run when this metric is below or above a value. With epsilon and above, no node exceeds that budget",
         kOptional},
        {"below", type::number(), "Ends the run when `metric` is below this value", kOptional},
        {"above", type::number(), "Ends the run when `metric` is above this value", kOptional},
        {"every", type::either({type::integer(1), type::positive_time()}),
         "How often `metric` is tested. By default a cost such as bits is tested after every round, and any other "
         "metric every 10 rounds. A protocol without a model on n nodes is tested after every n/100 handler calls",
         kOptional}};
    return {"stop", type::object(keys), "When the run ends: at the first of these limits that is reached", "{}"};
}

}  // namespace hearsay
