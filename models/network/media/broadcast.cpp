#include <algorithm>

#include "models/network/media/jam_search.hpp"
#include "models/network/media/link_losses.hpp"
#include "models/network/media/media.hpp"
#include "models/network/transport/transport.hpp"

namespace hearsay {
namespace {

/// Each message is an ideal rateless code, of which a neighbour hears some symbols in each of its sender's slots.
///
/// A slot's event fires at its end, when all of its transmitters are known, even those ready just at its start.
class Broadcast final : public ImpairedMedium {
public:
    Broadcast(const Settings& settings, const MediumContext& context)
        : ImpairedMedium(context),
          slot_(settings["slot"].time()),
          level_bits_(settings["level_bits"].count()),
          fading_(settings, context.topology, context.seed),
          access_(settings["access"].make(kAccess, context.topology.graph, context.seed)),
          can_collide_(access_.contention > 0 || access_.rule),
          link_events_(context.transport.link_events()),
          heard_by_(can_collide_ && link_events_ == nullptr ? context.topology.graph.reversed() : Graph()),
          access_streams_(context.seed, "access"),
          radios_(context.nodes()) {
        if (!settings["interference"] || settings["interference"].text() != "sinr") return;
        if (!settings["snr_db"])
            settings["interference"].fail("sinr needs the signals' powers: give snr_db and levels in place of ccdf");
        interference_.emplace(settings, context.topology, context.seed);
    }

    Bits send(std::uint32_t from, const Recipients& recipients, Message& message, std::uint32_t attempt) override {
        return enqueue_each(from, recipients, message, attempt, [this](const Flight& flight) { enqueue(flight); });
    }

    void handle(const Event& event) override {
        const std::uint32_t sender = index(event.node);
        Radio& radio = radios_[sender];
        ++fruitless_uses_;
        if (!std::exchange(radio.is_sensing, false)) end_slot(radio);
        if (link_events_ != nullptr) drop_unlinked(radio);
        if (!radio.queue.empty()) book_slot(sender);
        if (fruitless_uses_ > kJamCheckInterval + 4 * held_) look_for_jam();
    }

    [[nodiscard]] Time min_delay() const override { return slot_; }
    [[nodiscard]] bool counts_channel_uses() const override { return true; }
    [[nodiscard]] std::size_t held() const override { return held_; }

    void describe(NamedValues& analysis) const override {
        analysis.merge(access_.facts);
        const bool all_transmit = !can_collide_ && access_.next_turn(0, 0) == 0 && access_.next_turn(0, 1) == 1;
        if (interference_ && link_events_ != nullptr && all_transmit)
            analysis.note(
                "A node that transmits cannot receive, so two that send to each other lose both messages when their "
                "link goes down. Use the access tdma, aloha or csma.");
        note_unused_keys(context_, Unused::link_and_node_speeds, analysis);
    }

    void visit(StateVisit& state) override {
        state.keep("radios", radios_, "losses", losses_, "held", held_, "fruitless_uses", fruitless_uses_);
        if (interference_) state.keep("interference", *interference_);
        if (access_.rule) state.keep("rule", *access_.rule);
    }

private:
    static constexpr std::uint64_t kJamCheckInterval = 100;
    static constexpr std::uint64_t kMaxFruitlessSensing = 1'000'000;
    // Under an endless motion, a deadlock that no link's going down ends within either of these is a stall.
    static constexpr double kMaxDeadlockSlots = 1e7;
    static constexpr double kMaxDeadlockSeconds = 1e6;

    [[nodiscard]] Time start_of(std::int64_t slot) const {
        Time start;
        if (__builtin_mul_overflow(slot, slot_.ns, &start.ns)) fail_time_overflow();
        return start;
    }

    /// The nodes that this one hears.
    [[nodiscard]] std::span<const std::uint32_t> heard_by(std::uint32_t node) const {
        return link_events_ != nullptr ? link_events_->current().senders(node) : heard_by_.receivers(node);
    }

