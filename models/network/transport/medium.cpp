#include <fmt/format.h>

#include "models/network/transport/transport.hpp"

namespace hearsay {
namespace {

/// Makes the arrival a child of the event that sent the flight, and lets go of its message.
template <class End>
void end_kept_flight(Simulator& kernel, const KeptFlight& flight, End end) {
    const std::uint64_t current = kernel.attribute_to(flight.cause);
    end();
    kernel.attribute_to(current);
    kernel.messages().release(flight.message);
}

}  // namespace

Flight MediumContext::flight(std::uint32_t from, const Recipients& to, std::size_t place, Message& message,
                             std::uint32_t attempt) const {
    return transport.flight(from, to.nodes[place], to.link(place), message, attempt);
}

void MediumContext::land(const Flight& flight, Passing passing) const { transport.land(flight, passing); }

KeptFlight MediumContext::keep(const Flight& flight) const {
    MessagePool::hold(flight.message);
    return {flight, kernel.events()};
}

void MediumContext::land(const KeptFlight& flight, Passing passing) const {
    end_kept_flight(kernel, flight, [&] { transport.land(flight, passing); });
}

void MediumContext::drop(const KeptFlight& flight, Time healed) const {
    end_kept_flight(kernel, flight, [&] { transport.judge(flight, Passing::intact, healed); });
}

void MediumContext::give_up(const Flight& flight, std::string_view cause) const {
    kernel.end({Status::stalled,
                fmt::format("the message of round {} from node {} to node {} can never arrive: {}",
                            flight.message->round, flight.from, flight.to, cause),
                NodeId{flight.from}});
}

void MediumContext::use_channel(Time end, std::uint32_t node, std::uint32_t round, std::uint32_t slots) const {
    kernel.signal(end, events::kChannelUse, NodeId{node}, round, std::min(slots, kMaxDetail), NodeId::none, slots);
}

void MediumContext::spend(std::uint32_t node, Effort effort, Time from, Time until) const {
    transport.spend(node, effort, from, until);
}

DelayParts* MediumContext::delay_of(const Flight& flight) const {
    return transport.observer() != nullptr ? &transport.observer()->delay_of(flight) : nullptr;
}

}  // namespace hearsay
