#include "models/links/transport.hpp"

#include <cmath>

namespace hearsay {

Transport::Transport(const Settings& network, Topology& topology, RunContext& context, Simulator& simulator,
                     Ledger& ledger)
    : topology_(topology),
      simulator_(simulator),
      ledger_(ledger),
      profiles_(network, topology, context),
      latency_streams_(context.seed(), "latency"),
      erasure_streams_(context.seed(), "erasure"),
      compute_streams_(context.seed(), "compute"),
      is_noisy_(profiles_.links.any([](const LinkProfile& link) { return link.noise > 0; })) {
    for (const Settings& fault : network["faults"].items()) faults_.push_back(fault.make(kFault, topology.graph));
    if (const Settings churn = network["node"]["churn"])
        churn_.emplace(churn, topology.graph.nodes() - (topology.has_server ? 1 : 0), context);
    may_lose_ = is_lossy();
}

bool Transport::is_lossy() const {
    return churn_ || !faults_.empty() ||
           profiles_.links.any([](const LinkProfile& link) { return link.erasure != nullptr; });
}

bool Transport::computes_in_no_time() const {
    return profiles_.nodes.any([&](const NodeProfile& node) {
        for (std::uint32_t round = 0; round < 8; ++round) {
            if (node.compute(compute_streams_, {.round = round}) > Time{}) return false;
        }
        return true;
    });
}

void Transport::start() {
    const std::size_t links = topology_.graph.link_count();
    const auto& [of_links, of_nodes] = profiles_;
    if (!topology_.bandwidth.empty() ||
        of_links.any([](const LinkProfile& link) { return link.bandwidth.is_limited(); }))
        link_queues_.resize(links);
    if (of_nodes.any([](const NodeProfile& node) { return node.uplink.is_limited(); }))
        uplinks_.resize(topology_.graph.nodes());
    if (of_nodes.any([](const NodeProfile& node) { return node.downlink.is_limited(); }))
        downlinks_.resize(topology_.graph.nodes());
    if (of_links.any([](const LinkProfile& link) { return link.latency.distribution && !link.reorders; })) {
        last_arrivals_.resize(links);
        if (!downlinks_.empty()) last_first_bits_.resize(links);
    }
    if (may_lose_) erasure_states_.resize(links);
    simulator_.route(EventKind::downlink, *this);
    simulator_.route(EventKind::nack, *this);
}

void Transport::prefetch(std::uint32_t link) const {
    if (!link_queues_.empty()) __builtin_prefetch(link_queues_.data() + link);
    if (!last_arrivals_.empty()) __builtin_prefetch(last_arrivals_.data() + link);
}

inline Time Transport::latency(std::uint32_t link, const DrawKey& key) const {
    const LinkProfile& profile = profiles_.links[link];
    const bool from_file =
        !topology_.latency.empty() && !profile.latency_overridden && !std::isnan(topology_.latency[link]);
    return from_file ? Time::from_seconds(topology_.latency[link]) : profile.latency(latency_streams_, key);
}

void Transport::send(std::uint32_t from, std::uint32_t to, std::uint32_t link, Message& message,
                     std::uint32_t attempt) {
    const LinkProfile& profile = profiles_.links[link];
    Flight flight{&message, from, to, link, attempt, message.bits + profile.header, simulator_.now(), {}};
    Traffic& traffic = ledger_.of_round(message.round);
    ++traffic.messages;
    traffic.bits += flight.bits.count;

    Passage passage{{flight.sent}, {flight.sent}};
    if (!uplinks_.empty()) profiles_.nodes[from].uplink.carry(passage, flight.bits, uplinks_[from]);
    if (!topology_.bandwidth.empty() && !profile.bandwidth_overridden && !std::isnan(topology_.bandwidth[link])) {
        Capacity::carry_at(topology_.bandwidth[link], passage, flight.bits, link_queues_[link]);
    } else if (!link_queues_.empty()) {
        profile.bandwidth.carry(passage, flight.bits, link_queues_[link]);
    }
    const Time delay = latency(link, flight.key());
    flight.arrival = passage.last.rounded_up() + delay;
    if (!last_arrivals_.empty() && !profile.reorders)
        flight.arrival = last_arrivals_[link] = std::max(last_arrivals_[link], flight.arrival);

    if (!downlinks_.empty() && profiles_.nodes[to].downlink.is_limited()) {
        queue_for_downlink(flight, passage.first.rounded_up() + delay);
    } else if (may_lose_) {
        land(flight);
    } else {
        simulator_.post(flight.arrival, EventKind::delivery, NodeId{to}, NodeId{from}, message, attempt);
    }
}

void Transport::queue_for_downlink(const Flight& flight, Time first_bit) {
    if (!last_first_bits_.empty() && !profiles_.links[flight.link].reorders) {
        first_bit = last_first_bits_[flight.link] = std::max(last_first_bits_[flight.link], first_bit);
    }
    if (free_slots_.empty()) {
        free_slots_.push_back(static_cast<std::uint32_t>(approaching_.size()));
        approaching_.emplace_back();
    }
    const std::uint32_t slot = free_slots_.back();
    free_slots_.pop_back();
    approaching_[slot] = flight;
    MessagePool::hold(flight.message);
    simulator_.signal(first_bit, EventKind::downlink, NodeId{flight.to}, flight.message->round, flight.attempt,
                      NodeId{flight.from}, slot);
}

// The erasure model steps for every message, so a fault does not move its draws.
void Transport::land(const Flight& flight) {
    const DrawKey key = flight.key();
    const Erasure* erasure = profiles_.links[flight.link].erasure.get();
    Random random = erasure_streams_(key);
    const bool is_erased = erasure != nullptr && erasure->erases(erasure_states_[flight.link], random);
    std::optional<Time> blocked =
        churn_ ? churn_->away_until(flight.to, simulator_.now(), flight.arrival) : std::nullopt;
    for (const Fault& fault : faults_) blocked = std::max(blocked, fault(key, flight.sent));
    if (blocked) return lose(flight, EventKind::drop, *blocked);
    if (is_erased)
        return lose(flight, EventKind::erasure,
                    erasure->is_dead(erasure_states_[flight.link]) ? Time::never() : Time{});
    simulator_.post(flight.arrival, EventKind::delivery, NodeId{flight.to}, NodeId{flight.from}, *flight.message,
                    flight.attempt);
}

void Transport::lose(const Flight& flight, EventKind notice, Time retry) {
    simulator_.post(flight.arrival, notice, NodeId{flight.to}, NodeId{flight.from}, *flight.message, flight.attempt);
    const bool is_resent = resends(*flight.message);
    if (is_resent ? retry == Time::never() || flight.attempt == kMaxDetail : !tells_senders_) return;
    DrawKey key = flight.key();
    key.attempt = ~key.attempt;
    const Time known =
        flight.arrival + latency(topology_.graph.link(flight.to, flight.from).value_or(flight.link), key);
    simulator_.post(is_resent ? std::max(known, retry) : known, EventKind::nack, NodeId{flight.from}, NodeId{flight.to},
                    *flight.message, flight.attempt);
}

void Transport::handle(const Event& event) {
    const std::uint32_t node = index(event.node);
    if (event.kind() == EventKind::downlink) {
        Flight flight = approaching_[event.signal.slot];
        free_slots_.push_back(event.signal.slot);
        Passage passage{{event.time}, {flight.arrival}};
        Instant& queue = downlinks_[node];
        // A first bit's time was rounded up: a queue that fell free within that tick has not stood idle.
        if (queue.whole + Time{1} == event.time && !profiles_.nodes[node].downlink.trace) passage.first = queue;
        profiles_.nodes[node].downlink.carry(passage, flight.bits, queue);
        flight.arrival = std::max(passage.last.rounded_up(), event.time);
        if (erasure_states_.empty()) {
            simulator_.post(flight.arrival, EventKind::delivery, event.node, event.peer, *flight.message,
                            flight.attempt);
        } else {
            land(flight);
        }
        simulator_.messages().release(flight.message);
    } else if (resends(*event.message)) {
        send(node, index(event.peer), topology_.graph.link(node, index(event.peer)).value(), *event.message,
             event.detail() + 1);
    } else {
        simulator_.agents()[node]->handle(event);
    }
}

void Transport::send_silence(std::uint32_t from, std::uint32_t to, std::uint32_t round, std::uint32_t phase,
                             Time wait) {
    const Time delay = wait + latency(topology_.graph.link(from, to).value(), {from, to, round, phase});
    simulator_.signal(simulator_.now() + delay, EventKind::silence, NodeId{to}, round, phase, NodeId{from});
}

void Transport::send_free(std::uint32_t from, std::uint32_t to, Message& message) {
    ++free_messages_;
    simulator_.post(simulator_.now(), EventKind::delivery, NodeId{to}, NodeId{from}, message);
}

double Transport::noise(std::uint32_t from, std::uint32_t to) const {
    return profiles_.links[profiles_.links.chosen.empty() ? 0 : topology_.graph.link(from, to).value()].noise;
}

void Transport::count_fates(Figures& figures) const {
    std::uint64_t pending = 0;
    std::uint64_t pending_free = 0;
    const std::uint32_t nodes = topology_.graph.nodes();
    simulator_.queue().for_each([&](const Event& event) {
        if (event.kind() > EventKind::drop && event.kind() != EventKind::downlink) return;
        ++(std::max(index(event.node), index(event.peer)) >= nodes ? pending_free : pending);
    });
    figures.set("delivered",
                static_cast<double>(simulator_.happened(EventKind::delivery) + pending_free - free_messages_));
    figures.set("erased", static_cast<double>(simulator_.happened(EventKind::erasure)));
    figures.set("dropped", static_cast<double>(simulator_.happened(EventKind::drop)));
    figures.set("in_flight", static_cast<double>(pending));
}

}  // namespace hearsay
