#pragma once

#include <any>
#include <functional>
#include <optional>

#include "models/network/transport/transport.hpp"
#include "sim/run/metric.hpp"

namespace hearsay {

/// What a metric needs, as bits, so that a point costs only what its metrics need. A library adds its own bits.
namespace needs {
constexpr unsigned kOutcomes = 256;  ///< a pass over the event queue
constexpr unsigned kLogs = 512;      ///< a pass over the numbers that nodes have logged

constexpr bool has(unsigned all, unsigned need) { return (all & need) == need; }
}  // namespace needs

/// The run at one point of its curves. What no metric of the point needs is left empty.
struct Moment {
    double rounds = 0;
    Time time{};
    std::optional<std::uint32_t> round{};  ///< set if the point is of a round that all nodes have ended
    Traffic traffic{};
    MessageOutcomes outcomes{};
    double late = 0;
    double staleness = 0;
    double joules = 0;
    Numbers logs{};     ///< by slot of the NodeLogs
    std::any states{};  ///< from the run's StateObserver
};

/// How a metric is measured.
struct Measure {
    enum class When : std::uint8_t { always, by_default, on_request, at_the_end };

    std::function<Value(Moment&)> value;
    unsigned needs = 0;
    When when = When::always;
    const char* feature = nullptr;  ///< only runs with this feature, such as "power", have the metric
    bool is_slow = false;           ///< a round that is only tested against a target gets it when it meets the target
    bool consumes_states = false;   ///< it moves data out of the moment, so it is read last
};

/// The settings are the metric's entry in `record.metrics` if that gives parameters, and otherwise absent.
constexpr Kind<Measure(const Settings&)> kMeasure{"metric"};

inline void add_measured_metric(Registry& registry, const char* name, const char* description,
                                const MetricTraits& traits, const Measure& measure) {
    add_metric(registry, name, description, traits).with(kMeasure, [measure](const Settings&) { return measure; });
}

// A row has its metrics in the order of their registration, and starts with rounds and seconds.
void add_clock_metrics(Registry& registry);
void add_traffic_metrics(Registry& registry);

}  // namespace hearsay
