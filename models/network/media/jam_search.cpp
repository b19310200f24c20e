#include "models/network/media/jam_search.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

/// The nodes with data that may transmit in this slot.
std::vector<Interference::Contender> contenders_in(const std::vector<Radio>& radios, const Access& access,
                                                   std::int64_t slot) {
    std::vector<Interference::Contender> contenders;
    for (std::uint32_t node = 0; node < radios.size(); ++node) {
        if (!radios[node].is_busy()) continue;
        if (access.contention > 0) contenders.push_back({node, access.contention});
        if (access.contention == 0 && access.next_turn(node, slot) == slot) contenders.push_back({node, 1});
    }
    return contenders;
}

}  // namespace

std::optional<Jam> find_weak_signal(const Flight& flight, std::uint64_t symbols, const LinkFading& fading, Time now) {
    const double levels = fading.mean_levels(flight.link, flight.ends(), now);
    const double slots = static_cast<double>(symbols) / levels;
    if (slots <= limits::kSlotsPerMessage) return std::nullopt;
    if (levels == 0) return Jam{&flight, "the receiver hears no level; raise the ccdf or snr_db"};
    return Jam{&flight, fmt::format("it would take about {:.2g} slots; raise the ccdf, snr_db or level_bits", slots)};
}

std::optional<Jam> JamSearch::find_lasting_collision() const {
    const auto is_busy = [&](std::uint32_t node) { return radios[node].is_busy(); };
    std::vector<std::uint32_t> busy_around(radios.size());
    for (std::uint32_t node = 0; node < radios.size() && access.contention > 0; ++node)
        busy_around[node] =
            static_cast<std::uint32_t>(std::ranges::count_if(heard_by(node), is_busy)) + (is_busy(node) ? 1 : 0);
    const auto contenders = [&](const Listener* listener) {
        return std::max(busy_around[listener->flight.to], 1U) - 1;
    };
    const Listener* best = nullptr;
    for (const Radio& radio : radios) {
        if (!radio.is_busy()) continue;
        for (const Listener& listener : radio.queue.front()) {
            if (auto jam = find_weak_signal(listener.flight, listener.missing_symbols, fading, now)) return jam;
            if (best == nullptr || contenders(&listener) < contenders(best)) best = &listener;
        }
    }
    if (best == nullptr || contenders(best) == 0) return std::nullopt;
    const double clear = portable::pow(1 - access.contention, contenders(best));
    const double levels = clear * fading.mean_levels(best->flight.link, best->flight.ends(), now);
    if (static_cast<double>(best->missing_symbols) / levels <= limits::kSlotsPerMessage) return std::nullopt;
    return Jam{&best->flight, fmt::format("it collides in {0} slot, as {1} nodes contend at its receiver; "
                                          "lower the probability of aloha to about 1/{1}",
                                          clear == 0 ? "every" : "nearly every", contenders(best) + 1)};
}

std::optional<Jam> JamSearch::find_drowned_signal(const Interference& interference) const {
    const Flight* drowned = nullptr;
    for (const Radio& radio : radios) {
        if (!radio.is_busy()) continue;
        const std::vector<Interference::Contender> contenders = contenders_in(radios, access, radio.next_slot);
        for (const auto& [flight, missing_symbols] : radio.queue.front()) {
            const double chance = interference.chance_of_hearing(flight.from, flight.to, contenders, now);
            if (chance * limits::kSlotsPerMessage >= static_cast<double>(missing_symbols)) return std::nullopt;
            if (drowned == nullptr) drowned = &flight;
        }
    }
    if (drowned == nullptr) return std::nullopt;
    return Jam{drowned,
               "its receiver transmits too, or other transmitters interfere too strongly; use the access tdma or aloha "
               "with a low probability, or a higher path_loss"};
}

std::optional<Jam> JamSearch::find_deadlock(const ContactPlan& contacts, Time until) const {
    const auto always_transmits = [&](const Radio& radio, std::uint32_t node) {
        if (!radios[node].is_busy()) return false;
        return access.contention == 1 ||
               (access.contention == 0 && access.next_turn(node, radio.next_slot) == radio.next_slot);
    };
    std::vector<const Flight*> flights;
    for (const Radio& radio : radios) {
        if (!radio.is_busy()) continue;
        for (const Listener& listener : radio.queue.front()) {
            if (!always_transmits(radio, listener.flight.to)) return std::nullopt;
            flights.push_back(&listener.flight);
        }
    }
    const auto goes_down = [&](const Flight* flight) {
        return contacts.first_down(flight->ends(), now, until).has_value();
    };
    if (flights.empty() || std::ranges::any_of(flights, goes_down)) return std::nullopt;
    return Jam{flights[0],
               "its receiver transmits too, and their link stays up; use the access tdma, csma, or aloha with a low "
               "probability"};
}

std::optional<Jam> JamSearch::blame_rule() const {
    const auto radio = std::ranges::find_if(radios, &Radio::is_busy);
    if (radio == radios.end()) return std::nullopt;
    return Jam{&radio->queue.front()[0].flight,
               "nothing was heard in a million decisions of the access rule; check the rule, or raise snr_db"};
}

}  // namespace hearsay