    void enqueue(const Flight& flight) {
        if (context_.transport.link_failure(flight, flight.sent)) return context_.land(flight, passing_of(flight));
        Radio& radio = radios_[flight.from];
        const auto is_same_broadcast = [&](const Flight& other) {
            return other.message == flight.message && other.attempt == flight.attempt && other.sent == flight.sent;
        };
        if (radio.queue.empty() || !is_same_broadcast(radio.queue.back()[0].flight)) radio.queue.emplace_back();
        const std::uint64_t symbols = std::max<std::uint64_t>((flight.bits.count + level_bits_ - 1) / level_bits_, 1);
        radio.queue.back().push_back({context_.keep(flight), symbols});
        ++held_;
        if (const auto jam =
                link_events_ == nullptr ? find_weak_signal(flight, symbols, fading_, flight.sent) : std::nullopt)
            context_.give_up(flight, jam->cause);
        if (!radio.is_busy()) return book_slot(flight.from);
        if (radio.queue.size() == 1 && !radio.is_sensing) spend_on_listening(flight, radio.next_slot);
    }

    void end_slot(Radio& radio) {
        if (context_.transport.observer() != nullptr) explain_slot(radio);
        radio.last_slot = std::exchange(radio.next_slot, Radio::kNoSlot);
        radio.has_collided = false;
        std::vector<Listener>& listeners = radio.queue.front();
        for (Listener& listener : listeners) radio.has_collided |= !listen(listener, radio.last_slot);
        held_ -= std::erase_if(listeners, [](const Listener& listener) { return listener.missing_symbols == 0; });
        radio.has_finished = listeners.empty();
        if (listeners.empty()) radio.queue.pop_front();
    }

    /// The radio spends no further slot on an addressee whose link has gone down.
    void drop_unlinked(Radio& radio) {
        const auto drop_if_unlinked = [&](Listener& listener) {
            KeptFlight& flight = listener.flight;
            if (!context_.transport.link_failure(flight, context_.now() + Time{1})) return false;
            flight.arrival = context_.now();
            context_.land(flight, std::max(passing_of(flight), Passing::link_down));
            return true;
        };
        while (!radio.queue.empty()) {
            held_ -= std::erase_if(radio.queue.front(), drop_if_unlinked);
            if (!radio.queue.front().empty()) return;
            radio.queue.pop_front();
            radio.has_finished = true;
        }
    }

    /// The slots that a node waits by the sensing rule, from this one on.
    std::uint32_t ask_rule(std::uint32_t node, std::int64_t slot) {
        const Radio& radio = radios_[node];
        const auto has_sent = [&](std::uint32_t other) { return slot > 0 && radios_[other].transmits_in(slot - 1); };
        const Sensing sensing{node,
                              slot,
                              std::ranges::any_of(heard_by(node), has_sent),
                              has_sent(node),
                              has_sent(node) && radio.has_collided,
                              has_sent(node) && radio.has_finished};
        const DrawKey key{node, 0, static_cast<std::uint32_t>(slot), static_cast<std::uint32_t>(slot >> 32U)};
        return access_.rule->wait(sensing, access_streams_(key));
    }

    void spend_slot(std::uint32_t node, Effort effort, std::int64_t slot) const {
        context_.spend(node, effort, start_of(slot), start_of(slot + 1));
    }

    void spend_on_listening(const Flight& flight, std::int64_t slot) const {
        if (!context_.transport.is_cut(flight)) spend_slot(flight.to, Effort::receive, slot);
    }

    /// The sender's next turn among the slots that start from now on.
    void book_slot(std::uint32_t sender) {
        Radio& radio = radios_[sender];
        const std::int64_t first = (context_.now() + (slot_ - Time{1})).ns / slot_.ns;
        const std::vector<Listener>& listeners = radio.queue.front();
        const std::uint32_t round = listeners[0].flight.message->round;
        const std::uint32_t wait = access_.rule ? ask_rule(sender, first) : 0;
        radio.is_sensing = wait > 0;
        if (radio.is_sensing) return context_.sense_channel(start_of(first + wait), sender, round);
        radio.next_slot = access_.rule ? first : access_.next_turn(sender, first);
        if (interference_) interference_->book(sender, radio.next_slot);
        context_.use_channel(start_of(radio.next_slot + 1), sender, round);
        if (context_.transport.energy() == nullptr) return;
        spend_slot(sender, Effort::send, radio.next_slot);
        for (const Listener& listener : listeners) spend_on_listening(listener.flight, radio.next_slot);
    }

