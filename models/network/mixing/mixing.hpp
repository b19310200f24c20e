#pragma once

#include <map>
#include <memory>

#include "models/network/graph/topology.hpp"

namespace hearsay {

/// One round's active graph and its matrix W, where W[i][j] is receiver i's weight for sender j.
struct Mixing {
    std::shared_ptr<const Graph> out;
    std::shared_ptr<const Graph> in;     ///< the receivers of node i here are its senders
    std::vector<std::uint32_t> links{};  ///< the topology's number for each link of `out`; empty if they are the same
    Numbers weights{};                   ///< by link of `in`, unless `is_uniform`: read it with `weights_from`
    Numbers own{};                       ///< the diagonal
    std::uint32_t round = 0;             ///< the first that it was built for
    bool is_uniform = false;             ///< all links have the same weight, and `weights` holds only the longest row

    /// The weights of a node's links, given the first.
    [[nodiscard]] const double* weights_from(std::uint32_t link) const {
        return weights.data() + (is_uniform ? 0 : link);
    }

    /// Calls visit(receiver, sender, weight) for every entry, the diagonal included.
    template <class Visit>
    void for_each_entry(Visit visit) const {
        for (std::uint32_t node = 0; node < own.size(); ++node) visit(node, node, own[node]);
        in->for_each_link(
            [&](std::uint32_t link, std::uint32_t i, std::uint32_t j) { visit(i, j, *weights_from(link)); });
    }
};

/// Fills in the weights for a round's graph.
using WeightRule = std::function<void(Mixing&)>;

constexpr Kind<WeightRule(const Settings&, const Graph&, const Numbers& shares)> kWeights{"weights"};

constexpr const char* kDefaultWeights = "metropolis_hastings";

/// Each sender splits evenly among itself and its receivers, so the columns sum to 1.
void fill_push_weights(Mixing& mixing);

/// The matrices W(1), W(2), ..., each kept while a node needs it.
class MixingSequence {
public:
    /// `graph` and `shares` must outlive the sequence. For an algorithm that `corrects_imbalance`, the default weights
    /// on one-way links are `push`, which suits any sequence of graphs.
    MixingSequence(const Settings& weights, const Graph& graph, Activation activation, const Numbers& shares,
                   bool corrects_imbalance);

    [[nodiscard]] Mixing build(std::uint32_t round) const;
    /// If links come and go in time: the weights on a graph that joins all nodes, which shows what the rule conserves.
    [[nodiscard]] std::optional<Mixing> build_typical() const;
    /// 0 if the rounds are random.
    [[nodiscard]] std::size_t period() const { return activation_.period; }

    /// Every node releases each round once, whether or not it has acquired it.
    const Mixing& acquire(std::uint32_t round) { return cycle_.size() == 1 ? cycle_[0] : find(round); }
    void release(std::uint32_t round) {
        if (cycle_.empty()) release_held(round);
    }
    /// For nodes without common rounds: the weights on the links that are up at this time.
    const Mixing& at_moment(const ContactPlan& contacts, Time time);
    void visit(StateVisit& state) { state.keep("releases", releases_); }

private:
    /// On these edges, or on all links if there is no list.
    [[nodiscard]] Mixing build_on(const std::optional<std::vector<Edge>>& edges, std::uint32_t round) const;
    const Mixing& find(std::uint32_t round);
    void release_held(std::uint32_t round);

    const Graph& graph_;
    Activation activation_;
    WeightRule rule_;
    std::vector<Mixing> cycle_;  ///< a whole period, if it is small
    std::optional<std::pair<Time, Mixing>> latest_moment_;
    std::map<std::uint32_t, Mixing> held_;
    std::map<std::uint32_t, std::uint32_t> releases_;
};

}  // namespace hearsay
