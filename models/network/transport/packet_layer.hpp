#pragma once

#include <map>
#include "models/network/transport/medium.hpp"

namespace hearsay {

/// Draws the losses of a flight's packets, and sends the lost ones again.
///
/// A medium carries all of a message's packets as one flight, and the lost ones together as the next. So a message
/// costs events only for each round of losses, however many packets it has.
class PacketLayer {
public:
    /// The packets of one message that are still missing at one receiver.
    struct Retry {
        void visit(StateVisit& state) { state.keep("flight", flight, "packets", packets, "first_sent", first_sent); }

        Flight flight{};                     ///< as it will be sent; it holds its message
        std::vector<std::uint32_t> packets;  ///< ascending
        Time first_sent;
    };

    /// How a message has ended at a receiver.
    struct Reception {
        Passing passing;
        Message* part = nullptr;  ///< what came of it, if that is to be delivered; the caller holds it
    };

    PacketLayer(const Profiles& profiles, Simulator& kernel, Transport& transport)
        : profiles_(profiles), kernel_(kernel), transport_(transport) {}

    /// As a flight lands. Empty if some of its packets will be sent again. `is_cut`: it is lost as a whole.
    std::optional<Reception> receive(const Flight& flight, bool is_cut);
    /// The retry that this `nack` starts; null if the nack is for a whole message.
    const Retry* take_due(const Event& nack);
    /// Messages that wait for a retry.
    [[nodiscard]] std::size_t held() const { return due_.size(); }

    void visit(StateVisit& state) { state.keep("retries", retries_, "free", free_, "due", due_); }

private:
    [[nodiscard]] Bits payload_of(const Flight& flight, std::uint32_t packet) const;
    [[nodiscard]] Time time_of_retry(const Flight& flight, const Retry& before) const;
    void schedule(const Flight& flight, Retry retry, Time time);
    Retry end_retry(const Flight& flight);

    const Profiles& profiles_;
    Simulator& kernel_;
    Transport& transport_;
    std::vector<Retry> retries_{1};  ///< by `Flight::retry`, which counts from 1
    std::vector<std::uint32_t> free_;
    /// The retries whose nack is pending, by its time, its sender, its receiver and their own number.
    std::map<std::array<std::int64_t, 4>, std::uint32_t> due_;
    std::vector<bool> is_lost_;  ///< scratch space
};

}  // namespace hearsay
