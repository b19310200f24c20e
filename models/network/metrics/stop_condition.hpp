#pragma once

#include <limits>
#include <string>

#include "models/network/metrics/interval.hpp"

namespace hearsay {

/// When a run stops: the scenario's `stop`.
struct StopCondition {
    explicit StopCondition(const Settings& stop);

    /// Whether any limit is set.
    [[nodiscard]] bool is_given() const { return has_horizon() || events != ~std::uint64_t{0} || !metric.empty(); }
    /// Whether it limits the rounds or the time.
    [[nodiscard]] bool has_horizon() const { return rounds != kNoRound || time != Time::never(); }
    [[nodiscard]] bool is_met(const NamedValues& row) const {
        return row.number(metric) < below || row.number(metric) > above;
    }

    std::uint32_t rounds = kNoRound;
    Time time = Time::never();
    std::uint64_t events = ~std::uint64_t{0};
    std::string metric;
    double below = -std::numeric_limits<double>::infinity();
    double above = std::numeric_limits<double>::infinity();
    bool is_budget = false;  ///< `metric` is a cost, and not a target
    Interval checks;         ///< of `metric`
};

Parameter stop_parameter();

}  // namespace hearsay
