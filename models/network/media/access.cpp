#include <algorithm>
#include <cmath>

#include <numeric>
#include "models/network/media/access.hpp"

namespace hearsay {
namespace {

/// The colours taken by a node and its neighbours.
class TakenColours {
public:
    void add(std::uint32_t colour) {
        beyond_.insert(std::ranges::upper_bound(beyond_, colour), colour);
        auto end_of_run = beyond_.begin();
        for (; end_of_run != beyond_.end() && *end_of_run <= first_free_; ++end_of_run)
            first_free_ = std::max(first_free_, *end_of_run + 1);
        beyond_.erase(beyond_.begin(), end_of_run);
    }

    /// The first from `colour` on that is not taken.
    [[nodiscard]] std::uint32_t free_from(std::uint32_t colour) const {
        colour = std::max(colour, first_free_);
        auto taken = std::ranges::lower_bound(beyond_, colour);
        for (; taken != beyond_.end() && *taken == colour; ++taken) ++colour;
        return colour;
    }

private:
    std::uint32_t first_free_ = 0;
    std::vector<std::uint32_t> beyond_;  ///< ascending
};

/// Greedy colouring: in node order, each takes the lowest colour that no earlier node within two hops has.
/// The graph of two hops is never built: for a server with n clients it would have n² edges.
std::vector<std::uint32_t> colour_two_hops(const Graph& graph) {
    std::vector<std::uint32_t> colours(graph.nodes());
    std::iota(colours.begin(), colours.end(), 0U);
    if (graph.is_implicit()) return colours;
    const Graph both_ways(graph.nodes(), graph.edges(), false);
    std::vector<TakenColours> around(graph.nodes());
    for (std::uint32_t node = 0; node < graph.nodes(); ++node) {
        std::uint32_t colour = 0;
        std::uint32_t tried = 0;
        do {
            tried = colour;
            colour = around[node].free_from(colour);
            for (const std::uint32_t neighbour : both_ways.receivers(node))
                colour = around[neighbour].free_from(colour);
        } while (colour != tried);
        colours[node] = colour;
        around[node].add(colour);
        for (const std::uint32_t neighbour : both_ways.receivers(node)) around[neighbour].add(colour);
    }
    return colours;
}

Access orthogonal(const Settings& /*settings*/, const Graph& /*graph*/, std::uint64_t /*seed*/) {
    return {[](std::uint32_t /*node*/, std::int64_t slot) { return slot; }};
}

Access tdma(const Settings& /*settings*/, const Graph& graph, std::uint64_t /*seed*/) {
    std::vector<std::uint32_t> colours = colour_two_hops(graph);
    const std::int64_t frame = std::ranges::max(colours) + 1;
    Access access{[colours = std::move(colours), frame](std::uint32_t node, std::int64_t slot) {
        return slot + (colours[node] + frame - slot % frame) % frame;
    }};
    access.facts.set("colours", static_cast<double>(frame));
    return access;
}

// Bernoulli trials are drawn a block at a time, by geometric gaps. A block holds about one success.
Access aloha(const Settings& settings, const Graph& /*graph*/, std::uint64_t seed) {
    const double probability = settings["probability"].number();
    const auto length = static_cast<std::int64_t>(std::ceil(1 / probability));
    const auto next_turn = [=, streams = Streams(seed, "aloha"), successes = std::vector<std::uint32_t>()](
                               std::uint32_t node, std::int64_t slot) mutable {
        for (std::int64_t block = slot / length;; ++block) {
            const DrawKey key{node, 0, static_cast<std::uint32_t>(block), static_cast<std::uint32_t>(block >> 32U)};
            streams(key).each_with_chance(static_cast<std::size_t>(length), probability, successes);
            for (const std::uint32_t offset : successes) {
                if (block * length + offset >= slot) return block * length + offset;
            }
        }
    };
    return {next_turn, probability};
}

}  // namespace

void add_access_rules(Registry& registry) {
    registry.add(kAccess, "orthogonal", "Every node may transmit in every slot, without interference", {}, orthogonal);
    registry.add(kAccess, "tdma", "Time division: nodes within two hops use different slots of a frame", {}, tdma);
    registry.add(kAccess, "aloha",
                 "Slotted ALOHA. A receiver loses a slot in which it transmits, or in which two of its neighbours do",
                 {{"probability", type::between(1e-6, 1), "Transmit probability per slot for a node with data"}},
                 aloha);
}

}  // namespace hearsay
