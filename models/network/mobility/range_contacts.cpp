#include "models/network/mobility/range_contacts.hpp"

#include <algorithm>
#include <cmath>
#include "sim/base/interruption.hpp"

namespace hearsay {
namespace {

struct Span {
    [[nodiscard]] bool includes(Time time) const { return start <= time && time < end; }

    Time start;
    Time end;
};

/// The part of the two legs' common time in which they are within range: |p + v τ|² ≤ range². It depends on the legs
/// alone, so every query gets the same nanosecond.
Span span_in_range(const Leg& a, const Leg& b, double range) {
    const Span common{std::max(a.start, b.start), std::min(a.end, b.end)};
    const Position at_a = a.at(common.start);
    const Position at_b = b.at(common.start);
    const Position p{at_a[0] - at_b[0], at_a[1] - at_b[1]};
    const Position v{a.velocity[0] - b.velocity[0], a.velocity[1] - b.velocity[1]};
    const double limit = range * range * (1 + 1e-12);  // nodes that keep exactly this distance stay linked
    const double squared_speed = v[0] * v[0] + v[1] * v[1];
    const double closest = squared_speed > 0 ? -(p[0] * v[0] + p[1] * v[1]) / squared_speed : 0;
    const Position gap{p[0] + closest * v[0], p[1] + closest * v[1]};
    const double squared_gap = gap[0] * gap[0] + gap[1] * gap[1];
    if (!(squared_gap <= limit)) return {};
    if (squared_speed == 0) return common;

    const double half = std::sqrt((limit - squared_gap) / squared_speed);
    const auto time_after = [&](double seconds) {
        if (seconds >= (common.end - common.start).seconds()) return common.end;
        return seconds > 0 ? std::min(common.start + Time::from_seconds(seconds), common.end) : common.start;
    };
    return {time_after(closest - half), time_after(closest + half)};
}

Time just_before(Time time) { return std::max(time - Time{1}, Time{}); }

}  // namespace

// It looks at a few legs only, since a node may stand still for ever.
Time RangeContacts::time_to_travel(std::uint32_t node, const Window& window) const {
    constexpr int kMaxLegs = 16;
    Leg leg = window.first_legs[node];
    Time time = window.start;
    double left = window.reach;
    for (int count = 0; count < kMaxLegs && time != Time::never(); ++count) {
        leg = leg_at(node, leg, time);
        const double speed = std::sqrt(leg.velocity[0] * leg.velocity[0] + leg.velocity[1] * leg.velocity[1]);
        const double length = speed * (leg.end - time).seconds();
        if (length > left) return time + std::max(Time::from_seconds(left / speed), Time{1});
        left -= length;
        time = leg.end;
    }
    return time;
}

// The few fastest nodes do not shorten the window. The index compares them with all others.
RangeContacts::Window RangeContacts::open_window(Time start, double reach) const {
    constexpr std::size_t kFastNodes = 8;
    Window window{start, Time::never(), reach, {}};
    window.first_legs.reserve(trajectories_->nodes());
    std::vector<Time> ends;
    for (std::uint32_t node = 0; node < trajectories_->nodes(); ++node) {
        window.first_legs.push_back(trajectories_->leg(node, just_before(start)));
        if (const Time end = time_to_travel(node, window); end != Time::never()) ends.push_back(end);
    }
    if (ends.empty()) return window;
    const auto chosen = ends.begin() + static_cast<std::ptrdiff_t>(std::min(kFastNodes, ends.size() / 8));
    std::ranges::nth_element(ends, chosen);
    window.end = *chosen;
    return window;
}

std::vector<Edge> RangeContacts::find_candidates(const Window& window) const {
    std::vector<Box> boxes;
    boxes.reserve(trajectories_->nodes());
    for (std::uint32_t node = 0; node < trajectories_->nodes(); ++node) {
        Leg leg = window.first_legs[node];
        const Position first = leg.at(just_before(window.start));
        Box& box = boxes.emplace_back(Box{first, first});
        for (; leg.end < window.end; leg = trajectories_->leg(node, leg.end)) box.include(leg.at(leg.end));
        box.include(leg.at(window.end));
    }
    return find_close_pairs(std::move(boxes), range_, window.reach);
}

void RangeContacts::add_changes(Edge pair, const Window& window, std::vector<LinkChange>& changes) const {
    Leg first = window.first_legs[pair.from];
    Leg second = window.first_legs[pair.to];
    Span span = span_in_range(first, second, range_);
    bool is_up = span.includes(window.start - Time{1});
    const auto set_state = [&](Time time, bool state) {
        if (time < window.end && std::exchange(is_up, state) != state) changes.push_back({time, pair, state});
    };
    for (Time time = window.start; time < window.end;) {
        if (time >= std::min(first.end, second.end)) {
            first = leg_at(pair.from, first, time);
            second = leg_at(pair.to, second, time);
            span = span_in_range(first, second, range_);
        }
        const Time next_leg = std::min(first.end, second.end);
        set_state(time, span.includes(time));
        if (time < span.start && span.start < span.end) set_state(span.start, true);
        if (time < span.end && span.end < next_leg) set_state(span.end, false);
        time = next_leg;
    }
}

// Where the nodes are far apart, each window is twice as long as the one before.
ChangeBatch RangeContacts::search_from(Time start) const {
    constexpr int kMaxWindows = 64;
    ChangeBatch batch{.end = start};
    double reach = 2 * range_;
    for (int count = 0; count < kMaxWindows && batch.changes.empty() && batch.end != Time::never(); ++count) {
        check_interruption();
        const Window window = open_window(batch.end, reach);
        const std::vector<Edge> candidates = find_candidates(window);
        for (const Edge& pair : candidates) add_changes(pair, window, batch.changes);
        batch.end = window.end;
        if (candidates.size() < trajectories_->nodes()) reach *= 2;
    }
    std::sort(batch.changes.begin(), batch.changes.end());
    return batch;
}

ChangeBatch RangeContacts::changes_from(Time start) const {
    constexpr std::size_t kMaxRemembered = 2'000'000;
    if (const auto found = remembered_.find(start); found != remembered_.end()) return found->second;
    ChangeBatch batch = search_from(start);
    if (end() == Time::never() && remembered_changes_ < kMaxRemembered) {
        remembered_changes_ += batch.changes.size() + 4;  // an entry's own size
        remembered_[start] = batch;
    }
    return batch;
}

std::vector<Edge> RangeContacts::edges_at(Time time) const {
    std::vector<Leg> legs;
    std::vector<Box> boxes;
    for (std::uint32_t node = 0; node < trajectories_->nodes(); ++node) {
        const Leg& leg = legs.emplace_back(trajectories_->leg(node, time));
        // Crossing times are rounded, so a pair may be linked within a nanosecond's travel of its range.
        boxes.push_back({leg.at(time), leg.at(time)});
        boxes.back().include(leg.at(time + Time{1}));
    }
    std::vector<Edge> pairs = find_close_pairs(std::move(boxes), range_, range_);
    std::erase_if(pairs,
                  [&](Edge pair) { return !span_in_range(legs[pair.from], legs[pair.to], range_).includes(time); });
    return pairs;
}

std::optional<Time> RangeContacts::first_down(Edge link, Time start, Time end) const {
    Time time = start;
    do {
        const Span span = span_in_range(trajectories_->leg(link.from, time), trajectories_->leg(link.to, time), range_);
        if (!span.includes(time)) return time;
        time = span.end;
    } while (time < end);
    return std::nullopt;
}

}  // namespace hearsay
