#include "tools/replay/critical_path.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <unordered_map>
#include <unordered_set>
#include "models/network/media/media.hpp"
#include "sim/base/interruption.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

/// The events that mark a run's progress.
struct Milestones {
    std::vector<EventRecord> halts;
    std::map<NodeId, EventRecord> last_round_starts;
};

Milestones find_milestones(TraceFile& trace) {
    Milestones found;
    trace.scan({.kinds = {events::kActivation, events::kHalt}}, [&](const EventRecord& event) {
        if (event.kind == events::kHalt) found.halts.push_back(event);
        if (event.kind == events::kActivation && event.detail == 0) found.last_round_starts[event.node] = event;
    });
    return found;
}

/// The latest of the events.
std::vector<EventRecord> latest_of(std::vector<EventRecord> events) {
    const Time latest = std::ranges::max(events, {}, &EventRecord::time).time;
    std::erase_if(events, [&](const EventRecord& event) { return event.time < latest; });
    return events;
}

/// The events that ended the last round that all nodes have completed. None if there is no such round.
std::vector<EventRecord> ends_of_last_common_round(const Milestones& milestones, CriticalPath& path) {
    std::vector<EventRecord> starts;
    starts.reserve(milestones.last_round_starts.size());
    for (const auto& [node, start] : milestones.last_round_starts) starts.push_back(start);
    if (starts.empty()) return {};
    const auto [slowest, fastest] = std::ranges::minmax(starts, {}, &EventRecord::round);
    if (slowest.round == 1 && fastest.round > 1) path.node_without_rounds = index(slowest.node);
    if (slowest.round == 1) return {};
    std::erase_if(starts, [round = slowest.round](const EventRecord& start) { return start.round > round; });
    return latest_of(std::move(starts));
}

/// Empty if the trace is cut off, or is from an earlier release.
std::optional<Time> length_of_run(TraceFile& trace) {
    const Json seconds = trace.ending().is_null() ? Json() : trace.ending().value("seconds", Json());
    if (!seconds.is_number()) return std::nullopt;
    // A double loses nanoseconds after 104 days.
    const Time last = trace.event(trace.reader().events()).time;
    return last.seconds() == seconds.get<double>() ? last : Time::from_seconds(seconds.get<double>());
}

bool has_reached_stop_time(const TraceFile& trace, Time end) {
    const Json limit = trace.header()["scenario"].value(Json::json_pointer("/stop/time"), Json());
    return limit.is_string() && parse_time(limit.get<std::string>()) <= end;
}

/// Sets the path's end, and returns the events there. What happens after the run's result is known delays nothing.
std::vector<EventRecord> find_last_steps(TraceFile& trace, CriticalPath& path) {
    const Milestones milestones = find_milestones(trace);
    std::uint64_t last = trace.reader().events();
    const EventRecord presumed_end = milestones.halts.empty() ? trace.event(last) : milestones.halts.back();
    path.end_of_run = length_of_run(trace).value_or(presumed_end.time);
    while (last > 1 && trace.event(last).time > path.end_of_run) --last;

    std::vector<EventRecord> steps;
    if (!milestones.halts.empty() && milestones.halts.back().time == path.end_of_run) {
        steps = latest_of(milestones.halts);
    } else if (trace.event(last).time < path.end_of_run || has_reached_stop_time(trace, path.end_of_run)) {
        path.is_stopped_by_time = true;
        steps = ends_of_last_common_round(milestones, path);
    }
    if (steps.empty()) steps = {trace.event(last)};
    path.length = steps[0].time;
    return steps;
}

/// Divides each moment among the critical steps that are in progress then. Steps are added from the last to the first.
class TimeSharing {
public:
    TimeSharing(DropCauses& drop_causes, CriticalPath& path)
        : drop_causes_(drop_causes), path_(path), now_(path.length) {}

    void add(const EventRecord& event, Time start) {
        go_back_to(event.time);
        in_progress_.push({start, event, shared_, shared_in_ties_});
    }

    void go_back_to(Time time) {
        for (; !in_progress_.empty() && in_progress_.top().start >= time; in_progress_.pop()) {
            const Step& step = in_progress_.top();
            move_clock(step.start);
            charge(step, shared_ - step.shared, path_.uses);
            charge(step, shared_in_ties_ - step.shared_in_ties, path_.tied_uses);
        }
        move_clock(time);
    }

private:
    struct Step {
        friend bool operator<(const Step& a, const Step& b) { return a.start < b.start; }

        Time start;
        EventRecord event;
        long double shared;  ///< the totals below, at the event
        long double shared_in_ties;
    };

    void move_clock(Time time) {
        const Time span = std::exchange(now_, time) - time;
        if (in_progress_.empty()) return;
        const long double share = static_cast<long double>(span.ns) / static_cast<long double>(in_progress_.size());
        shared_ += share;
        if (in_progress_.size() == 1) return;
        shared_in_ties_ += share;
        path_.tied = path_.tied + span;
    }

