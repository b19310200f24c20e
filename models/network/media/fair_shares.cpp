#include "models/network/media/fair_shares.hpp"

#include <algorithm>
#include <functional>

namespace hearsay {
namespace {

/// Rates that differ by less than this share of a capacity differ by rounding alone.
constexpr double kRounding = 1e-12;

}  // namespace

FairShares::FairShares(const Numbers& capacities) : resources_(capacities.size()), crossing_(capacities.size()) {
    for (std::size_t resource = 0; resource < capacities.size(); ++resource)
        resources_[resource].capacity = capacities[resource];
}

void FairShares::add(std::uint32_t flow, std::span<const std::uint32_t> path, std::uint32_t count) {
    if (flow >= flows_.size()) {
        flows_.resize(flow + 1);
        paths_.resize(flow + 1);
    }
    flows_[flow] = {.motion = Motion::rising, .count = count};
    for (const std::uint32_t resource : path) {
        paths_[flow].push_back({resource, static_cast<std::uint32_t>(crossing_[resource].size())});
        crossing_[resource].push_back(flow);
        resources_[resource].rising += count;
        disturb(resource);
    }
}

void FairShares::remove(std::uint32_t flow) {
    set_bottleneck(flows_[flow], kNowhere);
    for (const Hop& hop : paths_[flow]) {
        std::vector<std::uint32_t>& others = crossing_[hop.resource];
        const std::uint32_t moved = others[hop.place] = others.back();
        std::ranges::find(paths_[moved], hop.resource, &Hop::resource)->place = hop.place;
        others.pop_back();

        Resource& resource = resources_[hop.resource];
        resource.rising -= flows_[flow].motion == Motion::rising ? flows_[flow].count : 0;
        resource.load = others.empty() ? 0 : resource.load - flows_[flow].count * flows_[flow].rate;
        disturb(hop.resource);
    }
    paths_[flow].clear();
}

void FairShares::set_capacity(std::uint32_t resource, double capacity) {
    if (resource >= resources_.size()) {
        resources_.resize(resource + 1);
        crossing_.resize(resource + 1);
    }
    resources_[resource].capacity = capacity;
    disturb(resource);
}

std::optional<std::uint32_t> FairShares::any_flow_on(std::uint32_t resource) const {
    return crossing_[resource].empty() ? std::nullopt : std::optional(crossing_[resource][0]);
}

const std::vector<std::uint32_t>& FairShares::settle() {
    changed_.clear();
    level_ = 0;
    schedule_disturbed();
    while (!visits_.empty()) {
        std::ranges::pop_heap(visits_, std::greater());
        const Visit next = visits_.back();
        visits_.pop_back();
        Resource& resource = resources_[next.resource];
        if (resource.due != next.level) continue;  // it has been brought forward
        resource.due = INFINITY;
        level_ = next.level;
        examine(static_cast<std::uint32_t>(next.resource));
        schedule_disturbed();
    }
    for (const std::uint32_t flow : changed_) flows_[flow].motion = Motion::resting;
    return changed_;
}

void FairShares::disturb(std::uint32_t resource) {
    if (!std::exchange(resources_[resource].is_disturbed, true)) disturbed_.push_back(resource);
}

void FairShares::schedule_disturbed() {
    for (const std::uint32_t resource : disturbed_) {
        resources_[resource].is_disturbed = false;
        schedule(resource, earliest_change(resources_[resource]));
    }
    disturbed_.clear();
}

void FairShares::schedule(std::uint32_t resource, double level) {
    level = std::max(level, level_);
    if (level >= resources_[resource].due) return;
    resources_[resource].due = level;
    visits_.push_back({level, resource});
    std::ranges::push_heap(visits_, std::greater());
}

/// Below this level the resource neither saturates nor releases a flow.
double FairShares::earliest_change(const Resource& resource) {
    const double spare = resource.capacity - resource.load;
    const double lets_go = resource.limited > 0 ? resource.level : INFINITY;
    if (resource.rising > 0) return std::min(spare / resource.rising, lets_go);
    return spare < -kRounding * resource.capacity ? 0 : lets_go;
}

void FairShares::examine(std::uint32_t number) {
    const Resource& resource = resources_[number];
    if (const double earliest = earliest_change(resource); earliest > level_) return schedule(number, earliest);
    auto [fills_at, holds_back_resting] = scan(number);
    if (holds_back_resting) {
        const double gain = (fills_at - resource.level) / resource.level;
        if (gain > kRounding && resource.level > level_) return schedule(number, resource.level);
        if (gain > kRounding) return release(number);
        if (gain >= -kRounding) fills_at = resource.level;
    }
    const bool another_comes_first = !visits_.empty() && visits_[0].level < fills_at;
    if (fills_at == INFINITY || another_comes_first) return schedule(number, fills_at);
    level_ = std::max(level_, fills_at);
    fill(number, fills_at);
}

// Solves Σ min(cap_f, level) = capacity. A flow that rests at another bottleneck is capped by its rate.
FairShares::Scan FairShares::scan(std::uint32_t number) {
    Resource& resource = resources_[number];
    double capped_load = 0;
    std::uint32_t held_back = 0;
    faster_.clear();
    for (const std::uint32_t crossing : crossing_[number]) {
        const Flow& flow = flows_[crossing];
        if (flow.motion == Motion::resting && flow.bottleneck == number) {
            held_back += flow.count;
            continue;
        }
        capped_load += flow.count * flow.rate;
        if (flow.motion == Motion::resting && flow.rate > level_) faster_.emplace_back(flow.rate, flow.count);
    }
    work_ += crossing_[number].size();
    resource.load = capped_load + held_back * resource.level;

    double spare = resource.capacity - capped_load;
    std::uint32_t sharing = resource.rising + held_back;
    if (sharing == 0 && spare >= -kRounding * resource.capacity) return {INFINITY, false};
    std::erase_if(faster_, [&](const auto& flows) { return flows.first * sharing <= spare; });
    std::ranges::sort(faster_, std::greater());
    for (const auto& [rate, count] : faster_) {
        if (rate * sharing <= spare) break;
        spare += count * rate;
        sharing += count;
    }
    return {sharing > 0 ? std::max(spare, 0.0) / sharing : INFINITY, held_back > 0};
}

/// The resource no longer fills at its old level, so the flows that it stopped there rise on.
void FairShares::release(std::uint32_t number) {
    for (const std::uint32_t crossing : crossing_[number]) {
        Flow& flow = flows_[crossing];
        if (flow.motion != Motion::resting || flow.bottleneck != number) continue;
        for (const Hop& hop : paths_[crossing]) {
            resources_[hop.resource].load -= flow.count * flow.rate;
            resources_[hop.resource].rising += flow.count;
            disturb(hop.resource);
        }
        work_ += paths_[crossing].size();
        set_bottleneck(flow, kNowhere);
        flow = {.motion = Motion::rising, .count = flow.count};
    }
}

/// Stops the resource's rising flows at this level, and brings faster ones down to it.
void FairShares::fill(std::uint32_t number, double level) {
    resources_[number].level = level;
    for (const std::uint32_t crossing : crossing_[number]) {
        Flow& flow = flows_[crossing];
        const bool is_rising = flow.motion == Motion::rising;
        const bool is_too_fast = flow.motion == Motion::resting && flow.rate > level;
        if (!is_rising && !is_too_fast) continue;
        set_bottleneck(flow, number);
        const double change = flow.count * (level - flow.rate);
        for (const Hop& hop : paths_[crossing]) {
            Resource& resource = resources_[hop.resource];
            resource.load += change;
            resource.rising -= is_rising ? flow.count : 0;
            if (is_too_fast && resource.limited > 0 && hop.resource != number) disturb(hop.resource);
        }
        work_ += paths_[crossing].size();
        flow.rate = level;
        flow.motion = Motion::stopped;
        changed_.push_back(crossing);
    }
}

void FairShares::set_bottleneck(Flow& flow, std::uint32_t resource) {
    if (flow.bottleneck != kNowhere) --resources_[flow.bottleneck].limited;
    if (resource != kNowhere) ++resources_[resource].limited;
    flow.bottleneck = resource;
}

void FairShares::visit(StateVisit& state) {
    state.keep("flows", flows_, "paths", paths_, "resources", resources_, "crossing", crossing_, "disturbed",
               disturbed_);
}

}  // namespace hearsay
