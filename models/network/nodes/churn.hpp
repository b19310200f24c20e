#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "sim/core/state_visit.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

struct Absence {
    Time leaves = Time::never();
    Time returns = Time::never();

    void visit(StateVisit& state) { state.keep("leaves", leaves, "returns", returns); }
};

/// A node's absence number `count`, given when it returned from the one before.
using Absences = std::function<Absence(std::uint32_t node, std::uint32_t count, Time since)>;

constexpr Kind<Absences(const Settings&, std::size_t nodes, RunContext&)> kChurn{"churn"};

/// Which nodes are away when. It depends only on simulated time, so every algorithm sees the same absences.
class Churn {
public:
    /// A server, which is node `nodes`, never leaves.
    Churn(const Settings& settings, std::size_t nodes, RunContext& context);

    /// If the node is away at `at`: when it returns. `now` never decreases, and `at` is not before it.
    std::optional<Time> away_until(std::uint32_t node, Time now, Time at);
    /// The first time from `from` on at which the node is away.
    Time next_away(std::uint32_t node, Time now, Time from);
    /// Whether the node has come back, with its memory wiped, since this was last asked.
    bool has_forgotten(std::uint32_t node, Time now);
    [[nodiscard]] bool resets() const { return resets_; }
    [[nodiscard]] Time first_departure(std::uint32_t node) const { return absences_(node, 0, {}).leaves; }
    /// The absences that overlap this interval, sorted and disjoint.
    [[nodiscard]] std::vector<Absence> list(std::uint32_t node, Time from, Time until) const;
    void visit(StateVisit& state) { state.keep("cursors", cursors_); }

private:
    struct Cursor {
        Absence absence;
        std::uint32_t count = 0;
        std::uint32_t count_when_asked = 0;

        void visit(StateVisit& state) {
            state.keep("absence", absence, "count", count, "count_when_asked", count_when_asked);
        }
    };

    /// A cached position in a node's future absences, from which to search further.
    struct Milestone {
        Time latest_return;  ///< the latest return among earlier absences
        Cursor cursor;
    };

    Absence next_absence(std::uint32_t node, Time now, Time at);
    Absence look_ahead(std::uint32_t node, Time at);
    void advance(Cursor& cursor, std::uint32_t node, Time to) const;

    Absences absences_;
    bool resets_;
    std::vector<Cursor> cursors_;
    std::map<std::uint32_t, std::deque<Milestone>> milestones_;  ///< by node; only a cache
};

/// Each node's absences, by when they begin, from the table that `settings` names. Its rows are absences or sessions.
std::vector<std::vector<Absence>> read_churn_table(const Settings& settings, std::size_t nodes, RunContext& context);

}  // namespace hearsay
