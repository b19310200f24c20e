#pragma once

#include <array>
#include <string_view>

#include "sim/core/event.hpp"

// The kinds of event in a network. Traces and fingerprints store their numbers.
namespace hearsay::events {

constexpr EventKind kDelivery{0};          ///< a message arrives; the detail is its attempt, or the levels received
constexpr EventKind kErasure{1};           ///< notice that the link lost a message
constexpr EventKind kDrop{2};              ///< notice that a fault or an absent node lost a message
constexpr EventKind kNack{3};              ///< the sender learns of a loss
constexpr EventKind kSilence{4};           ///< notice that a neighbour sent nothing in this round
constexpr EventKind kActivation{5};        ///< a node starts a round; a detail names an exchange on one gossip edge
constexpr EventKind kCompute{6};           ///< a node's compute time ends
constexpr EventKind kHalt{7};              ///< a node has made its last update
constexpr EventKind kTimer = kTimerEvent;  ///< the detail is the timer's tag
constexpr EventKind kDownlink{9};          ///< a message's first bit reaches a shared downlink
constexpr EventKind kChannelUse{10};       ///< a broadcast channel's use begins; with a detail, that many slots end
constexpr EventKind kFlowEnd{11};          ///< the last bit of a routed message leaves its sender
constexpr EventKind kReshare{12};          ///< flows have started or a capacity has changed, so rates change
constexpr EventKind kAck{13};              ///< a user tells the transmitter how many levels of a channel use it heard
constexpr EventKind kLinkUp{14};           ///< the link between the node and its peer comes up
constexpr EventKind kLinkDown{15};         ///< that link goes down

constexpr std::array<std::string_view, 16> kNames{
    "delivery", "erasure",  "drop",        "nack",     "silence", "activation", "compute", "halt",
    "timer",    "downlink", "channel_use", "flow_end", "reshare", "ack",        "link_up", "link_down"};

constexpr std::string_view name(EventKind kind) { return kNames.at(static_cast<std::size_t>(kind)); }

/// Whether the event ends a message's flight, as a delivery or as a loss.
constexpr bool is_arrival(EventKind kind) { return kind <= kDrop; }
constexpr bool is_link_change(EventKind kind) { return kind >= kLinkUp; }

}  // namespace hearsay::events
