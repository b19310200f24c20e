#pragma once

#include <map>

#include "models/network/media/bottleneck_times.hpp"
#include "models/network/media/earliest.hpp"
#include "models/network/media/fair_shares.hpp"

namespace hearsay {

/// What decides a flow's rate.
struct FlowPath {
    std::vector<std::uint32_t> shared;  ///< the resources that other flows may cross too
    double own_limit = INFINITY;        ///< the minimum capacity of its unshared resources, in bit/s

    friend auto operator<=>(const FlowPath&, const FlowPath&) = default;
    void visit(StateVisit& state) { state.keep("shared", shared, "own_limit", own_limit); }
};

/// The progress of flows at max-min fair rates.
///
/// Flows with the same path always have the same rate, so they form one group. A group counts the bits that each of its
/// flows has been served, and a message ends when that count reaches a mark. So a change of rate costs the same for one
/// flow as for a thousand.
class FlowGroups {
public:
    explicit FlowGroups(const Numbers& capacities);

    /// Starts a flow with its first message. The caller chooses the id `flow`. Call `settle` before time advances.
    void start(std::uint32_t flow, const FlowPath& path, Bits bits, Time now);
    /// When the next message ends, and whose it is.
    [[nodiscard]] Time next_end() const { return ends_.time(); }
    [[nodiscard]] std::uint32_t next_to_end() const;
    /// Ends the next message. Its flow continues with `following`, or else stops.
    void end_next(std::optional<Bits> following, Time now);

    void set_capacity(std::uint32_t resource, double capacity) { shares_.set_capacity(resource, capacity); }
    /// Brings the rates up to date.
    void settle(Time now);

    /// Starts to record what limits each message. Call before any flow starts.
    void track_bottlenecks() { bottlenecks_.emplace(); }
    /// The resource that has limited the flow's message for longest. Empty if that was its path's `own_limit`.
    [[nodiscard]] std::optional<std::uint32_t> main_bottleneck(std::uint32_t flow, Time now);

    [[nodiscard]] std::optional<std::uint32_t> any_flow_on(std::uint32_t resource) const;

    /// Calls visit(flow, bits) with what is left of each flow's message.
    template <class Visit>
    void for_each_flow(Time time, Visit visit) const {
        for (const Group& group : groups_) {
            for (const Member& member : group.members)
                visit(member.flow, std::max(member.mark - group.served_at(time), 0.0));
        }
    }

    void visit(StateVisit& state) {
        state.keep("shares", shares_, "groups", groups_, "free_groups", free_groups_, "by_path", by_path_, "ends",
                   ends_);
    }

private:
    struct Member {
        double mark;  ///< the group's count of served bits at which the message ends
        std::uint32_t flow;

        friend auto operator<=>(const Member&, const Member&) = default;
        void visit(StateVisit& state) { state.keep("mark", mark, "flow", flow); }
    };

    struct Group {
        [[nodiscard]] double served_at(Time time) const {
            return served + rate * static_cast<double>((time - since).ns);
        }
        [[nodiscard]] Time next_end() const;
        void add(std::uint32_t flow, Bits bits, Time now);
        void visit(StateVisit& state) {
            state.keep("path", path, "members", members, "served", served, "rate", rate, "since", since);
        }

        FlowPath path;
        std::vector<Member> members{};  ///< a heap, the earliest first
        double served = 0;
        double rate = 0;  ///< per flow, in bits per tick
        Time since{};
    };

    std::uint32_t group_for(const FlowPath& path);
    void enter_into_shares(std::uint32_t group);

    FairShares shares_;              ///< has a flow for each group
    std::uint32_t first_own_limit_;  ///< there each group has a resource for its `own_limit`, from this number on
    std::vector<Group> groups_;
    std::vector<std::uint32_t> free_groups_;
    std::map<FlowPath, std::uint32_t> by_path_;
    Earliest ends_;                         ///< by group
    std::vector<std::uint32_t> resources_;  ///< scratch space
    std::optional<BottleneckTimes> bottlenecks_;
};

}  // namespace hearsay
