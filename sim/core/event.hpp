#pragma once

#include "sim/core/message.hpp"

namespace hearsay {

/// A number below kEventKinds. The models give each its meaning; the kernel knows only its own timers.
enum class EventKind : std::uint8_t {};
constexpr std::size_t kEventKinds = 16;
constexpr EventKind kTimerEvent{8};

/// The first four kinds carry a message.
constexpr bool carries_message(EventKind kind) { return kind < EventKind{4}; }

constexpr std::uint32_t kMaxDetail = (1U << 20U) - 1;

/// A pending event: plain data, half a cache line.
struct Event {
    struct Signal {
        std::uint32_t round;
        std::uint32_t slot;  ///< private to whoever scheduled the event; never hashed
    };

    Time time;
    NodeId node;
    NodeId peer;
    union {
        Message* message;
        Signal signal;
    };
    std::uint64_t stamp;  ///< parent : 40, detail : 20, kind : 4

    [[nodiscard]] EventKind kind() const { return static_cast<EventKind>(stamp & 15U); }
    [[nodiscard]] std::uint32_t detail() const { return static_cast<std::uint32_t>(stamp >> 4U) & kMaxDetail; }
    /// The number of the event that caused this one, which is usually the one that scheduled it; 0 for the set-up.
    [[nodiscard]] std::uint64_t parent() const { return stamp >> 24U; }
    [[nodiscard]] std::uint32_t round() const { return carries_message(kind()) ? message->round : signal.round; }
    void visit(StateVisit& state);
};

/// The logical fields of an event that has happened: what fingerprints hash and traces store.
struct EventRecord {
    std::uint64_t number = 0;  ///< from 1
    std::uint64_t parent = 0;
    Time time;
    NodeId node = NodeId::none;
    NodeId peer = NodeId::none;
    std::uint32_t round = 0;
    std::uint32_t phase = 0;
    std::uint32_t detail = 0;
    EventKind kind = kTimerEvent;
    Bits bits;
    std::uint64_t digest = 0;
};

/// Sees every event before its handler runs. It may read anything and changes nothing.
class Observer {
public:
    virtual ~Observer() = default;
    virtual void observe(const EventRecord& record, const Payload* payload) = 0;
};

}  // namespace hearsay
