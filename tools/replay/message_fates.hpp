#pragma once

#include "tools/replay/replayer.hpp"

namespace hearsay {

/// Why one message took its time, and whether its receiver used it.
struct MessageFate {
    static constexpr std::array<const char*, 5> kPartNames{"queueing", "slot_wait", "transmission", "propagation",
                                                           "resending"};

    /// "queueing 2ms, transmission 1ms; bottleneck: link 0 → 1; late"
    [[nodiscard]] std::string describe() const;
    [[nodiscard]] Json to_json() const;

    /// They add up to the time since the message was first sent. Empty if its medium does not tell.
    std::optional<std::array<Time, kPartNames.size()>> parts{};
    std::string bottleneck{};
    std::optional<Disuse> disuse{};
};

const char* name_of(Disuse disuse);

/// The fates of the messages that a filter accepts. A trace does not store them, so its run is executed again.
class MessageFates final : private FlightObserver {
public:
    /// Throws as Replayer does.
    MessageFates(TraceFile& trace, Lab& lab, const EventFilter& filter);

    /// Null unless that event is the arrival of an accepted message.
    [[nodiscard]] const MessageFate* find(std::uint64_t event) const;

private:
    /// A message and its receiver. The address serves as the message's identity for as long as anything holds it.
    using Addressed = std::pair<const Payload*, std::uint32_t>;

    DelayParts& delay_of(const Flight& flight) override;
    void note_disuse(const Message& message, std::uint32_t receiver, Disuse disuse) override;
    MessageFate end_flight(const EventRecord& arrival, const Addressed& message, Time sent, bool is_resend);

    std::map<std::pair<Addressed, Time>, DelayParts> in_flight_;  ///< the time is that of sending
    std::map<Addressed, Time> first_sent_;                        ///< of lost messages, which may be sent again
    std::map<Addressed, std::uint64_t> deliveries_;               ///< the number of the latest
    std::vector<std::uint64_t> numbers_;                          ///< ascending
    std::vector<MessageFate> fates_;
};

}  // namespace hearsay
