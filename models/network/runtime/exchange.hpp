#pragma once

#include <map>

#include "models/network/graph/link_table.hpp"
#include "models/network/runtime/inbox.hpp"
#include "models/network/transport/transport.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

enum class OnMissing : std::uint8_t { keep_own, last_received, retransmit };

/// One sender's message in a closed exchange, with its weight in a sum.
struct ReceivedMessage {
    Message* message;  ///< null if it is missing
    double weight;
    std::uint32_t sender;

    void visit(StateVisit& state) { state.keep("message", message, "weight", weight, "sender", sender); }
};

/// (round − 1) · period
inline Time scheduled_start(Time period, std::uint32_t round) {
    Time start;
    if (__builtin_mul_overflow(period.ns, round - 1, &start.ns)) fail_time_overflow();
    return start;
}

/// What the exchanges of all nodes share: the rules, and the state that few runs need.
class Exchanges {
public:
    /// For the keys that the scenario leaves out.
    struct Defaults {
        OnMissing on_missing = OnMissing::keep_own;
        bool catches_up = false;         ///< if exchanges may close early
        bool has_own_condition = false;  ///< the algorithm may close an exchange itself
    };

    Exchanges(const Graph& graph, Transport& transport)
        : graph_(graph), kernel_(transport.kernel()), transport_(transport) {}
    /// Reads the keys of `round_parameters`. Only a protocol in rounds calls this.
    void configure(const Settings& algorithm, Defaults defaults, std::size_t message_bytes);

    [[nodiscard]] bool has_deadline() const { return deadline_.has_value(); }
    /// The number of messages with which an exchange closes; 0 if it waits for all.
    [[nodiscard]] std::uint32_t wait_for() const { return wait_for_; }
    [[nodiscard]] bool has_own_condition() const { return has_own_condition_; }
    /// Whether an exchange may close while messages are still on their way.
    [[nodiscard]] bool may_close_early() const { return deadline_ || wait_for_ > 0 || has_own_condition_; }
    [[nodiscard]] bool keeps_late() const { return keeps_late_; }
    [[nodiscard]] bool expects_late() const { return wait_for_ > 0 || has_own_condition_ || keeps_late_; }
    [[nodiscard]] bool catches_up() const { return catches_up_; }
    [[nodiscard]] OnMissing on_missing() const { return on_missing_; }
    /// 0 unless the rounds start by the clock.
    [[nodiscard]] Time period() const { return period_; }
    /// When a round starts at a node that is ready for it now.
    [[nodiscard]] Time start_of(std::uint32_t round) const {
        return std::max(kernel_.now(), scheduled_start(period_, round));
    }
    /// Whether a message may arrive in part.
    [[nodiscard]] bool may_have_gaps() const { return may_have_gaps_; }

    /// Under `last_received`: keeps the messages that came, and puts earlier ones in place of those that did not.
    void substitute_missing(std::uint32_t node, std::uint32_t exchange, std::span<ReceivedMessage> terms) {
        if (on_missing_ == OnMissing::last_received) use_last_received(node, exchange, terms);
    }
    /// With `on_late` next: hands over each sender's latest late message for an exchange of this number, or of any.
    std::vector<ReceivedMessage> take_late(std::uint32_t node, std::optional<std::uint32_t> number);
    /// Puts those in place of the terms' missing messages.
    void substitute_late(std::uint32_t node, std::uint32_t number, std::span<ReceivedMessage> terms);
    /// Releases the terms' messages.
    void release(std::vector<ReceivedMessage>& terms) {
        for (const ReceivedMessage& term : terms) kernel_.messages().release(term.message);
        terms.clear();
    }
    void visit(StateVisit& state) {
        state.keep("timers", timers_, "backlog", backlog_, "last_received", last_received_, "late", late_);
    }

    /// Fills the gaps in a node's first question, if questions can have any.
    Payload first_question;

private:
    friend class Exchange;

    void use_last_received(std::uint32_t node, std::uint32_t exchange, std::span<ReceivedMessage> terms);

    void note_late(std::uint32_t node, Message* message);
    /// Releases a message for a round or an exchange that the node leaves out.
    void skip(std::uint32_t node, Message* message);

    const Graph& graph_;
    Simulator& kernel_;
    Transport& transport_;
    OnMissing on_missing_ = OnMissing::keep_own;
    std::optional<Time> deadline_;
    Time period_;
    bool may_have_gaps_ = false;
    std::uint32_t wait_for_ = 0;
    bool has_own_condition_ = false;
    bool keeps_late_ = false;
    bool catches_up_ = false;
    std::uint32_t max_rounds_ahead_ = 0;
    std::vector<TimerId> timers_;
    /// Entries that are more than a round early, by node and round. This keeps a straggler's inbox short.
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<InboxEntry>> backlog_;
    std::map<std::uint32_t, LinkTable<Message*>> last_received_;  ///< by exchange
    std::map<std::array<std::uint32_t, 3>, Message*> late_;       ///< by node, sender and exchange
};

/// One node's side of the exchange (round, number): whom it awaits, what has arrived, and the deadline. It is complete
/// when every sender's message has arrived, or notice of its loss, the sender's silence or its absence; or when it has
/// enough messages.
class Exchange {
public:
    void reserve(Exchanges& all, std::uint32_t senders);

