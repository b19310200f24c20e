#pragma once

#include <set>

#include "models/network/metrics/stop_condition.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

/// When a run's curves get a point: the scenario's `record`.
class RecordingSchedule {
public:
    /// Of the recorded points. A run that goes on to a later stop may get a wider one than it began with.
    struct Spacing {
        [[nodiscard]] std::uint32_t round_from(std::uint32_t round) const {
            return (round <= earlier_until ? earlier : records).round_from(round);
        }

        Interval records;
        Interval earlier{};
        std::uint32_t earlier_until = 0;
        bool is_uneven = false;  ///< the earlier points cannot be thinned to the present spacing

        void visit(StateVisit& state) {
            state.keep("records", records, "earlier", earlier, "earlier_until", earlier_until, "is_uneven", is_uneven);
        }
    };

    RecordingSchedule(const RunContext& context, const StopCondition& stop);

    /// Unless `record` says how often to measure: spaces at most this many points evenly over the run.
    void spread_records(double affordable_points, bool prefers_time);
    /// Unless `record` says how often to measure: for a run that ends by itself, and counts no rounds.
    void record_by_time();
    /// Narrows the spacing, if it gives fewer points.
    void record_at_least(std::size_t points);
    /// Takes over from the spacing of a saved run, in which no node is past this round.
    void follow_on(const Spacing& saved, std::uint32_t round);
    /// Removes the points that only the earlier spacing has.
    void thin_earlier_points(CurveTable& points) const;
    [[nodiscard]] double expected_points() const;
    /// The first round from this one on for which the states are gathered.
    [[nodiscard]] std::uint32_t gathered_from(std::uint32_t round) const;

    Spacing spacing;
    bool has_default_records = false;
    bool thins_records = false;  ///< they are fewer than usual, because evaluation is expensive
    std::set<std::uint32_t> wanted_rounds;
    std::uint32_t watched_until = 0;  ///< every round up to this one is tested against the plots' targets

private:
    const StopCondition& stop_;
    bool is_given_;  ///< the scenario sets `record.every`
};

Parameter record_parameter();

}  // namespace hearsay
