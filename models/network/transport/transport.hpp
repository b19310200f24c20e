#pragma once

#include "models/network/nodes/availability.hpp"
#include "models/network/transport/faults.hpp"
#include "models/network/transport/link_events.hpp"
#include "models/network/transport/medium.hpp"
#include "models/network/transport/packet_layer.hpp"
#include "models/network/transport/traffic.hpp"

namespace hearsay {

/// In a silence's detail, beside its exchange: the sender is still there for the round's later exchanges.
constexpr std::uint32_t kThisExchangeOnly = 1U << 16U;

/// What became of the messages so far.
struct MessageOutcomes {
    double delivered = 0;
    double erased = 0;
    double dropped = 0;
    double in_flight = 0;
};

/// The layer between the agents and the medium. It does what is the same on every medium: counting, scripted faults,
/// absent receivers, links that are down, packets, resending and energy. Each message ends as a delivery, or as a
/// notice of its loss.
class Transport final : public Agent {
public:
    Transport(Topology& topology, RunContext& context, Simulator& kernel, const MediumFactory& make_medium);

    /// Messages of these phases, a bit for each, are sent until they arrive.
    void resend_phases(std::uint32_t phases) { resent_phases_ |= phases; }
    /// Without rounds, senders hear of each loss that is not resent, and a resend waits for an absent node's return.
    void serve_asynchronous_agents() { is_asynchronous_ = waits_for_links_ = true; }
    /// A message that is resent waits for its link to come up again. Otherwise the link's going down loses it for good.
    void wait_for_links() { waits_for_links_ = true; }
    [[nodiscard]] bool waits_for_links() const { return waits_for_links_; }
    [[nodiscard]] bool is_asynchronous() const { return is_asynchronous_; }
    void start() override;
    /// After the agents have started.
    void start_links() {
        if (link_events_) link_events_->start();
    }

    /// Returns whether the message is transmitted. It is not if all its receivers are away.
    bool send(std::uint32_t from, const Recipients& recipients, Message& message, std::uint32_t attempt = 0) {
        futile_flights_ = 0;
        const Bits bits = medium_->send(from, recipients, message, attempt);
        ledger_.of_round(message.round).messages += recipients.nodes.size();
        count_bits(from, recipients, message, bits);
        return futile_flights_ < recipients.nodes.size();
    }
    void send(std::uint32_t from, std::uint32_t to, Message& message, std::uint32_t attempt = 0);
    /// Counts a message once, if at least one link carries it. `weight` scales its sender's quantization error.
    void charge(const Message& message, const MessageCost& cost, double weight) {
        Traffic& traffic = ledger_.of_round(message.round);
        if (cost.variance != 0) traffic.quantization_variance += weight * weight * cost.variance;
        const bool is_analog = summing_ != nullptr && message.sender < topology_.workers();
        if (is_analog) return;
        traffic.broadcast_bits += message.bits.count;
        traffic.nominal_bits += cost.nominal_bits;
    }
    /// Tells a receiver, from time `at` and at no cost, that nothing comes in this round from this exchange on.
    void send_silence(std::uint32_t from, std::uint32_t to, std::uint32_t round, std::uint32_t detail, Time at);
    /// An idealised message: instant, certain and not counted.
    void send_free(std::uint32_t from, std::uint32_t to, Message& message);
    /// Whether this notice of a loss is final, so that its message is not resent.
    bool is_final(const Event& notice) { return !is_resent(*notice.message, index(notice.node), notice.time); }

    /// For media: a flight that is sent now.
    [[nodiscard]] Flight flight(std::uint32_t from, std::uint32_t to, std::uint32_t link, Message& message,
                                std::uint32_t attempt) const {
        if (retried_ != nullptr) [[unlikely]]
            return *retried_;
        return {&message,      from,         to, link, attempt, profiles_.links[link].wire_bits(message.bits),
                kernel_.now(), kernel_.now()};
    }
    /// For media: when the flight's link is first down, if that is before `until`.
    [[nodiscard]] std::optional<Time> link_failure(const Flight& flight, Time until) const {
        return link_events_ ? topology_.contacts->first_down(flight.ends(), flight.sent, until) : std::nullopt;
    }
    /// For media: whether the receiver is away, so that the flight may be landed now and costs no bits, time or
    /// energy. It then has its time of arrival.
    bool is_futile(Flight& flight) { return availability_.has_churn() && finds_nobody(flight); }
    /// For media: whether a scripted fault cuts the flight. Its receiver then spends no energy on it.
    [[nodiscard]] bool is_cut(const Flight& flight) const {
        return faults_.blocks(flight.key(), flight.sent).has_value();
    }
    /// For media: turns a flight into its delivery, or into the notice of its loss.
    void land(const Flight& flight, Passing passing) {
        if (passing != Passing::intact || may_drop_ || packets_) return judge(flight, passing);
        post(flight, events::kDelivery);
    }

    /// The same, in full. `blocked_until` is for a fault that only the medium knows of.
    void judge(Flight flight, Passing passing, std::optional<Time> blocked_until = {});

