#pragma once

#include <limits>
#include <map>
#include <string>

#include "models/network/metrics/interval.hpp"
#include "models/network/metrics/state_observer.hpp"

namespace hearsay {

/// When a run stops: the scenario's `stop`.
struct StopCondition {
    explicit StopCondition(const Settings& stop);

    /// Whether any limit is set.
    [[nodiscard]] bool is_given() const { return has_horizon() || limits_events() || !metric.empty(); }
    [[nodiscard]] bool limits_events() const { return events != ~std::uint64_t{0}; }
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

/// Decides when `stop.metric` is tested.
class StopChecker {
public:
    StopChecker(const StopCondition& stop, RoundDefinition rounds)
        : next_time(stop.checks.time_after({})), stop_(stop), rounds_(rounds) {}

    [[nodiscard]] bool counts_rounds() const { return stop_.checks.step > 0 && !stop_.checks.by_time; }
    /// A node has ended `round`, which makes `updates` among all nodes.
    void note_update(std::uint32_t round, std::uint64_t updates) {
        // The slowest node may be far behind those that spend a budget, or may have left for good.
        const bool checks_mean = stop_.is_budget || !rounds_.is_common;
        const auto mean_round = static_cast<std::uint32_t>(updates / rounds_.nodes);
        if (checks_mean && updates % rounds_.nodes == 0 && is_checked(mean_round)) is_due = mean_round < stop_.rounds;
        // Once the others have ended, the mean lags behind the slowest node's rounds.
        if (rounds_.is_common && is_checked(round) && ++nodes_by_round_[round] == rounds_.nodes) {
            nodes_by_round_.erase(round);
            is_due = round < stop_.rounds;
        }
    }

    void visit(StateVisit& state) { state.keep("next_time", next_time, "is_due", is_due, "nodes", nodes_by_round_); }

    Time next_time;       ///< of a test by time
    bool is_due = false;  ///< a test by rounds

private:
    [[nodiscard]] bool is_checked(std::uint32_t round) const { return stop_.checks.round_from(round) == round; }

    const StopCondition& stop_;
    RoundDefinition rounds_;
    std::map<std::uint32_t, std::size_t> nodes_by_round_;  ///< that have ended a round that is checked
};

Parameter stop_parameter();

}  // namespace hearsay
