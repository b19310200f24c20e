#pragma once

#include <string>
#include "sim/core/message.hpp"
#include "sim/core/types.hpp"

namespace hearsay {

struct Flight;

/// Where a flight's time went, as far as its medium knows. The rest of its delay is queueing.
struct DelayParts {
    Time slot_wait{};  ///< it was next in its queue, but the channel was not its sender's
    Time transmission{};
    Time propagation{};
    Time resending{};          ///< slots that collisions have wasted
    Time earlier_packets{};    ///< before the flight was sent, if it carries lost packets again
    std::string bottleneck{};  ///< the link, uplink or downlink that limited its rate for longest
};

/// Why a delivered message was not used in its own exchange.
enum class Disuse : std::uint8_t { late, late_but_kept, skipped };

/// Learns what a trace does not store about each message. It changes nothing, and ordinary runs have none.
class FlightObserver {
public:
    virtual ~FlightObserver() = default;
    /// For the medium to fill in, before the flight arrives.
    virtual DelayParts& delay_of(const Flight& flight) = 0;
    virtual void note_disuse(const Message& message, std::uint32_t receiver, Disuse disuse) = 0;
};

}  // namespace hearsay