    [[nodiscard]] bool collides(const Flight& flight, std::int64_t slot) const {
        if (interference_) return radios_[flight.to].transmits_in(slot);
        if (!can_collide_) return false;
        const auto interferes = [&](std::uint32_t node) {
            return node != flight.from && radios_[node].transmits_in(slot);
        };
        return interferes(flight.to) || std::ranges::any_of(heard_by(flight.to), interferes);
    }

    /// Call as the radio's next slot ends. A message has been first in its queue since the radio's last slot at most.
    void explain_slot(const Radio& radio) const {
        for (const Listener& listener : radio.queue.front()) {
            const Flight& flight = listener.flight;
            DelayParts& parts = *context_.delay_of(flight);
            const Time ready = std::max(flight.sent, start_of(radio.last_slot + 1));
            parts.slot_wait = parts.slot_wait + (start_of(radio.next_slot) - ready);
            Time& use = collides(flight, radio.next_slot) ? parts.resending : parts.transmission;
            use = use + slot_;
        }
    }

    /// Returns false if another transmitter has spoilt the slot.
    bool listen(Listener& listener, std::int64_t slot) {
        KeptFlight& flight = listener.flight;
        if (collides(flight, slot)) return false;
        const auto heard_alone = [&] { return fading_.draw(flight.link, flight.ends(), slot, start_of(slot)); };
        const std::uint32_t symbols =
            interference_ ? interference_->levels_heard(flight.from, flight.to, slot) : heard_alone();
        if (symbols == 0) return !interference_ || !access_.rule || heard_alone() == 0;
        fruitless_uses_ = 0;
        listener.missing_symbols -= std::min<std::uint64_t>(symbols, listener.missing_symbols);
        if (listener.missing_symbols > 0) return true;
        flight.arrival = context_.now();
        context_.land(flight, passing_of(flight));
        return true;
    }

    /// While links still change, a message that cannot be heard now may be heard later, or is dropped.
    void look_for_jam() {
        if (access_.rule && fruitless_uses_ <= kMaxFruitlessSensing + 4 * held_) return;
        fruitless_uses_ = 0;
        const JamSearch search{radios_, access_, fading_, context_.now(), std::bind_front(&Broadcast::heard_by, this)};
        std::optional<Jam> jam;
        if (access_.rule) {
            jam = search.blame_rule();
        } else if (link_events_ == nullptr || link_events_->has_settled()) {
            jam = interference_ ? search.find_drowned_signal(*interference_) : search.find_lasting_collision();
        } else if (link_events_->plan().end() == Time::never() && (interference_ || can_collide_)) {
            const double horizon = std::min(kMaxDeadlockSlots * slot_.seconds(), kMaxDeadlockSeconds);
            jam = search.find_deadlock(link_events_->plan(), context_.now() + Time::from_seconds(horizon));
        }
        if (jam) context_.give_up(*jam->flight, jam->cause);
    }

    Time slot_;
    std::uint64_t level_bits_;
    LinkFading fading_;
    Access access_;
    bool can_collide_;
    LinkEvents* link_events_;
    Graph heard_by_;  ///< lists the nodes that each one hears, if they can collide and the links are fixed
    Streams access_streams_;
    std::vector<Radio> radios_;
    std::optional<Interference> interference_;  ///< in place of collisions
    std::size_t held_ = 0;
    std::uint64_t fruitless_uses_ = 0;  ///< slots since any symbol was last received
};

}  // namespace

void add_broadcast(Registry& registry) {
    registry.add(kMedium, "broadcast",
                 "A slotted fading broadcast channel: a sender transmits until all its recipients have enough symbols",
                 Parameters{{"slot", type::positive_time(), "Duration of one channel use"},
                            {"level_bits", type::integer(1), "Number of bits that one level carries in a slot"},
                            {"access", type::component("access"), "Medium access: which nodes transmit in which slot",
                             R"("orthogonal")"},
                            {"interference", type::choice({"collision", "sinr"}),
                             "How other transmitters affect a receiver; collision by default", kOptional}} +
                     fading_parameters(),
                 [](const Settings& settings, const MediumContext& context) {
                     return std::make_unique<Broadcast>(settings, context);
                 });
}

}  // namespace hearsay