    /// Awaits this many senders, or the first `enough` messages if that is not 0. Entries that came early count at
    /// once.
    void open(Exchanges& all, std::uint32_t node, std::uint32_t round, std::uint32_t number, std::uint32_t senders,
              std::uint32_t enough);
    /// Starts the round's deadline, if there is one, at this multiple of its length.
    void start_deadline(Exchanges& all, std::uint32_t node, double multiple = 1) {
        if (!all.deadline_) return;
        extend_deadline(all, node,
                        multiple == 1 ? *all.deadline_ : Time::from_seconds(multiple * all.deadline_->seconds()));
    }
    /// In place of taking the deadline's timer: sets it again.
    void extend_deadline(Exchanges& all, std::uint32_t node, Time delay) const {
        all.timers_[node] = all.kernel_.set_deadline(delay, NodeId{node}, round_);
    }
    /// Lets nothing but the deadline complete the exchange. It awaits one more entry, which never comes.
    void wait_for_deadline() { ++missing_; }
    /// Makes the exchange complete with the messages that it has.
    void accept_as_enough() { needed_ = 0; }
    /// Takes a delivery, a notice or the deadline's timer. Returns whether it completes the open exchange.
    bool take(Exchanges& all, const Event& event) {
        if (event.kind() != events::kDelivery) return take_notice(all, event);
        const Message& message = *event.message;
        return add(all, index(event.node), message.round, message.draw_phase(), InboxEntry(event.message));
    }
    /// Lists the senders in order, each with its message if that came; `weights` may be null. What comes from now on is
    /// late. If more exchanges follow with these senders, those who have left are not awaited.
    void close(Exchanges& all, std::span<const std::uint32_t> senders, const double* weights, bool goes_on,
               std::vector<ReceivedMessage>& terms);
    /// The messages that have arrived so far, by sender. They stay in the exchange.
    [[nodiscard]] std::vector<ReceivedMessage> arrived(std::span<const std::uint32_t> senders,
                                                       const double* weights) const;
    void end_round(Exchanges& all, std::uint32_t node) {
        if (all.deadline_) all.kernel_.cancel(all.timers_[node]);
        is_overdue_ = false;
    }

    [[nodiscard]] bool is_complete() const { return missing_ == 0 || needed_ <= 0 || is_overdue_; }

    /// Whether the event delivered a message for the open exchange.
    [[nodiscard]] bool is_current(const Event& event) const {
        return is_open_ && event.kind() == events::kDelivery && is_current(InboxEntry(event.message));
    }
    /// Stops waiting for this many senders.
    void excuse(std::uint32_t senders) { missing_ -= senders; }
    [[nodiscard]] bool is_overdue() const { return is_overdue_; }
    [[nodiscard]] std::uint32_t missing() const { return missing_; }
    [[nodiscard]] std::uint32_t number() const { return number_; }
    [[nodiscard]] std::span<const InboxEntry> entries() const { return inbox_.entries(); }
    /// The latest round from which the node has had an entry, or else its own.
    [[nodiscard]] std::uint32_t latest_round(const Exchanges& all, std::uint32_t node) const;
    /// "waits for nodes 1, 3 in round 4"
    [[nodiscard]] std::string describe_wait(std::span<const std::uint32_t> senders) const;

    void visit(Exchanges& all, StateVisit& state);

private:
    [[nodiscard]] bool is_current(const InboxEntry& entry) const {
        return entry.is_of_round(round_) && entry.exchange() == number_;
    }

    bool add(Exchanges& all, std::uint32_t node, std::uint32_t round, std::uint32_t number, InboxEntry entry) {
        const bool is_past =
            round < round_ || (round == round_ && (number < number_ || (number == number_ && !is_open_)));
        if (is_past) {
            if (entry.message() != nullptr) all.note_late(node, entry.message());
            return false;
        }
        if (entry.message() != nullptr) MessagePool::hold(entry.message());
        if (round - round_ > 1) {
            put_aside(all, node, round, entry);
            return false;
        }
        inbox_.add(entry, all.kernel_.arena());
        return round == round_ && number == number_ && count_in(entry);
    }

    bool count_in(InboxEntry entry) {
        needed_ -= entry.message() != nullptr ? 1 : 0;
        return --missing_ == 0 || needed_ <= 0;
    }
    bool take_notice(Exchanges& all, const Event& event);
    void put_aside(Exchanges& all, std::uint32_t node, std::uint32_t round, InboxEntry entry) const;
    void fetch_backlog(Exchanges& all, std::uint32_t node);

    Inbox inbox_;  ///< of this round and the next
    std::uint32_t round_ = 1;
    std::uint32_t missing_ = 0;
    std::int32_t needed_ = 1;  ///< further messages that are enough
    std::uint16_t number_ = 0;
    bool is_open_ = false;
    bool is_overdue_ = false;
};

/// The keys for waiting, which every algorithm in rounds has.
Parameters round_parameters();
/// Those, and `catch_up`.
Parameters peer_round_parameters();

/// Fails if `wait_for` is more than any node has senders.
void require_enough_senders(const Settings& algorithm, std::size_t max_senders);

/// "node 3", or "nodes 3, 4, 5, 6 and 7 more".
std::string name_nodes(std::span<const std::uint32_t> nodes);

}  // namespace hearsay
