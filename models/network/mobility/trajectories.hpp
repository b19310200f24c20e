#pragma once

#include <array>
#include <functional>
#include <vector>
#include "sim/run/run_context.hpp"

namespace hearsay {

using Position = std::array<double, 2>;

/// Keeps squared distances far from overflow.
constexpr double kMaxCoordinate = 1e15;

struct Waypoint {
    Time time;
    Position place;
};

/// A node's waypoints, in order of time. It goes straight from each to the next, and rests before the first and after
/// the last.
using Track = std::vector<Waypoint>;

/// How the nodes move.
struct Motion {
    std::vector<Track> tracks;  ///< by node; none is empty
    /// Empty if the tracks are whole. Otherwise it appends at least one waypoint, or returns false if none follows.
    std::function<bool(std::uint32_t node, Track& track)> extend{};
    Lines names{};  ///< of the nodes, if a file gives them
    Lines notes{};
};

/// `nodes` is the topology's key, which may be absent.
constexpr Kind<Motion(const Settings&, const Settings& nodes, RunContext&)> kMotion{"motion"};

/// The number of nodes, for a motion that cannot tell it.
std::uint32_t require_node_count(const Settings& nodes);

/// Motion at a constant velocity during [start, end).
struct Leg {
    [[nodiscard]] Position at(Time time) const {
        const double seconds = (time - start).seconds();
        return {origin[0] + seconds * velocity[0], origin[1] + seconds * velocity[1]};
    }

    Time start;
    Time end;
    Position origin;
    Position velocity;
};

/// Where each node is at any time. Endless tracks are extended as they are read, so these belong to one run and one
/// thread.
class Trajectories {
public:
    explicit Trajectories(Motion motion);

    [[nodiscard]] std::uint32_t nodes() const { return static_cast<std::uint32_t>(motion_.tracks.size()); }
    /// When the last node comes to rest; never if the motion may be endless.
    [[nodiscard]] Time end() const { return end_; }
    /// The leg that includes this time.
    [[nodiscard]] Leg leg(std::uint32_t node, Time time) const {
        Leg& latest = latest_legs_[node];
        if (time < latest.start || time >= latest.end) latest = find_leg(node, time);
        return latest;
    }
    [[nodiscard]] Position position(std::uint32_t node, Time time) const { return leg(node, time).at(time); }

private:
    [[nodiscard]] Leg find_leg(std::uint32_t node, Time time) const;
    void extend_past(std::uint32_t node, Time time) const;

    mutable Motion motion_;
    mutable std::vector<bool> is_whole_;    ///< by node
    mutable std::vector<Leg> latest_legs_;  ///< by node: the last that was asked for
    mutable std::size_t added_ = 0;
    Time end_;
};

}  // namespace hearsay
