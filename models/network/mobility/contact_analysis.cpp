#include "models/network/mobility/contact_analysis.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <deque>
#include "models/network/mobility/contact_plan.hpp"
#include "models/network/mobility/trajectories.hpp"

namespace hearsay {
namespace {

/// The earliest that a message could spread: if it crossed every link that is up at once.
class InstantFlood {
public:
    InstantFlood(const Graph& graph, std::uint32_t source)
        : neighbours_(graph.nodes(), graph.directed()), is_reached_(graph.nodes()) {
        spread_from(source, {});
    }

    [[nodiscard]] std::size_t reached() const { return reached_; }
    [[nodiscard]] bool has_reached_all() const { return reached_ == is_reached_.size(); }
    [[nodiscard]] Time last_arrival() const { return last_arrival_; }

    void apply(const LinkChange& change) {
        if (has_reached_all()) return;
        neighbours_.apply(change);
        const auto [a, b] = change.edge;
        if (change.is_up && is_reached_[a] != is_reached_[b]) spread_from(is_reached_[a] ? a : b, change.time);
    }

private:
    void spread_from(std::uint32_t start, Time time) {
        std::vector<std::uint32_t> unvisited{start};
        const auto reach = [&](std::uint32_t node) {
            if (is_reached_[node]) return;
            is_reached_[node] = true;
            ++reached_;
            last_arrival_ = time;
            unvisited.push_back(node);
        };
        reach(start);
        while (!unvisited.empty()) {
            const std::uint32_t node = unvisited.back();
            unvisited.pop_back();
            std::ranges::for_each(neighbours_.receivers(node), reach);
        }
    }

    NeighbourLists neighbours_;
    std::vector<bool> is_reached_;
    std::size_t reached_ = 0;
    Time last_arrival_;
};

/// ∫ (links that are up) dt, as a function of time.
class LinkSeconds {
public:
    void apply(const LinkChange& change) {
        const double integral = until(change.time);
        const double links = steps_.back().links + (change.is_up ? 1 : -1);
        if (steps_.back().time == change.time) steps_.pop_back();
        steps_.push_back({change.time, integral, links});
    }

    [[nodiscard]] double until(Time time) const {
        const Step& step = time >= steps_.back().time
                               ? steps_.back()
                               : *std::prev(std::ranges::upper_bound(steps_, time, {}, &Step::time));
        return step.integral + step.links * (time - step.time).seconds();
    }

private:
    struct Step {
        Time time;
        double integral;
        double links;
    };