    void charge(const Step& step, long double nanoseconds, TimeUses& uses) {
        const EventRecord& event = step.event;
        const Time share{std::llround(nanoseconds)};
        if (share == Time{}) return;
        const bool is_message = events::is_arrival(event.kind) || event.kind == events::kDownlink;
        if (is_message || event.kind == events::kFlowEnd) {
            const Link ends =
                is_message ? Link{index(event.peer), index(event.node)} : Link{index(event.node), index(event.peer)};
            uses.by_node[ends.first].sending = uses.by_node[ends.first].sending + share;
            uses.by_link[ends].busy = uses.by_link[ends].busy + share;
            return;
        }
        TimeUse& node = uses.by_node[index(event.node)];
        const auto away_ns =
            static_cast<long double>(drop_causes_.time_away(index(event.node), step.start, event.time).ns);
        const Time away{std::llround(nanoseconds * away_ns / static_cast<long double>((event.time - step.start).ns))};
        Time& rest = event.kind == events::kCompute      ? node.computing
                     : event.kind == events::kChannelUse ? node.sending
                                                         : node.waiting;
        node.away = node.away + away;
        rest = rest + (share - away);
    }

    DropCauses& drop_causes_;
    CriticalPath& path_;
    Time now_;
    long double shared_ = 0;  ///< ∫ dt / (steps in progress), in nanoseconds, from now to the end
    long double shared_in_ties_ = 0;
    std::priority_queue<Step> in_progress_;
};

/// Senders that transmit jointly start when the last of them is ready, or at a deadline. Only that delays the arrivals.
class JointTransmissions {
public:
    JointTransmissions(TraceFile& trace, const Registry& registry) : trace_(trace) {
        const Json type = trace.header()["scenario"].value(Json::json_pointer("/network/medium/type"), Json(""));
        const Component* medium = registry.find(kMedium.name, type.get<std::string>());
        if (medium == nullptr || medium->factory(kJointTransmission) == nullptr) return;
        trace.scan({.kinds = {events::kChannelUse}}, [&](const EventRecord& use) {
            by_end_.try_emplace({use.node, use.time}, use.parent);
        });
    }

    /// The event's cause, or else what started the transmission for which its message had to wait.
    std::uint64_t deciding_cause(const EventRecord& event) {
        const auto found = by_end_.find({event.node, event.time});
        if (found == by_end_.end() || !events::is_arrival(event.kind) || event.parent == 0) return event.parent;
        const std::uint64_t start = found->second;
        return start > event.parent && trace_.event(start).time > trace_.event(event.parent).time ? start
                                                                                                  : event.parent;
    }

private:
    TraceFile& trace_;
    std::map<std::pair<NodeId, Time>, std::uint64_t> by_end_;  ///< the cause of each transmission
};

/// An event has one cause: the last thing that its node waited for. What else the node needed, and got at the same
/// instant, ties with that cause. Events are visited from the last to the first.
class Ties {
public:
    /// Whether the event ties with a later one that is critical.
    bool visit(const EventRecord& event) {
        if (std::exchange(now_, event.time) != event.time) awaited_.clear();
        const bool has_effects = causes_.erase(event.number) > 0;
        causes_.insert(event.parent);
        const auto found = awaited_.find({event.node, event.round});
        if (found == awaited_.end()) return false;
        const Wait& wait = found->second;
        if (event.kind == events::kCompute) return wait.ends_round;
        const bool is_of_other_exchange = events::is_arrival(event.kind) && wait.phase && event.phase != *wait.phase;
        return is_from_sender(event) && !has_effects && !is_of_other_exchange;
    }

    /// `ends_round` says whether the event's critical effect is the start of a round, or a halt.
    void note_critical(const EventRecord& event, bool ends_round) {
        if (!is_from_sender(event) && !(event.kind == events::kCompute && ends_round)) return;
        const auto phase = events::is_arrival(event.kind) ? std::optional(event.phase) : std::nullopt;
        awaited_.try_emplace({event.node, event.round}, Wait{ends_round, phase});
    }

private:
    struct Wait {
        bool ends_round;
        std::optional<std::uint32_t> phase;
    };

    static bool is_from_sender(const EventRecord& event) {
        return events::is_arrival(event.kind) || event.kind == events::kSilence;
    }

    Time now_;
    std::map<std::pair<NodeId, std::uint32_t>, Wait> awaited_;  ///< by node and round, at this instant
    std::unordered_set<std::uint64_t> causes_;                  ///< of the events that have been visited
};

}  // namespace

CriticalPath find_critical_path(TraceFile& trace, DropCauses& drop_causes, const Registry& registry,
                                std::pair<std::uint64_t, std::uint64_t> numbers) {
    CriticalPath path;
    if (trace.reader().events() == 0) return path;
    std::unordered_map<std::uint64_t, bool> pending;  // critical events, and whether each ends a round
    for (const EventRecord& step : find_last_steps(trace, path)) pending[step.number] = false;

    TimeSharing sharing(drop_causes, path);
    Ties ties;
    JointTransmissions joint(trace, registry);
    for (std::uint64_t number = trace.reader().events(); number > 0; --number) {
        check_interruption();
        EventRecord event = trace.event(number);
        const bool is_tied = ties.visit(event);
        const auto as_cause = pending.extract(number);
        if (as_cause.empty() && !is_tied) continue;
        const std::uint64_t cause = joint.deciding_cause(event);
        if (as_cause.empty() && cause != event.parent) continue;
        event.parent = cause;
        if (!as_cause.empty()) ties.note_critical(event, as_cause.mapped());
        if (number >= numbers.first && number <= numbers.second) path.events.push_back(number);

        const bool has_cause = event.parent != 0 && event.parent < number;
        const Time start = has_cause ? trace.event(event.parent).time : Time{};
        if (start < event.time) sharing.add(event, start);
        if (has_cause) pending[event.parent] |= event.kind == events::kActivation || event.kind == events::kHalt;
    }
    sharing.go_back_to(Time{});
    return path;
}

}  // namespace hearsay
