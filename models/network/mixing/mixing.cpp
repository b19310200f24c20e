#include "models/network/mixing/mixing.hpp"
#include <algorithm>
#include "models/network/mobility/contact_plan.hpp"

namespace hearsay {
namespace {

/// Regular graphs mostly have one weight. Its one row then stays in the cache, however many nodes there are.
Mixing compacted(Mixing mixing) {
    if (mixing.weights.empty() ||
        std::ranges::adjacent_find(mixing.weights, std::not_equal_to()) != mixing.weights.end())
        return mixing;
    std::uint32_t longest = 0;
    for (std::uint32_t node = 0; node < mixing.in->nodes(); ++node)
        longest = std::max(longest, mixing.in->degree(node));
    mixing.weights = Numbers(longest, mixing.weights[0]);
    mixing.is_uniform = true;
    return mixing;
}

}  // namespace

MixingSequence::MixingSequence(const Settings& weights, const Graph& graph, Activation activation,
                               const Numbers& shares, bool corrects_imbalance)
    : graph_(graph), activation_(std::move(activation)), rule_(weights.make(kWeights, graph, shares)) {
    const bool is_one_way = graph.directed() || activation_.one_way;
    if (corrects_imbalance && is_one_way && weights.type() == kDefaultWeights) rule_ = fill_push_weights;
    constexpr std::size_t kMaxCachedRows = 100'000;
    if (period() != 1 && period() * graph.nodes() > kMaxCachedRows) return;
    for (std::uint32_t round = 1; round <= period(); ++round) cycle_.push_back(compacted(build(round)));
}

Mixing MixingSequence::build(std::uint32_t round) const {
    return build_on(activation_.edges ? std::optional(activation_.edges(round)) : std::nullopt, round);
}

std::optional<Mixing> MixingSequence::build_typical() const {
    if (!activation_.follows_clock) return std::nullopt;
    if (!graph_.is_implicit()) return build_on(graph_.edges(), 1);
    std::vector<Edge> fan;
    for (std::uint32_t node = 1; node < graph_.nodes(); ++node) fan.insert(fan.end(), {{0, node}, {node - 1, node}});
    return build_on(fan, 1);
}

const Mixing& MixingSequence::at_moment(const ContactPlan& contacts, Time time) {
    if (!latest_moment_ || latest_moment_->first != time)
        latest_moment_.emplace(time, build_on(contacts.edges_at(time), 1));
    return latest_moment_->second;
}

Mixing MixingSequence::build_on(const std::optional<std::vector<Edge>>& edges, std::uint32_t round) const {
    Mixing mixing;
    mixing.round = round;
    if (edges) {
        mixing.out = std::make_shared<Graph>(graph_.nodes(), *edges, graph_.directed() || activation_.one_way);
        mixing.out->for_each_link([&](std::uint32_t /*link*/, std::uint32_t from, std::uint32_t to) {
            mixing.links.push_back(graph_.link(from, to).value());
        });
    } else {
        mixing.out = std::shared_ptr<const Graph>(std::shared_ptr<void>(), &graph_);
    }
    mixing.in = mixing.out->directed() ? std::make_shared<Graph>(mixing.out->reversed()) : mixing.out;
    mixing.weights.resize(mixing.in->link_count());
    mixing.own.assign(graph_.nodes(), 1);
    rule_(mixing);
    return mixing;
}

const Mixing& MixingSequence::find(std::uint32_t round) {
    if (!cycle_.empty()) return cycle_[(round - 1) % cycle_.size()];
    auto found = held_.find(round);
    if (found == held_.end()) found = held_.emplace(round, build(round)).first;
    return found->second;
}

void MixingSequence::release_held(std::uint32_t round) {
    if (++releases_[round] < graph_.nodes()) return;
    releases_.erase(round);
    held_.erase(round);
}

}  // namespace hearsay
