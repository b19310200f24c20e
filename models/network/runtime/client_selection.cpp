#include "models/network/runtime/client_selection.hpp"

#include <algorithm>
#include <set>

namespace hearsay {

std::vector<std::uint32_t> ClientSelection::among_present(std::uint32_t round, Availability& availability) const {
    std::vector<std::uint32_t> drawn = uniform(round);
    const auto is_away = [&](std::uint32_t client) { return availability.is_away(client); };
    if (std::erase_if(drawn, is_away) == 0 || are_for_all()) return drawn;

    // Further draws fill the places quickly, unless nearly all clients are away.
    std::set<std::uint32_t> invited(drawn.begin(), drawn.end());
    Random random = streams_({.round = round, .phase = 1});
    for (std::size_t draw = 0; draw < clients_ && invited.size() < per_round_; ++draw) {
        const auto client = static_cast<std::uint32_t>(random.below(clients_));
        if (!is_away(client)) invited.insert(client);
    }
    if (invited.size() < per_round_) {
        std::vector<std::uint32_t> others;
        for (std::uint32_t client = 0; client < clients_; ++client) {
            if (!is_away(client) && !invited.contains(client)) others.push_back(client);
        }
        const std::size_t places = std::min(per_round_ - invited.size(), others.size());
        for (const std::uint32_t place : random.distinct_below(others.size(), places)) invited.insert(others[place]);
    }
    return {invited.begin(), invited.end()};
}

}  // namespace hearsay
