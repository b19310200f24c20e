#include "models/network/media/flow_groups.hpp"

#include <algorithm>

#include "models/network/media/media.hpp"

namespace hearsay {

// Rounded up to a tick. A thousandth of one is rounding error.
Time FlowGroups::Group::next_end() const {
    if (members.empty()) return Time::never();
    const double bits_left = members[0].mark - served;
    if (bits_left <= 0) return since;
    if (rate == 0) return Time::never();
    const double ticks = bits_left / rate + 0.999;
    if (ticks > 9e18) fail_time_overflow();
    return since + Time{static_cast<std::int64_t>(ticks)};
}

void FlowGroups::Group::add(std::uint32_t flow, Bits bits, Time now) {
    served = members.empty() ? 0 : served_at(now);
    since = now;
    members.push_back({served + static_cast<double>(bits.count), flow});
    std::ranges::push_heap(members, std::greater());
}

FlowGroups::FlowGroups(const Numbers& capacities)
    : shares_(capacities), first_own_limit_(static_cast<std::uint32_t>(capacities.size())) {}

std::uint32_t FlowGroups::group_for(const FlowPath& path) {
    const auto [entry, is_new] = by_path_.try_emplace(path);
    if (!is_new) return entry->second;
    entry->second = take_free_index(groups_, free_groups_);
    groups_[entry->second] = {path};
    return entry->second;
}

void FlowGroups::enter_into_shares(std::uint32_t number) {
    const Group& group = groups_[number];
    const auto count = static_cast<std::uint32_t>(group.members.size());
    resources_ = group.path.shared;
    if (group.path.own_limit != INFINITY) {
        resources_.push_back(first_own_limit_ + number);
        shares_.set_capacity(resources_.back(), count * group.path.own_limit);
    }
    shares_.add(number, resources_, count);
}

void FlowGroups::start(std::uint32_t flow, const FlowPath& path, Bits bits, Time now) {
    const std::uint32_t number = group_for(path);
    Group& group = groups_[number];
    if (!group.members.empty()) shares_.remove(number);
    group.add(flow, bits, now);
    if (bottlenecks_) bottlenecks_->begin_message(flow, number, now);
    enter_into_shares(number);
    ends_.set(number, group.next_end());
}

std::uint32_t FlowGroups::next_to_end() const { return groups_[ends_.item()].members[0].flow; }

void FlowGroups::end_next(std::optional<Bits> following, Time now) {
    const std::uint32_t number = ends_.item();
    Group& group = groups_[number];
    const std::uint32_t flow = group.members[0].flow;
    std::ranges::pop_heap(group.members, std::greater());
    group.members.pop_back();
    if (following) {
        group.add(flow, *following, now);
        if (bottlenecks_) bottlenecks_->begin_message(flow, number, now);
    } else {
        shares_.remove(number);
        if (group.members.empty()) {
            by_path_.erase(group.path);
            free_groups_.push_back(number);
        } else {
            enter_into_shares(number);
        }
    }
    ends_.set(number, group.next_end());
}

void FlowGroups::settle(Time now) {
    for (const std::uint32_t number : shares_.settle()) {
        Group& group = groups_[number];
        if (bottlenecks_) bottlenecks_->set_bottleneck(number, shares_.bottleneck(number), now);
        const double rate = shares_.rate(number) * 1e-9;
        if (rate == group.rate) continue;
        group.served = group.served_at(now);
        group.since = now;
        group.rate = rate;
        ends_.set(number, group.next_end());
    }
}

std::optional<std::uint32_t> FlowGroups::main_bottleneck(std::uint32_t flow, Time now) {
    const std::optional<std::uint32_t> resource = bottlenecks_.value().main_bottleneck(flow, now);
    return resource < first_own_limit_ ? resource : std::nullopt;
}

std::optional<std::uint32_t> FlowGroups::any_flow_on(std::uint32_t resource) const {
    const std::optional<std::uint32_t> group = shares_.any_flow_on(resource);
    return group ? std::optional(groups_[*group].members[0].flow) : std::nullopt;
}

}  // namespace hearsay
