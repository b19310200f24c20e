#include <algorithm>
#include <list>

#include <fmt/format.h>

#include "models/network/media/broadcast.hpp"
#include "models/network/media/interference.hpp"
#include "models/network/media/link_losses.hpp"
#include "models/network/media/media.hpp"
#include "models/network/transport/transport.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

/// A recipient that does not have the message yet.
struct Listener {
    KeptFlight flight;
    std::uint64_t missing_symbols;

    void visit(StateVisit& state) { state.keep("flight", flight, "missing_symbols", missing_symbols); }
};

/// One node's transmitter.
struct Radio {
    static constexpr std::int64_t kNoSlot = -1;

    [[nodiscard]] bool transmits_in(std::int64_t slot) const { return next_slot == slot || last_slot == slot; }
    [[nodiscard]] bool is_busy() const { return next_slot != kNoSlot; }
    void visit(StateVisit& state) {
        std::vector<std::vector<Listener>> messages(queue.begin(), queue.end());
        state.keep("messages", messages, "next_slot", next_slot, "last_slot", last_slot);
        queue.assign(messages.begin(), messages.end());
    }

    std::list<std::vector<Listener>> queue;  ///< one entry per message; the first is being sent
    std::int64_t next_slot = kNoSlot;
    std::int64_t last_slot = kNoSlot;
};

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
          heard_by_(access_.contention > 0 ? context.topology.graph.reversed() : Graph()),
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
        if (context_.transport.observer() != nullptr) explain_slot(radio);
        radio.last_slot = std::exchange(radio.next_slot, Radio::kNoSlot);
        ++fruitless_uses_;
        std::vector<Listener>& listeners = radio.queue.front();
        for (Listener& listener : listeners) listen(listener, radio.last_slot);
        held_ -= std::erase_if(listeners, [](const Listener& listener) { return listener.missing_symbols == 0; });
        if (listeners.empty()) radio.queue.pop_front();
        if (!radio.queue.empty()) book_slot(sender);
        if (fruitless_uses_ <= kJamCheckInterval + 4 * held_) return;
        if (interference_) return look_for_drowned_signals(*interference_);
        if (access_.contention > 0) look_for_jam();
    }

    [[nodiscard]] Time min_delay() const override { return slot_; }
    [[nodiscard]] bool counts_channel_uses() const override { return true; }
    [[nodiscard]] std::size_t held() const override { return held_; }

    void describe(NamedValues& analysis) const override {
        analysis.merge(access_.facts);
        note_unused_keys(context_, Unused::link_and_node_speeds, analysis);
    }

    void visit(StateVisit& state) override {
        state.keep("radios", radios_, "losses", losses_, "held", held_, "fruitless_uses", fruitless_uses_);
        if (interference_) state.keep("interference", *interference_);
    }

