#pragma once

#include <set>

#include "sim/core/state_visit.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

constexpr std::uint32_t kNoRound = 0xffffffffU;

/// Moments at which something is measured: rounds or times, evenly spaced or about 20 to a decade.
struct Interval {
    std::int64_t step = 0;  ///< 0 is never
    bool by_time = false;
    bool logarithmic = false;

    /// The first moment from `value` on.
    [[nodiscard]] std::int64_t from(std::int64_t value) const;
    [[nodiscard]] std::uint32_t round_from(std::uint32_t round) const;
    [[nodiscard]] Time time_after(Time time) const;
    friend bool operator==(const Interval&, const Interval&) = default;

    void visit(StateVisit& state) { state.keep("step", step, "by_time", by_time, "logarithmic", logarithmic); }
};

/// When a learning run is measured, and when it stops: the scenario's `record` and `stop`.
struct Agenda {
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

    explicit Agenda(const RunContext& context);

    /// Unless `record` says how often to measure: spaces at most this many points evenly over the run.
    void spread_records(double affordable_points, bool prefers_time);
    /// Narrows the spacing, if it gives fewer points.
    void record_at_least(std::size_t points);
    /// Takes over from the spacing of a saved run, in which no node is past this round.
    void follow_on(const Spacing& saved, std::uint32_t round);
    /// Removes the points that only the earlier spacing has.
    void thin_earlier_points(CurveTable& points) const;
    [[nodiscard]] double expected_points() const;
    /// The first round from this one on for which the states are gathered.
    [[nodiscard]] std::uint32_t gathered_from(std::uint32_t round) const;
    [[nodiscard]] bool is_reached(const NamedValues& row) const;

    std::uint32_t rounds = kNoRound;
    Time time = Time::never();
    std::uint64_t events = ~std::uint64_t{0};
    std::string metric;
    double below = -std::numeric_limits<double>::infinity();
    double above = std::numeric_limits<double>::infinity();
    bool stops_on_cost = false;  ///< `metric` is a budget, and no target
    Interval checks;
    Spacing spacing;
    bool has_default_records = false;
    bool thins_records = false;  ///< they are fewer than usual, since they are dear
    std::set<std::uint32_t> wanted_rounds;
    std::uint32_t watched_until = 0;  ///< every round up to this one is tested against the plots' targets
};

Parameter stop_parameter();
Parameter record_parameter();

}  // namespace hearsay
