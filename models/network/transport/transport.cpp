#include "models/network/transport/transport.hpp"

namespace hearsay {

Transport::Transport(Topology& topology, RunContext& context, Simulator& kernel, const MediumFactory& make_medium)
    : topology_(topology),
      kernel_(kernel),
      profiles_(context.scenario["network"], topology, context),
      availability_(context.scenario["network"], topology, profiles_.nodes, context, kernel),
      faults_(context.scenario["network"]["faults"], topology.graph) {
    if (profiles_.nodes.any([](const NodeProfile& node) { return node.power.has_value(); }))
        energy_ = std::make_unique<EnergyMeter>(profiles_.nodes, topology.graph.nodes());
    if (topology.contacts) link_events_ = std::make_unique<LinkEvents>(topology, kernel);
    medium_ = make_medium({kernel, topology, profiles_, *this, context, context.seed()});
    summing_ = dynamic_cast<SummingMedium*>(medium_.get());
    is_noisy_ = medium_->is_noisy();
    may_drop_ = availability_.has_churn() || !faults_.empty() || link_events_;
    if (medium_->is_lossy() && profiles_.links.any([](const LinkProfile& link) { return link.packets.bits > 0; }))
        packets_ = std::make_unique<PacketLayer>(profiles_, kernel, *this);
    if (availability_.has_churn()) min_delay_ = medium_->min_delay();
}

void Transport::start() {
    medium_->start();
    kernel_.route(events::kNack, *this);
    kernel_.route(events::kChannelUse, *this);
    if (!link_events_) return;
    kernel_.route(events::kLinkUp, *link_events_);
    kernel_.route(events::kLinkDown, *link_events_);
}

void Transport::meter(std::uint32_t node, Effort effort, Time from, Time until) {
    if (effort == Effort::receive)
        until = std::min(until, availability_.next_departure(node, std::max(from, kernel_.now())));
    if (until <= from) return;
    energy_->begin(node, effort, from);
    energy_->end(node, effort, until);
    energy_->advance(kernel_.now());
}

void Transport::send(std::uint32_t from, std::uint32_t to, Message& message, std::uint32_t attempt) {
    send(from, {std::span(&to, 1), topology_.graph.link(from, to).value()}, message, attempt);
}

// One transmission to a parent and to children is divided evenly among them.
std::uint64_t Transport::part_toward_root(std::uint32_t from, const Recipients& recipients, Bits bits) const {
    const bool goes_up = std::ranges::binary_search(recipients.nodes, topology_.parent(from));
    return goes_up ? bits.count / recipients.nodes.size() : 0;
}

void Transport::send_silence(std::uint32_t from, std::uint32_t to, std::uint32_t round, std::uint32_t detail, Time at) {
    const Time delay = availability_.away_until(from, at)
                           ? min_delay_
                           : medium_->notice_delay(topology_.graph.link(from, to).value(), {from, to, round, detail});
    kernel_.signal(at + delay, events::kSilence, NodeId{to}, round, detail, NodeId{from});
    medium_->note_silence(from, round, detail & ~kThisExchangeOnly);
}

void Transport::send_free(std::uint32_t from, std::uint32_t to, Message& message) {
    ++free_messages_;
    kernel_.post(kernel_.now(), events::kDelivery, NodeId{to}, NodeId{from}, message);
}

// An absent node keeps its round clock by these notices, so a slow link of its own must not hold them up.
bool Transport::finds_nobody(Flight& flight) {
    const std::optional<Time> back = availability_.away_until(flight.to, flight.sent);
    if (is_asynchronous_ || !back || *back <= flight.sent + min_delay_) return false;
    flight.arrival = flight.sent + min_delay_;
    ++futile_flights_;
    return true;
}

// Analog answers have no bits to cut.
bool Transport::has_packets(const Flight& flight) const {
    return packets_ && profiles_.links[flight.link].packets.bits > 0 &&
           (summing_ == nullptr || flight.from == topology_.root());
}

void Transport::judge(Flight flight, Passing passing, std::optional<Time> blocked_until) {
    if (passing != Passing::link_down && link_failure(flight, std::min(flight.last_bit, flight.arrival)))
        passing = Passing::link_down;
    blocked_until = std::max(blocked_until, availability_.away_until(flight.to, flight.arrival));
    if (const auto block = faults_.blocks(flight.key(), flight.sent))
        blocked_until = std::max(blocked_until, std::optional(block->until));
    if (has_packets(flight)) {
        const auto reception = packets_->receive(flight, blocked_until || passing != Passing::intact);
        if (!reception) return;
        if (reception->part != nullptr) return deliver_part(flight, *reception->part);
        passing = std::max(passing, reception->passing);
    }
    if (passing == Passing::link_down && !waits_for_links_) return lose_to_link(flight);
    if (blocked_until || passing == Passing::link_down)
        return lose(flight, events::kDrop, blocked_until.value_or(Time{}));
    if (passing == Passing::intact) return post(flight, events::kDelivery);
    lose(flight, events::kErasure, passing == Passing::erased_for_good ? Time::never() : Time{});
}

void Transport::deliver_part(Flight flight, Message& part) {
    const DelayParts delay = observer_ != nullptr ? observer_->delay_of(flight) : DelayParts{};
    has_delivered_parts_ = true;
    flight.message = &part;
    if (observer_ != nullptr) observer_->delay_of(flight) = delay;
    post(flight, events::kDelivery);
    kernel_.messages().release(&part);
}

// The receiver expects a resend after the drop, so a silence follows it.
void Transport::lose_to_link(const Flight& flight) {
    has_lost_to_links_ = true;
    post(flight, events::kDrop);
    const Message& message = *flight.message;
    if (!is_resent(message, flight.to, flight.arrival)) return;
    kernel_.signal(flight.arrival, events::kSilence, NodeId{flight.to}, message.round,
                   message.draw_phase() | kThisExchangeOnly, NodeId{flight.from});
}

Time Transport::time_of_notice(const Flight& flight) const {
    DrawKey key = flight.key();
    key.attempt = ~key.attempt;
    const std::uint32_t way_back = topology_.graph.link(flight.to, flight.from).value_or(flight.link);
    return flight.arrival + medium_->notice_delay(way_back, key);
}

bool Transport::is_resent(const Message& message, std::uint32_t receiver, Time arrival) {
    return is_reliable(message) && (is_asynchronous_ || !availability_.away_until(receiver, arrival));
}

void Transport::lose(const Flight& flight, EventKind notice, Time retry) {
    post(flight, notice);
    const bool will_resend = is_resent(*flight.message, flight.to, flight.arrival);
    const bool is_hopeless = retry == Time::never() || flight.attempt == kMaxDetail;
    const bool tells_sender = will_resend ? !is_hopeless : is_asynchronous_;
    if (!tells_sender) return;
    const Time known = time_of_notice(flight);
    kernel_.post(will_resend ? std::max(known, retry) : known, events::kNack, NodeId{flight.from}, NodeId{flight.to},
                 *flight.message, flight.attempt);
}

void Transport::handle(const Event& event) {
    if (event.kind() == events::kChannelUse) {
        ledger_.of_round(event.round()).channel_uses += event.signal.slot;
        return medium_->handle(event);
    }
    if (const PacketLayer::Retry* retry = packets_ ? packets_->take_due(event) : nullptr)
        return send_packets_again(*retry);
    if (is_reliable(*event.message)) return resend(event);
    kernel_.agents()[index(event.node)]->handle(event);
}

void Transport::send_packets_again(const PacketLayer::Retry& retry) {
    const Flight flight = retry.flight;
    if (availability_.is_away(flight.from)) return judge(flight, Passing::intact, flight.sent);
    if (link_events_ && topology_.contacts->first_down(flight.ends(), retry.first_sent, flight.sent))
        return judge(flight, Passing::link_down);
    const Recipients recipient{std::span(&flight.to, 1), flight.link};
    retried_ = &flight;
    const Bits bits = medium_->send(flight.from, recipient, *flight.message, flight.attempt);
    retried_ = nullptr;
    count_bits(flight.from, recipient, *flight.message, bits);
}

void Transport::resend(const Event& nack) {
    const std::uint32_t sender = index(nack.node);
    Message& message = *nack.message;
    const std::optional<Time> back = availability_.away_until(sender, nack.time);
    const bool lacks_link =
        link_events_ && waits_for_links_ && !topology_.contacts->is_up({sender, index(nack.peer)}, nack.time);
    if (!back && lacks_link) return link_events_->hold_until_up(nack);
    if (!back) return send(sender, index(nack.peer), message, nack.detail() + 1);
    const std::uint32_t detail = message.draw_phase() | kThisExchangeOnly;
    if (!is_asynchronous_) return send_silence(sender, index(nack.peer), message.round, detail, nack.time);
    if (*back != Time::never()) kernel_.post(*back, events::kNack, nack.node, nack.peer, message, nack.detail());
}

MessageOutcomes Transport::count_outcomes() const {
    std::uint64_t pending = medium_->held() + (packets_ ? packets_->held() : 0);
    std::uint64_t pending_free = 0;
    const std::uint32_t nodes = topology_.graph.nodes();
    kernel_.queue().for_each([&](const Event& event) {
        if (!events::is_arrival(event.kind())) return;
        const bool is_free = std::max(index(event.node), index(event.peer)) >= nodes;
        ++(is_free ? pending_free : pending);
    });
    return {static_cast<double>(kernel_.happened(events::kDelivery) + pending_free - free_messages_),
            static_cast<double>(kernel_.happened(events::kErasure)),
            static_cast<double>(kernel_.happened(events::kDrop)), static_cast<double>(pending)};
}

void Transport::visit(StateVisit& state) {
    state.keep("ledger", ledger_, "medium", *medium_, "free_messages", free_messages_, "availability", availability_);
    if (energy_) state.keep("energy", *energy_);
    if (link_events_) state.keep("link_events", *link_events_, "has_lost_to_links", has_lost_to_links_);
    if (packets_) state.keep("packets", *packets_, "has_delivered_parts", has_delivered_parts_);
}

}  // namespace hearsay
