#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "sim/core/state_visit.hpp"

namespace hearsay {

/// Max-min fair rates for flows over shared resources, updated incrementally as flows start and end.
///
/// Progressive filling raises all rates together, and stops each flow at the first resource that fills: its bottleneck.
/// `settle` repeats only the part of that which a change has disturbed. It visits disturbed resources in the order of
/// the level at which something may happen to them, and a flow whose rate moves disturbs the others on its path. So it
/// costs the paths of the flows whose rates change, and a pass over each resource that is or was their bottleneck.
class FairShares {
public:
    explicit FairShares(const Numbers& capacities);

    /// `flow` is a small number that is not in use, and the path has at least one resource. It stands for `count` flows
    /// along that path, which all get its rate.
    void add(std::uint32_t flow, std::span<const std::uint32_t> path, std::uint32_t count = 1);
    void remove(std::uint32_t flow);
    /// The resource may be a new one.
    void set_capacity(std::uint32_t resource, double capacity);
    /// Brings the rates up to date. Returns the flows whose rates may have changed.
    const std::vector<std::uint32_t>& settle();

    [[nodiscard]] double rate(std::uint32_t flow) const { return flows_[flow].rate; }
    /// The resource that limits the flow.
    [[nodiscard]] std::uint32_t bottleneck(std::uint32_t flow) const { return flows_[flow].bottleneck; }
    /// One of the flows that cross the resource, if any does.
    [[nodiscard]] std::optional<std::uint32_t> any_flow_on(std::uint32_t resource) const;
    /// How many times a flow has been looked at on a resource.
    [[nodiscard]] std::uint64_t work() const { return work_; }

    void visit(StateVisit& state);

private:
    static constexpr std::uint32_t kNowhere = ~0U;

    enum class Motion : std::uint32_t {
        resting,  ///< it keeps its rate unless it is disturbed
        rising,   ///< with the level
        stopped,  ///< at its new rate
    };
    struct Flow {
        double rate = 0;
        std::uint32_t bottleneck = kNowhere;
        Motion motion = Motion::resting;
        std::uint32_t count = 1;

        void visit(StateVisit& state) {
            state.keep("rate", rate, "bottleneck", bottleneck, "motion", motion, "count", count);
        }
    };
    struct Hop {
        std::uint32_t resource;
        std::uint32_t place;  ///< the flow's index in that resource's list

        void visit(StateVisit& state) { state.keep("resource", resource, "place", place); }
    };
    struct Resource {
        double capacity = 0;
        double load = 0;        ///< total rate of the flows that are not rising
        double level = 0;       ///< the rate of those that it limits, if there are any
        double due = INFINITY;  ///< the level of its next visit
        std::uint32_t rising = 0;
        std::uint32_t limited = 0;
        bool is_disturbed = false;

        void visit(StateVisit& state) {
            state.keep("capacity", capacity, "load", load, "level", level, "due", due, "rising", rising, "limited",
                       limited, "is_disturbed", is_disturbed);
        }
    };
    /// The result of a pass over a resource's flows.
    struct Scan {
        double fills_at;          ///< the level, as far as is known yet
        bool holds_back_resting;  ///< it is still the bottleneck of a resting flow
    };
    struct Visit {
        double level;
        std::uint64_t resource;

        friend auto operator<=>(const Visit&, const Visit&) = default;
    };

    void disturb(std::uint32_t resource);
    void schedule_disturbed();
    void schedule(std::uint32_t resource, double level);
    [[nodiscard]] static double earliest_change(const Resource& resource);
    void examine(std::uint32_t resource);
    Scan scan(std::uint32_t resource);
    void release(std::uint32_t resource);
    void fill(std::uint32_t resource, double level);
    void set_bottleneck(Flow& flow, std::uint32_t resource);

    std::vector<Flow> flows_;
    std::vector<std::vector<Hop>> paths_;  ///< by flow
    std::vector<Resource> resources_;
    std::vector<std::vector<std::uint32_t>> crossing_;  ///< by resource: its flows
    std::vector<std::uint32_t> disturbed_;

    // Within `settle`:
    double level_ = 0;
    std::vector<Visit> visits_;  ///< a heap, the lowest first
    std::vector<std::uint32_t> changed_;
    std::vector<std::pair<double, std::uint32_t>> faster_;  ///< rates and counts
    std::uint64_t work_ = 0;
};

}  // namespace hearsay
