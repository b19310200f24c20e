#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <functional>
#include "sim/base/error.hpp"
#include "sim/core/agent.hpp"
#include "sim/core/event_queue.hpp"
#include "sim/core/fingerprint.hpp"

namespace hearsay {

enum class Status : std::uint8_t { ok, diverged, stalled };

constexpr std::string_view name(Status status) {
    return std::array<std::string_view, 3>{"ok", "diverged", "stalled"}[static_cast<std::size_t>(status)];
}

struct Outcome {
    Status status = Status::ok;
    std::string reason;
    NodeId culprit = NodeId::none;
};

struct TimerId {
    std::uint32_t slot = 0;  ///< 0 is no timer
    std::uint32_t generation = 0;

    void visit(StateVisit& state) { state.keep("slot", slot, "generation", generation); }
};

/// The kernel: one clock, one queue, and the agents that handle its events.
class Simulator {
public:
    Simulator() = default;
    Simulator(const Simulator&) = delete;
    Simulator& operator=(const Simulator&) = delete;
    ~Simulator();

    /// Creates the next node's agent. Agents are contiguous in memory.
    template <class T, class... Arguments>
    T& spawn(Arguments&&... arguments) {
        T* agent = new (arena_.allocate(sizeof(T), 64)) T(std::forward<Arguments>(arguments)...);
        agents_.push_back(agent);
        return *agent;
    }
    /// Memory that lasts as long as the agents, next to the one spawned last.
    Arena& arena() { return arena_; }
    /// Gives every event of one kind to a model instead of the node's agent.
    void route(EventKind kind, Agent& model) { routes_[static_cast<std::size_t>(kind)] = &model; }
    void watch(Observer& observer) { observers_.push_back(&observer); }

    /// Schedules an event that carries no message.
    void signal(Time at, EventKind kind, NodeId node, std::uint32_t round, std::uint32_t detail = 0,
                NodeId peer = NodeId::none, std::uint32_t slot = 0) {
        Event event = make_event(at, kind, node, peer, detail);
        event.signal = {round, slot};
        queue_.push(event);
    }
    /// Schedules an event that holds `message` until it has been handled.
    void post(Time at, EventKind kind, NodeId node, NodeId peer, Message& message, std::uint32_t detail = 0) {
        Event event = make_event(at, kind, node, peer, detail);
        event.message = MessagePool::hold(&message);
        queue_.push(event);
    }
    TimerId set_timer(Time delay, NodeId node, std::uint32_t round, std::uint32_t tag);
    /// A timer that fires after all other events at its time, so a message that arrives at the deadline is on time.
    TimerId set_deadline(Time delay, NodeId node, std::uint32_t round);
    /// Like `signal`, but it can be cancelled. Events of this kind must not use `signal`'s slot.
    TimerId set_alarm(Time at, EventKind kind, NodeId node, std::uint32_t round, std::uint32_t detail = 0,
                      NodeId peer = NodeId::none);
    /// A cancelled timer produces no event. Cancelling one that has fired does nothing.
    void cancel(TimerId timer);
    /// Moves the current timer to a later time, under the same id. Its handler must call this first.
    void postpone_timer(const Event& timer, Time until);

    /// Sets an earlier event as the cause of what this handler schedules from now on. Returns the previous cause.
    std::uint64_t attribute_to(std::uint64_t event) { return std::exchange(cause_, event); }

    /// How many pending events do not keep the run going: it is idle when only these are left.
    void set_background_events(std::size_t count) { background_events_ = count; }
    /// Called when no event is left. It may schedule more, and returns whether it has.
    std::function<bool()> on_idle;

    /// Starts every agent, in node order.
    void start();
    /// Handles events up to time `until`, and until `event_limit` have happened in all. When none is left the run
    /// ends: as stalled if an agent still waits.
    void run(Time until = Time::never(), std::uint64_t event_limit = ~std::uint64_t{0});
    /// Makes `run` return after the current event.
    void pause() {
        event_limit_ = 0;
        is_paused_ = true;
    }
    [[nodiscard]] bool is_paused() const { return is_paused_; }
    /// Ends the run after the current event. Only the first outcome is kept.
    void end(Outcome outcome);
    /// Marks a successful run as failed, if its final measurements show a problem.
    void fail_afterwards(Outcome outcome) {
        if (outcome_.value().status == Status::ok) outcome_ = std::move(outcome);
    }
    /// Ends the run as stalled, saying who waits for whom, or as ok if nobody waits.
    void end_by_agents();

    [[nodiscard]] Time now() const { return now_; }
    [[nodiscard]] std::uint64_t events() const { return events_; }
    [[nodiscard]] std::uint64_t happened(EventKind kind) const { return happened_[static_cast<std::size_t>(kind)]; }
    [[nodiscard]] const EventQueue& queue() const { return queue_; }
    [[nodiscard]] const std::optional<Outcome>& outcome() const { return outcome_; }
    [[nodiscard]] const std::vector<Agent*>& agents() const { return agents_; }
    MessagePool& messages() { return messages_; }
    Fingerprint& fingerprint() { return fingerprint_; }
    /// The clock, the queue and every agent. To load, the agents must exist and nothing be scheduled.
    void visit(StateVisit& state);

private:
    [[nodiscard]] Event make_event(Time at, EventKind kind, NodeId node, NodeId peer, std::uint32_t detail) const {
        ensure(at >= now_, "an event cannot be scheduled in the past");
        return {at, node, peer, {}, cause_ << 24U | std::uint64_t{detail} << 4U | static_cast<std::uint64_t>(kind)};
    }
    bool claim_timer(std::uint32_t slot);
    void meet_timer(const Event& timer);
    bool fire_waiting_deadline();
    void prefetch();
    void dispatch(const Event& event);

    struct TimerSlot {
        std::uint32_t generation = 0;
        bool armed = false;
        bool is_deadline = false;

        void visit(StateVisit& state) {
            state.keep("generation", generation, "armed", armed, "is_deadline", is_deadline);
        }
    };

    Time now_;
    std::uint64_t events_ = 0;
    std::uint64_t cause_ = 0;
    std::uint64_t event_limit_ = 0;
    bool is_paused_ = false;
    unsigned cancellable_kinds_ = 0;    ///< a bit for each kind that `set_alarm` has been given
    std::size_t cancelled_timers_ = 0;  ///< those still in the queue
    std::size_t background_events_ = 0;
    std::vector<Event> waiting_deadlines_;
    std::size_t fired_deadlines_ = 0;  ///< within `waiting_deadlines_`
    std::optional<Outcome> outcome_;
    std::vector<Agent*> agents_;
    std::vector<Observer*> observers_;
    std::array<Agent*, kEventKinds> routes_{};
    std::array<std::uint64_t, kEventKinds> happened_{};
    std::vector<TimerSlot> timers_{1};
    std::vector<std::uint32_t> free_timers_;
    Arena arena_;
    MessagePool messages_;
    Fingerprint fingerprint_;
    EventQueue queue_;
};

}  // namespace hearsay
