#include "models/network/mobility/trajectories.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "models/network/mobility/contact_plan.hpp"
#include "sim/base/error.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {

std::uint32_t require_node_count(const Settings& nodes) {
    if (!nodes) nodes.fail("missing: this motion needs the number of nodes");
    nodes.require_memory(600 * nodes.number(), "this many moving nodes");
    return static_cast<std::uint32_t>(nodes.count());
}

Trajectories::Trajectories(Motion motion)
    : motion_(std::move(motion)), is_whole_(nodes(), !motion_.extend), latest_legs_(nodes()) {
    for (const Track& track : motion_.tracks) end_ = std::max(end_, track.back().time);
    if (motion_.extend) end_ = Time::never();
}

void Trajectories::extend_past(std::uint32_t node, Time time) const {
    Track& track = motion_.tracks[node];
    while (!is_whole_[node] && track.back().time <= time) {
        const std::size_t before = track.size();
        is_whole_[node] = !motion_.extend(node, track);
        added_ += track.size() - before;
        if (added_ > limits::kWaypoints) {
            throw MotionLimit(
                fmt::format("network.topology.motion: the nodes have passed {} waypoints after {:.6g} s, which is the "
                            "limit: set an earlier stop.time",
                            limits::kWaypoints, track.back().time.seconds()));
        }
    }
}

Leg Trajectories::find_leg(std::uint32_t node, Time time) const {
    const Track& track = motion_.tracks[node];
    if (track.back().time <= time) extend_past(node, time);
    const auto next = std::ranges::upper_bound(track, time, {}, &Waypoint::time);
    if (next == track.begin()) return {{}, next->time, next->place, {}};
    const Waypoint& last = *std::prev(next);
    if (next == track.end()) return {last.time, Time::never(), last.place, {}};
    const double seconds = (next->time - last.time).seconds();
    const Position velocity{(next->place[0] - last.place[0]) / seconds, (next->place[1] - last.place[1]) / seconds};
    return {last.time, next->time, last.place, velocity};
}

}  // namespace hearsay