    /// When the sender of a flight that has landed could learn of its loss.
    [[nodiscard]] Time time_of_notice(const Flight& flight) const;
    /// Whether the message is sent until it arrives.
    [[nodiscard]] bool is_reliable(const Message& message) const {
        return (resent_phases_ >> (message.phase & 31U) & 1U) != 0;
    }
    /// Whether the scenario lets some link deliver a part of a message.
    [[nodiscard]] bool allows_partial() const {
        return profiles_.links.any([](const LinkProfile& link) { return link.packets.is_partial; });
    }

    [[nodiscard]] bool has_delivered_parts() const { return has_delivered_parts_; }

    /// Null unless links come and go in time.
    [[nodiscard]] LinkEvents* link_events() const { return link_events_.get(); }
    /// Whether a link's going down has lost a message that was not resent, or that still waits for the link.
    [[nodiscard]] bool has_lost_to_links() const {
        return has_lost_to_links_ || (link_events_ && link_events_->holds_messages());
    }

    /// Null unless some node has a `power`.
    EnergyMeter* energy() { return energy_.get(); }
    void spend(std::uint32_t node, Effort effort, Time from, Time until) {
        if (energy_ && until > from) [[unlikely]]
            meter(node, effort, from, until);
    }

    /// Call before the run starts.
    void watch(FlightObserver& observer) { observer_ = &observer; }
    [[nodiscard]] FlightObserver* observer() const { return observer_; }
    /// For receivers: a delivered message is not used in its own exchange. It may be null, for a notice.
    void note_disuse(const Message* message, std::uint32_t receiver, Disuse disuse) {
        if (observer_ != nullptr && message != nullptr) observer_->note_disuse(*message, receiver, disuse);
    }

    Simulator& kernel() { return kernel_; }
    TrafficLedger& ledger() { return ledger_; }
    [[nodiscard]] const TrafficLedger& ledger() const { return ledger_; }
    Availability& availability() { return availability_; }
    [[nodiscard]] const Availability& availability() const { return availability_; }
    [[nodiscard]] const FaultSchedule& faults() const { return faults_; }
    [[nodiscard]] const Medium& medium() const { return *medium_; }
    Medium& medium() { return *medium_; }
    /// The medium, if it delivers only sums; otherwise null.
    [[nodiscard]] SummingMedium* summing_medium() const { return summing_; }
    [[nodiscard]] bool is_noisy() const { return is_noisy_; }
    [[nodiscard]] bool is_lossy() const { return may_drop_ || medium_->is_lossy(); }
    /// Whether this node's messages to or from different nodes wait for one another.
    [[nodiscard]] bool shares_queue(std::uint32_t node) const {
        return profiles_.nodes[node].uplink.is_limited() || profiles_.nodes[node].downlink.is_limited();
    }
    /// Counted from the events themselves.
    [[nodiscard]] MessageOutcomes count_outcomes() const;

    /// A sender learns of a loss, or a channel use ends.
    void handle(const Event& event) override;
    void visit(StateVisit& state) override;

private:
    void post(const Flight& flight, EventKind kind) {
        kernel_.post(flight.arrival, kind, NodeId{flight.to}, NodeId{flight.from}, *flight.message, flight.attempt);
    }
    void count_bits(std::uint32_t from, const Recipients& recipients, const Message& message, Bits bits) {
        Traffic& traffic = ledger_.of_round(message.round);
        add_bits(traffic.bits, bits.count);
        if (topology_.servers > 0) traffic.uplink_bits += part_toward_root(from, recipients, bits);
    }
    [[nodiscard]] bool has_packets(const Flight& flight) const;
    void deliver_part(Flight flight, Message& part);
    void lose_to_link(const Flight& flight);
    void send_packets_again(const PacketLayer::Retry& retry);
    bool is_resent(const Message& message, std::uint32_t receiver, Time arrival);
    bool finds_nobody(Flight& flight);
    [[nodiscard]] std::uint64_t part_toward_root(std::uint32_t from, const Recipients& recipients, Bits bits) const;
    void meter(std::uint32_t node, Effort effort, Time from, Time until);
    void lose(const Flight& flight, EventKind notice, Time retry);
    void resend(const Event& nack);

    const Topology& topology_;
    Simulator& kernel_;
    TrafficLedger ledger_;
    Profiles profiles_;
    Availability availability_;
    FaultSchedule faults_;
    std::unique_ptr<EnergyMeter> energy_;
    std::unique_ptr<Medium> medium_;
    std::unique_ptr<LinkEvents> link_events_;
    std::unique_ptr<PacketLayer> packets_;  ///< null unless packets can be lost
    const Flight* retried_ = nullptr;       ///< while lost packets are given to the medium
    SummingMedium* summing_ = nullptr;
    FlightObserver* observer_ = nullptr;
    Time min_delay_;
    bool is_noisy_ = false;
    bool may_drop_ = false;
    bool is_asynchronous_ = false;
    bool waits_for_links_ = false;
    bool has_lost_to_links_ = false;
    bool has_delivered_parts_ = false;
    std::uint32_t resent_phases_ = 0;
    std::uint64_t free_messages_ = 0;
    std::size_t futile_flights_ = 0;  ///< of the message that is being sent
};

}  // namespace hearsay