    std::deque<Step> steps_{Step{}};
};

/// What one pass over the changes finds.
struct Sweep {
    InstantFlood flood;
    LinkSeconds link_seconds{};
    std::size_t contacts = 0;
    Time end{};  ///< of the time that was examined
};

// An endless motion is followed to the run's end, or else until the message is everywhere, and within a budget.
Sweep sweep_changes(const Topology& topology, std::uint32_t source, Time horizon) {
    constexpr std::size_t kMaxWork = 2'000'000;
    const ContactPlan& plan = *topology.contacts;
    const bool is_endless = plan.end() == Time::never();
    Sweep sweep{.flood = {topology.graph, source}, .end = is_endless ? horizon : plan.end()};
    std::size_t work = 0;
    for (ChangeBatch batch; batch.end != Time::never() && batch.end <= sweep.end;) {
        const bool is_answered = horizon == Time::never() && sweep.flood.has_reached_all();
        if (is_endless && batch.end > Time{} && (is_answered || work > kMaxWork)) {
            sweep.end = batch.end;
            break;
        }
        batch = plan.changes_from(batch.end);
        work += batch.changes.size() + (batch.changes.empty() ? 100 : 1) * std::size_t{topology.graph.nodes()};
        for (const LinkChange& change : batch.changes) {
            if (change.time > sweep.end) break;
            sweep.flood.apply(change);
            sweep.link_seconds.apply(change);
            sweep.contacts += change.is_up ? 1 : 0;
            if (sweep.end == Time::never() && batch.end == Time::never()) sweep.end = batch.changes.back().time;
        }
    }
    if (sweep.end == Time::never()) sweep.end = {};
    return sweep;
}

void describe_degree(const Graph& graph, const LinkSeconds& link_seconds, Time end, NamedValues& analysis) {
    constexpr std::int64_t kSpans = 40;
    const auto mean_degree = [&](Time from, Time until) {
        const double links = (link_seconds.until(until) - link_seconds.until(from)) / (until - from).seconds();
        return (graph.directed() ? 1 : 2) * links / graph.nodes();
    };
    analysis.set("mean_degree", mean_degree({}, end));
    Matrix rows;
    const Time span{std::max<std::int64_t>(end.ns / kSpans, 1)};
    for (Time from; from + span <= end; from = from + span)
        rows.push_back({from.seconds(), mean_degree(from, from + span)});
    analysis.set("degree_over_time", rows);
}

void describe_reach(const Sweep& sweep, const Topology& topology, std::uint32_t source, NamedValues& analysis) {
    const InstantFlood& flood = sweep.flood;
    const bool is_known = flood.has_reached_all() || topology.contacts->end() != Time::never();
    analysis.set("reaches_all", is_known ? static_cast<double>(flood.has_reached_all()) : NAN);
    analysis.set("reachable_nodes", static_cast<double>(flood.reached()));
    analysis.set("seconds_to_reach_all", flood.has_reached_all() ? flood.last_arrival().seconds() : NAN);
    if (flood.has_reached_all()) {
        analysis.note(
            fmt::format("A message from node {} could reach every node. The analysis gives the time needed.", source));
    } else {
        analysis.note(
            fmt::format("A message from node {} could reach only {} of the {} nodes{}.", source, flood.reached(),
                        topology.graph.nodes(),
                        is_known ? ", ever"
                                 : fmt::format(" in the first {:.6g} s, which is as far as the motion was examined",
                                               sweep.end.seconds())));
    }
}

/// Rows [node, seconds, x, y] for the first few nodes: their waypoints, or even samples if they have too many.
Matrix sample_paths(const Trajectories& trajectories, Time end) {
    constexpr std::uint32_t kMaxNodes = 8;
    constexpr std::int64_t kMaxPoints = 40;
    Matrix rows;
    for (std::uint32_t node = 0; node < std::min(trajectories.nodes(), kMaxNodes); ++node) {
        std::vector<Time> times{Time{}};
        while (times.back() < end && std::ssize(times) < kMaxPoints)
            times.push_back(std::min(trajectories.leg(node, times.back()).end, end));
        const bool samples_evenly = times.back() < end && trajectories.end() != Time::never();
        for (std::int64_t point = 0; point < kMaxPoints && samples_evenly; ++point)
            times[point] = {end.ns / (kMaxPoints - 1) * point};
        for (const Time time : times) {
            const Position place = trajectories.position(node, time);
            rows.push_back({static_cast<double>(node), time.seconds(), place[0], place[1]});
        }
    }
    return rows;
}

/// Rows [node, start, end] for the first few nodes: when each has any contact, to a hundredth of the time.
Matrix sample_contacts(const ContactPlan& plan, std::uint32_t nodes, Time end) {
    constexpr std::uint32_t kMaxNodes = 24;
    const double resolution = end.seconds() / 100;
    std::vector<Matrix> spans(std::min(nodes, kMaxNodes));
    std::vector<std::uint32_t> degrees(spans.size());
    const auto note = [&](std::uint32_t node, const LinkChange& change) {
        if (node >= spans.size() || change.time >= end) return;
        Matrix& own = spans[node];
        const double seconds = change.time.seconds();
        if (change.is_up && (own.empty() || own.back()[2] + resolution < seconds))
            own.push_back({static_cast<double>(node), seconds, 0});
        degrees[node] += change.is_up ? 1 : -1;
        own.back()[2] = degrees[node] > 0 ? end.seconds() : seconds;
    };
    for (ChangeBatch batch; batch.end < end;) {
        batch = plan.changes_from(batch.end);
        for (const LinkChange& change : batch.changes) {
            note(change.edge.from, change);
            note(change.edge.to, change);
        }
    }
    Matrix rows;
    for (const Matrix& own : spans) rows.insert(rows.end(), own.begin(), own.end());
    return rows;
}

}  // namespace

void describe_contacts(const Topology& topology, std::uint32_t source, Time horizon, NamedValues& analysis) {
    const Sweep sweep = sweep_changes(topology, source, horizon);
    const Time end = sweep.end > Time{} ? std::min(sweep.end, horizon) : std::min(Time::from_seconds(1), horizon);
    analysis.set("contacts", static_cast<double>(sweep.contacts));
    analysis.set("seconds_examined", end.seconds());
    describe_degree(topology.graph, sweep.link_seconds, end, analysis);
    describe_reach(sweep, topology, source, analysis);
    if (const Trajectories* trajectories = topology.contacts->trajectories()) {
        analysis.set("drawn_paths", sample_paths(*trajectories, end));
    } else {
        analysis.set("drawn_contacts", sample_contacts(*topology.contacts, topology.graph.nodes(), end));
    }
}

}  // namespace hearsay
