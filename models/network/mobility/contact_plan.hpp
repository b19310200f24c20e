#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <tuple>
#include <vector>
#include "models/network/graph/graph.hpp"
#include "sim/base/error.hpp"
#include "sim/core/state_visit.hpp"
#include "sim/core/types.hpp"

namespace hearsay {

/// A link comes up or goes down. An undirected edge has its lower node first.
struct LinkChange {
    /// At one instant, links go down before others come up.
    friend bool operator<(const LinkChange& a, const LinkChange& b) {
        return std::tie(a.time, a.is_up, a.edge) < std::tie(b.time, b.is_up, b.edge);
    }
    void visit(StateVisit& state) { state.keep("time", time, "from", edge.from, "to", edge.to, "is_up", is_up); }

    Time time;
    Edge edge;
    bool is_up = false;
};

/// All changes in a span of time, in order. There may be none.
struct ChangeBatch {
    void visit(StateVisit& state) { state.keep("changes", changes, "end", end); }

    std::vector<LinkChange> changes{};
    Time end{};  ///< where the next batch starts; never if this is the last
};

class Trajectories;

/// Thrown where an endless motion is followed past the limit on waypoints.
struct MotionLimit : InputError {
    using InputError::InputError;
};

/// When the links of a topology are up. Each contact is a span [start, end), and no link is up before time 0.
class ContactPlan {
public:
    virtual ~ContactPlan() = default;

    /// The batch that starts at 0, or at the end of another.
    [[nodiscard]] virtual ChangeBatch changes_from(Time start) const = 0;
    [[nodiscard]] virtual std::vector<Edge> edges_at(Time time) const = 0;
    /// When the link is first down, if it is down at `start` or goes down before `end`.
    [[nodiscard]] virtual std::optional<Time> first_down(Edge link, Time start, Time end) const = 0;
    [[nodiscard]] bool is_up(Edge link, Time time) const { return !first_down(link, time, time); }
    /// The time after which nothing changes; never if there may be none.
    [[nodiscard]] virtual Time end() const = 0;
    /// Null unless the nodes move.
    [[nodiscard]] virtual const Trajectories* trajectories() const { return nullptr; }
    /// The distance within which moving nodes are linked.
    [[nodiscard]] virtual double range() const { return 0; }
};

/// Each node's neighbours at one moment.
class NeighbourLists {
public:
    NeighbourLists(std::size_t nodes, bool is_directed) : receivers_(nodes), senders_(is_directed ? nodes : 0) {}

    void apply(const LinkChange& change);
    void prefetch(Edge edge) const {
        __builtin_prefetch(&receivers_[edge.from]);
        __builtin_prefetch(&receivers_[edge.to]);
    }
    /// Both are ascending.
    [[nodiscard]] std::span<const std::uint32_t> receivers(std::uint32_t node) const {
        return {receivers_[node].data(), receivers_[node].size()};
    }
    [[nodiscard]] std::span<const std::uint32_t> senders(std::uint32_t node) const {
        return senders_.empty() ? receivers(node) : std::span(senders_[node].data(), senders_[node].size());
    }
    void visit(StateVisit& state) { state.keep("receivers", receivers_, "senders", senders_); }

private:
    using List = boost::container::small_vector<std::uint32_t, 10>;  ///< one cache line

    std::vector<List> receivers_;
    std::vector<List> senders_;  ///< empty in an undirected graph
};

}  // namespace hearsay
