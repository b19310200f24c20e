#pragma once

#include <array>
#include <string_view>

#include "sim/core/message.hpp"

namespace hearsay {

/// The numbers are stored in traces. The first four kinds carry a message.
enum class EventKind : std::uint8_t {
    delivery,     ///< a message arrives; the detail is its attempt, or the levels heard of a channel use
    erasure,      ///< notice that the link lost a message
    drop,         ///< notice that a fault or an absent node lost a message
    nack,         ///< the sender learns of a loss
    silence,      ///< notice that a neighbour sent nothing this round
    activation,   ///< a node starts a round and its links come up; a detail names an exchange on one gossip edge
    compute,      ///< a node's compute time ends
    halt,         ///< a node has made its last update
    timer,        ///< the detail is the timer's tag
    downlink,     ///< a message's first bit reaches a shared downlink
    channel_use,  ///< one use of a broadcast channel begins; or, with a detail, that many slots of a learning run end
    flow_end,     ///< the last bit of a routed message leaves its sender
    reshare,      ///< flows have started or a capacity has changed, so the links are shared anew
};

constexpr std::array<std::string_view, 13> kEventKindNames{"delivery",    "erasure",  "drop",   "nack",  "silence",
                                                           "activation",  "compute",  "halt",   "timer", "downlink",
                                                           "channel_use", "flow_end", "reshare"};

constexpr std::string_view name(EventKind kind) { return kEventKindNames[static_cast<std::size_t>(kind)]; }
constexpr bool carries_message(EventKind kind) { return kind <= EventKind::nack; }
constexpr bool can_be_cancelled(EventKind kind) {
    return kind == EventKind::timer || kind == EventKind::flow_end || kind == EventKind::reshare;
}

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
    EventKind kind = EventKind::timer;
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
