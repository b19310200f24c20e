#include "tools/replay/message_fates.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "models/network/transport/medium.hpp"
#include "sim/config/units.hpp"

namespace hearsay {

const char* name_of(Disuse disuse) {
    return std::array{"late", "late_but_kept", "skipped"}.at(static_cast<std::size_t>(disuse));
}

std::string MessageFate::describe() const {
    Lines times;
    for (std::size_t at = 0; parts && at < parts->size(); ++at) {
        if (parts->at(at) > Time{})
            times.push_back(fmt::format("{} {}", kPartNames.at(at), format_time(parts->at(at))));
    }
    if (times.empty()) times.emplace_back(parts ? "no delay" : "no delay breakdown is available");
    std::string text = fmt::format("{}", fmt::join(times, ", "));
    if (!bottleneck.empty()) text += "; bottleneck: " + bottleneck;
    return disuse ? fmt::format("{}; {}", text, name_of(*disuse)) : text;
}

Json MessageFate::to_json() const {
    Json json = Json::object();
    for (std::size_t at = 0; parts && at < parts->size(); ++at) json["delay_ns"][kPartNames.at(at)] = parts->at(at).ns;
    if (!bottleneck.empty()) json["bottleneck"] = bottleneck;
    if (disuse) json["unused"] = name_of(*disuse);
    return json;
}

MessageFates::MessageFates(TraceFile& trace, Lab& lab, const EventFilter& filter) {
    std::uint64_t last = 0;
    trace.scan(filter, [&](const EventRecord& event) { last = event.number; });
    Replayer replayer(trace, lab, {}, this);
    replayer.listener = [&](const EventRecord& event, const Payload* payload) {
        if (!events::is_arrival(event.kind)) return;
        const Addressed message{payload, index(event.node)};
        const EventRecord sending = trace.beginning_of(event);
        MessageFate fate = end_flight(event, message, sending.time, sending.kind == events::kNack && event.detail > 0);
        if (event.kind == events::kDelivery) deliveries_[message] = event.number;
        if (!filter.accepts(event)) return;
        numbers_.push_back(event.number);
        fates_.push_back(std::move(fate));
    };
    replayer.run_to(last);
}

const MessageFate* MessageFates::find(std::uint64_t event) const {
    const auto found = std::ranges::lower_bound(numbers_, event);
    return found != numbers_.end() && *found == event ? &fates_[found - numbers_.begin()] : nullptr;
}

DelayParts& MessageFates::delay_of(const Flight& flight) {
    return in_flight_[{{&flight.message->payload, flight.to}, flight.sent}];
}

void MessageFates::note_disuse(const Message& message, std::uint32_t receiver, Disuse disuse) {
    const std::uint64_t delivery = deliveries_.at({&message.payload, receiver});
    if (const MessageFate* fate = find(delivery)) fates_[fate - fates_.data()].disuse = disuse;
}

MessageFate MessageFates::end_flight(const EventRecord& arrival, const Addressed& message, Time sent, bool is_resend) {
    const Time first_sent = is_resend ? first_sent_.at(message) : sent;
    if (arrival.kind != events::kDelivery) first_sent_[message] = first_sent;
    const auto flight = in_flight_.extract({message, sent});
    if (flight.empty()) return {};
    const DelayParts& known = flight.mapped();
    const Time explained = known.slot_wait + known.transmission + known.propagation + known.resending;
    return {std::array{arrival.time - sent - explained, known.slot_wait, known.transmission, known.propagation,
                       known.resending + known.earlier_packets + (sent - first_sent)},
            known.bottleneck};
}

}  // namespace hearsay