private:
    static constexpr std::uint64_t kJamCheckInterval = 100;

    [[nodiscard]] Time start_of(std::int64_t slot) const {
        Time start;
        if (__builtin_mul_overflow(slot, slot_.ns, &start.ns)) fail_time_overflow();
        return start;
    }

    void enqueue(const Flight& flight) {
        Radio& radio = radios_[flight.from];
        const auto is_same_broadcast = [&](const Flight& other) {
            return other.message == flight.message && other.attempt == flight.attempt && other.sent == flight.sent;
        };
        if (radio.queue.empty() || !is_same_broadcast(radio.queue.back()[0].flight)) radio.queue.emplace_back();
        const std::uint64_t symbols = std::max<std::uint64_t>((flight.bits.count + level_bits_ - 1) / level_bits_, 1);
        radio.queue.back().push_back({context_.keep(flight), symbols});
        ++held_;
        require_signal(flight, symbols);
        if (!radio.is_busy()) return book_slot(flight.from);
        if (radio.queue.size() == 1) spend_on_listening(flight, radio.next_slot);
    }

    void require_signal(const Flight& flight, std::uint64_t symbols) const {
        const double levels = fading_.mean_levels(flight.link);
        const double slots = static_cast<double>(symbols) / levels;
        if (slots <= limits::kSlotsPerMessage) return;
        if (levels == 0) return context_.give_up(flight, "the receiver hears no level; raise the ccdf or snr_db");
        context_.give_up(flight,
                         fmt::format("it would take about {:.2g} slots; raise the ccdf, snr_db or level_bits", slots));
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
        radio.next_slot = access_.next_turn(sender, first);
        if (interference_) interference_->book(sender, radio.next_slot);
        const std::vector<Listener>& listeners = radio.queue.front();
        context_.use_channel(start_of(radio.next_slot + 1), sender, listeners[0].flight.message->round);
        if (context_.transport.energy() == nullptr) return;
        spend_slot(sender, Effort::send, radio.next_slot);
        for (const Listener& listener : listeners) spend_on_listening(listener.flight, radio.next_slot);
    }

    [[nodiscard]] bool collides(const Flight& flight, std::int64_t slot) const {
        if (interference_) return radios_[flight.to].transmits_in(slot);
        if (access_.contention == 0) return false;
        const auto interferes = [&](std::uint32_t node) {
            return node != flight.from && radios_[node].transmits_in(slot);
        };
        return interferes(flight.to) || std::ranges::any_of(heard_by_.receivers(flight.to), interferes);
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

    void listen(Listener& listener, std::int64_t slot) {
        KeptFlight& flight = listener.flight;
        if (collides(flight, slot)) return;
        const std::uint32_t symbols = interference_ ? interference_->levels_heard(flight.from, flight.to, slot)
                                                    : fading_.draw(flight.link, flight.from, flight.to, slot);
        if (symbols > 0) fruitless_uses_ = 0;
        listener.missing_symbols -= std::min<std::uint64_t>(symbols, listener.missing_symbols);
        if (listener.missing_symbols > 0) return;
        flight.arrival = context_.now();
        context_.land(flight, passing_of(flight));
    }

    /// A node stops only once its message is delivered. So if no listener is likely to receive now, none ever will.
    void look_for_jam() {
        fruitless_uses_ = 0;
        std::vector<std::uint32_t> busy_around(radios_.size());
        for (std::uint32_t node = 0; node < radios_.size(); ++node) {
            if (!radios_[node].is_busy()) continue;
            ++busy_around[node];
            for (const std::uint32_t neighbour : context_.topology.graph.receivers(node)) ++busy_around[neighbour];
        }
        const Listener* best = nullptr;
        const auto contenders = [&](const Listener* listener) { return busy_around[listener->flight.to] - 1; };
        for (const Radio& radio : radios_) {
            if (!radio.is_busy()) continue;
            for (const Listener& listener : radio.queue.front()) {
                if (best == nullptr || contenders(&listener) < contenders(best)) best = &listener;
            }
        }
        if (best == nullptr || contenders(best) == 0) return;
        const double clear = portable::pow(1 - access_.contention, contenders(best));
        const double slots =
            static_cast<double>(best->missing_symbols) / (clear * fading_.mean_levels(best->flight.link));
        if (slots <= limits::kSlotsPerMessage) return;
        context_.give_up(best->flight, fmt::format("it collides in {} slot, as {} nodes contend at its receiver; "
                                                   "lower the probability of aloha to about 1/{}",
                                                   clear == 0 ? "every" : "nearly every", contenders(best) + 1,
                                                   contenders(best) + 1));
    }

    /// The nodes with data that may transmit in this slot.
    [[nodiscard]] std::vector<Interference::Contender> contenders_in(std::int64_t slot) const {
        std::vector<Interference::Contender> contenders;
        for (std::uint32_t node = 0; node < radios_.size(); ++node) {
            if (!radios_[node].is_busy()) continue;
            if (access_.contention > 0) contenders.push_back({node, access_.contention});
            if (access_.contention == 0 && access_.next_turn(node, slot) == slot) contenders.push_back({node, 1});
        }
        return contenders;
    }

    /// What `look_for_jam` does, under SINR.
    void look_for_drowned_signals(const Interference& interference) {
        fruitless_uses_ = 0;
        const Flight* drowned = nullptr;
        for (const Radio& radio : radios_) {
            if (!radio.is_busy()) continue;
            const std::vector<Interference::Contender> contenders = contenders_in(radio.next_slot);
            for (const auto& [flight, missing_symbols] : radio.queue.front()) {
                const double chance = interference.chance_of_hearing(flight.from, flight.to, contenders);
                if (chance * limits::kSlotsPerMessage >= static_cast<double>(missing_symbols)) return;
                if (drowned == nullptr) drowned = &flight;
            }
        }
        if (drowned == nullptr) return;
        context_.give_up(
            *drowned,
            "its receiver transmits too, or other transmitters drown it; use the access tdma or aloha with a "
            "low probability, or a higher path_loss");
    }

    Time slot_;
    std::uint64_t level_bits_;
    LinkFading fading_;
    Access access_;
    Graph heard_by_;  ///< lists the nodes that each one hears, if they can interfere
    std::vector<Radio> radios_;
    std::optional<Interference> interference_;  ///< in place of collisions
    std::size_t held_ = 0;
    std::uint64_t fruitless_uses_ = 0;  ///< slots since any symbol was last received
};

}  // namespace

void add_broadcast(Registry& registry) {
    registry.add(
        kMedium, "broadcast",
        "A slotted fading broadcast channel: a sender transmits until all its recipients have enough symbols",
        Parameters{{"slot", type::positive_time(), "Duration of one channel use"},
                   {"level_bits", type::integer(1), "Number of bits that one level carries in a slot"},
                   {"access", type::component("access"), "Medium access: who sends in which slot", R"("orthogonal")"},
                   {"interference", type::choice({"collision", "sinr"}),
                    "How other transmitters affect a receiver; collision by default", kOptional}} +
            fading_parameters(),
        [](const Settings& settings, const MediumContext& context) {
            return std::make_unique<Broadcast>(settings, context);
        });
}

}  // namespace hearsay
