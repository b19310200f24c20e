#include "sim/core/simulator.hpp"

#include <fmt/format.h>

namespace hearsay {

Simulator::~Simulator() {
    for (Agent* agent : agents_) agent->~Agent();
}

TimerId Simulator::set_timer(Time delay, NodeId node, std::uint32_t round, std::uint32_t tag) {
    if (delay < Time{}) throw InputError("a timer's delay must not be negative");
    if (tag > kMaxDetail) throw InputError(fmt::format("a timer's tag must be at most {}", kMaxDetail));
    return set_alarm(now_ + delay, kTimerEvent, node, round, tag);
}

TimerId Simulator::set_alarm(Time at, EventKind kind, NodeId node, std::uint32_t round, std::uint32_t detail,
                             NodeId peer) {
    if (free_timers_.empty()) {
        free_timers_.push_back(static_cast<std::uint32_t>(timers_.size()));
        timers_.emplace_back();
    }
    const std::uint32_t slot = free_timers_.back();
    free_timers_.pop_back();
    timers_[slot].armed = true;
    cancellable_kinds_ |= 1U << static_cast<unsigned>(kind);
    signal(at, kind, node, round, detail, peer, slot);
    return {slot, timers_[slot].generation};
}

TimerId Simulator::set_deadline(Time delay, NodeId node, std::uint32_t round) {
    const TimerId timer = set_timer(delay, node, round, 0);
    timers_[timer.slot].is_deadline = true;
    return timer;
}

void Simulator::cancel(TimerId timer) {
    TimerSlot& slot = timers_.at(timer.slot);
    if (slot.generation == timer.generation && std::exchange(slot.armed, false)) ++cancelled_timers_;
}

void Simulator::postpone_timer(const Event& timer, Time until) {
    const std::uint32_t slot = timer.signal.slot;
    ensure(!free_timers_.empty() && free_timers_.back() == slot, "only the current timer can be postponed");
    free_timers_.pop_back();
    timers_[slot] = {timers_[slot].generation - 1, true};
    signal(until, kTimerEvent, timer.node, timer.round(), timer.detail(), timer.peer, slot);
}

bool Simulator::claim_timer(std::uint32_t slot) {
    const bool armed = timers_[slot].armed;
    timers_[slot] = {timers_[slot].generation + 1, false};
    free_timers_.push_back(slot);
    cancelled_timers_ -= armed ? 0 : 1;
    return armed;
}

void Simulator::start() {
    for (Agent* agent : agents_) agent->start();
}

void Simulator::run(Time until, std::uint64_t event_limit) {
    // Prefetching helps only once the agents no longer fit in the cache.
    const bool agents_miss_cache = agents_.size() > 2000;
    event_limit_ = event_limit;
    is_paused_ = false;
    while (!outcome_) {
        if (!waiting_deadlines_.empty()) [[unlikely]] {
            if (events_ >= event_limit_) return;
            if (fire_waiting_deadline()) continue;
        } else if (queue_.size() <= cancelled_timers_ + background_events_) [[unlikely]] {
            if (!on_idle || !on_idle()) return end_by_agents();
        }
        if (events_ >= event_limit_) [[unlikely]]
            return;
        if (until != Time::never() && queue_.next_time() > until) return;
        const Event event = queue_.pop();
        if (agents_miss_cache) prefetch();
        const bool is_cancellable_kind = (cancellable_kinds_ >> static_cast<unsigned>(event.kind()) & 1U) != 0;
        if (is_cancellable_kind && event.signal.slot != 0) {
            meet_timer(event);
        } else {
            dispatch(event);
        }
    }
}

void Simulator::meet_timer(const Event& timer) {
    const TimerSlot& slot = timers_[timer.signal.slot];
    if (slot.is_deadline && slot.armed) return waiting_deadlines_.push_back(timer);
    if (claim_timer(timer.signal.slot)) dispatch(timer);
}

// Deadlines fire in order, after all other events with the same time.
bool Simulator::fire_waiting_deadline() {
    const Event timer = waiting_deadlines_[fired_deadlines_];
    if (fired_deadlines_ == 0 && !queue_.empty() && queue_.next_time() == timer.time) return false;
    if (++fired_deadlines_ == waiting_deadlines_.size()) {
        waiting_deadlines_.clear();
        fired_deadlines_ = 0;
    }
    if (claim_timer(timer.signal.slot)) dispatch(timer);
    return true;
}

void Simulator::visit(StateVisit& state) {
    state.keep("now", now_, "events", events_, "happened", happened_);
    state.keep("fingerprint", fingerprint_, "timers", timers_, "free_timers", free_timers_, "cancelled_timers",
               cancelled_timers_, "fired_deadlines", fired_deadlines_, "waiting_deadlines", waiting_deadlines_);
    std::vector<Event> pending = queue_.in_order();
    state.keep("cancellable_kinds", cancellable_kinds_, "pending", pending);
    if (state.loads()) {
        for (const Event& event : pending) queue_.push(event);
    }
    for (Agent* agent : agents_) state.keep("agent", *agent);
}

void Event::visit(StateVisit& state) {
    state.keep("time", time, "node", node, "peer", peer, "stamp", stamp);
    if (carries_message(kind())) {
        state.keep("message", message);
    } else {
        state.keep("round", signal.round, "slot", signal.slot);
    }
}

// A pipeline of four stages, each reading what the one before has fetched.
void Simulator::prefetch() {
    queue_.look_ahead();
    if (const Event* far = queue_.upcoming(30)) {
        __builtin_prefetch(static_cast<const void*>(&agents_[index(far->node)]));
        if (carries_message(far->kind())) __builtin_prefetch(far->message);
    }
    if (const Event* later = queue_.upcoming(23)) __builtin_prefetch(agents_[index(later->node)]);
    if (const Event* soon = queue_.upcoming(14)) agents_[index(soon->node)]->prepare_early(*soon);
    if (const Event* next = queue_.upcoming(6)) agents_[index(next->node)]->prepare(*next);
}

void Simulator::dispatch(const Event& event) {
    const EventKind kind = event.kind();
    Message* message = carries_message(kind) ? event.message : nullptr;
    now_ = event.time;
    cause_ = ++events_;
    EventRecord record{events_, event.parent(), event.time, event.node, event.peer, 0, 0, event.detail(), kind, {}, 0};
    if (message != nullptr) {
        record.round = message->round;
        record.phase = message->phase;
        record.bits = message->bits;
        record.digest = message->digest;
    } else {
        record.round = event.signal.round;
    }
    fingerprint_.add(record);
    ++happened_[static_cast<std::size_t>(kind)];
    for (Observer* observer : observers_) observer->observe(record, message != nullptr ? &message->payload : nullptr);

    Agent* model = routes_[static_cast<std::size_t>(kind)];
    (model != nullptr ? model : agents_[index(event.node)])->handle(event);
    messages_.release(message);
}

void Simulator::end(Outcome outcome) {
    if (!outcome_) outcome_ = std::move(outcome);
}

void Simulator::end_by_agents() {
    constexpr std::size_t kNamed = 6;
    Outcome outcome;
    std::size_t waiting = 0;
    for (std::uint32_t node = 0; node < agents_.size(); ++node) {
        const auto wait = agents_[node]->waiting();
        if (!wait || ++waiting > kNamed) continue;
        if (waiting == 1) outcome = {Status::stalled, "", NodeId{node}};
        outcome.reason += (waiting == 1 ? "" : "; ") + *wait;
    }
    if (waiting > kNamed) outcome.reason += fmt::format("; and {} more wait", waiting - kNamed);
    end(std::move(outcome));
}

}  // namespace hearsay
