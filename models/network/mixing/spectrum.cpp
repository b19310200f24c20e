#include "models/network/mixing/spectrum.hpp"

#include <algorithm>
#include <cmath>

namespace hearsay {
namespace {

bool near_all(const Numbers& values, const Numbers& targets, double within = 1e-6) {
    return std::ranges::equal(values, targets, [=](double a, double b) { return std::abs(a - b) <= within * b; });
}

void examine_round(const Mixing& mixing, const Numbers& shares, MixingFacts& facts) {
    const Numbers ones(shares.size(), 1);
    Numbers rows(shares.size());
    Numbers columns(shares.size());
    Numbers moved(shares.size());
    mixing.for_each_entry([&](std::uint32_t i, std::uint32_t j, double weight) {
        rows[i] += weight;
        columns[j] += weight;
        moved[j] += shares[i] * weight;
    });
    facts.rows_sum_to_one &= near_all(rows, ones);
    facts.columns_sum_to_one &= near_all(columns, ones);
    facts.shares_stationary &= near_all(moved, shares);
    facts.shares_nearly_stationary &= near_all(moved, shares, 0.01);
}

std::size_t rounds_to_examine(const MixingSequence& sequence, const Graph& graph) {
    const std::size_t affordable = std::max<std::size_t>(4'000'000 / (graph.nodes() + graph.link_count()), 1);
    return std::min(sequence.period() > 0 ? sequence.period() : 200, affordable);
}

/// The minimum B such that any B consecutive rounds connect all nodes; for a large sequence, an upper bound.
std::optional<std::size_t> connecting_window(const std::vector<std::vector<Edge>>& rounds, std::size_t nodes,
                                             bool cyclic) {
    const auto joins_all = [&](std::size_t first, std::size_t length) {
        std::vector<Edge> edges;
        for (std::size_t round = first; round < first + length; ++round) {
            const auto& active = rounds[round % rounds.size()];
            edges.insert(edges.end(), active.begin(), active.end());
        }
        return components(Graph(nodes, edges, true)).count == 1;
    };
    if (!joins_all(0, rounds.size())) return std::nullopt;
    if (rounds.size() * nodes > 100'000) return rounds.size();
    std::size_t window = 1;
    for (std::size_t first = 0; first < rounds.size(); ++first) {
        while ((cyclic || first + window <= rounds.size()) && !joins_all(first, window)) ++window;
    }
    return window;
}

/// A link of weight 0 connects nothing.
std::vector<Edge> weighted_links(const Mixing& mixing) {
    std::vector<Edge> links;
    mixing.for_each_entry([&](std::uint32_t receiver, std::uint32_t sender, double weight) {
        if (receiver != sender && weight != 0) links.push_back({sender, receiver});
    });
    return links;
}

bool connects_all_nodes(const Mixing& mixing) {
    if (std::ranges::count(mixing.weights, 0.0) == 0) return components(*mixing.out).count == 1;
    return components(Graph(mixing.own.size(), weighted_links(mixing), true)).count == 1;
}

}  // namespace

std::optional<double> gossip_eigenvalue(const Graph& graph) {
    const std::shared_ptr<const Graph> borrowed(std::shared_ptr<void>(), &graph);
    Mixing expected{borrowed, borrowed, {}, Numbers(graph.link_count()), Numbers(graph.nodes(), 1)};
    graph.for_each_link([&](std::uint32_t link, std::uint32_t i, std::uint32_t j) {
        expected.weights[link] = (1.0 / graph.degree(i) + 1.0 / graph.degree(j)) / (2.0 * graph.nodes());
        expected.own[i] -= expected.weights[link];
    });
    const auto gap = spectral_gap(expected);  // U has no negative eigenvalue
    return gap ? std::optional(1 - *gap) : std::nullopt;
}

bool keeps_shares(const MixingSequence& sequence, const Graph& graph, const Numbers& shares) {
    MixingFacts facts;
    const std::optional<Mixing> typical = sequence.build_typical();
    if (typical) examine_round(*typical, shares, facts);
    for (std::uint32_t round = 1; !typical && round <= rounds_to_examine(sequence, graph); ++round)
        examine_round(sequence.build(round), shares, facts);
    return facts.rows_sum_to_one && facts.shares_stationary;
}

MixingFacts examine(const MixingSequence& sequence, const Graph& graph, const Numbers& shares) {
    MixingFacts facts;
    facts.is_static = sequence.period() == 1;
    if (const std::optional<Mixing> typical = sequence.build_typical()) {
        examine_round(*typical, shares, facts);
        return facts;
    }
    facts.rounds_examined = rounds_to_examine(sequence, graph);
    std::vector<std::vector<Edge>> rounds;
    for (std::uint32_t round = 1; round <= facts.rounds_examined; ++round) {
        const Mixing mixing = sequence.build(round);
        examine_round(mixing, shares, facts);
        if (facts.is_static) {
            const bool is_connected = connects_all_nodes(mixing);
            facts.spectral_gap = is_connected ? spectral_gap(mixing, shares) : 0.0;
            if (is_connected) facts.window = 1;
            return facts;
        }
        rounds.push_back(weighted_links(mixing));
    }
    facts.window = connecting_window(rounds, graph.nodes(), facts.rounds_examined == sequence.period());
    return facts;
}

}  // namespace hearsay
