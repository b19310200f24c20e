#include "models/network/graph/graph.hpp"

#include <algorithm>
#include <boost/graph/strong_components.hpp>
#include <numeric>

#include <fmt/format.h>
#include <boost/pending/disjoint_sets.hpp>
#include "models/network/graph/boost_graph.hpp"
#include "sim/base/error.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {

Graph::Graph(std::size_t nodes, const std::vector<Edge>& edges, bool directed)
    : starts_(nodes + 1), directed_(directed) {
    const auto for_each_direction = [&](auto visit) {
        for (const Edge& edge : edges) {
            if (edge.from == edge.to) continue;
            visit(edge.from, edge.to);
            if (!directed) visit(edge.to, edge.from);
        }
    };
    for_each_direction([&](std::uint32_t from, std::uint32_t /*to*/) { ++starts_[from]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    targets_.resize(starts_.back());
    for_each_direction([&](std::uint32_t from, std::uint32_t to) { targets_[--starts_[from]] = to; });

    std::uint32_t kept = 0;
    for (std::size_t node = 0; node < nodes; ++node) {
        const auto first = targets_.begin() + starts_[node];
        auto last = targets_.begin() + starts_[node + 1];
        std::sort(first, last);
        last = std::unique(first, last);
        starts_[node] = kept;
        for (auto target = first; target != last; ++target) targets_[kept++] = *target;
    }
    starts_.back() = kept;
    targets_.resize(kept);
}

// Among very many nodes the links' numbers wrap around. Nothing is indexed by them then, and the degrees stay right.
Graph Graph::implicit(std::uint32_t nodes) {
    Graph graph;
    graph.all_pairs_ = std::make_shared<AllPairs>();
    for (std::uint32_t node = 1; node <= nodes; ++node) graph.starts_.push_back(node * (nodes - 1));
    return graph;
}

std::size_t Graph::count_pairs() const {
    const std::size_t links = std::size_t{nodes()} * (nodes() - 1);
    if (links <= limits::kListedPairs) return links;
    throw InputError(fmt::format(
        "network.topology: any two of these {} nodes may meet, and a part of this scenario lists all {} links, which "
        "exceeds the limit of {}: use fewer nodes, or remove the overrides, the activation or the medium",
        nodes(), links, limits::kListedPairs));
}

const std::uint32_t* Graph::list_pairs() const {
    const std::size_t links = count_pairs();
    std::call_once(all_pairs_->is_listed, [&] {
        all_pairs_->targets.reserve(links);
        for (std::uint32_t from = 0; from < nodes(); ++from) {
            for (std::uint32_t to = 0; to < nodes(); ++to) {
                if (to != from) all_pairs_->targets.push_back(to);
            }
        }
    });
    return all_pairs_->targets.data();
}

std::optional<std::uint32_t> Graph::link(std::uint32_t from, std::uint32_t to) const {
    if (from >= nodes()) return std::nullopt;
    if (is_implicit()) [[unlikely]] {
        if (to == from || to >= nodes()) return std::nullopt;
        return starts_[from] + (to < from ? to : to - 1);
    }
    // A server's clients are numbered from 0, so its many links need no search.
    if (to < degree(from) && targets_[starts_[from] + to] == to) return starts_[from] + to;
    const auto row = receivers(from);
    const auto found = std::lower_bound(row.begin(), row.end(), to);
    if (found == row.end() || *found != to) return std::nullopt;
    return starts_[from] + static_cast<std::uint32_t>(found - row.begin());
}

Edge Graph::ends(std::uint32_t link) const {
    const auto after = std::upper_bound(starts_.begin(), starts_.end(), link);
    return {static_cast<std::uint32_t>(after - starts_.begin() - 1), receiver(link)};
}

std::vector<Edge> Graph::edges() const {
    std::vector<Edge> edges;
    edges.reserve(edge_count());
    for_each_link([&](std::uint32_t /*link*/, std::uint32_t from, std::uint32_t to) {
        if (directed_ || from < to) edges.push_back({from, to});
    });
    return edges;
}

Graph Graph::reversed() const {
    std::vector<Edge> turned = edges();
    for (Edge& edge : turned) std::swap(edge.from, edge.to);
    return {nodes(), turned, directed_};
}

namespace {

// Union-find reads the links in order, and is several times faster on a large graph than a depth-first search.
Components undirected_components(const Graph& graph) {
    std::vector<std::uint8_t> ranks(graph.nodes());
    std::vector<std::uint32_t> parents(graph.nodes());
    std::iota(parents.begin(), parents.end(), 0U);
    const boost::identity_property_map by_node;
    boost::disjoint_sets sets(boost::make_iterator_property_map(ranks.begin(), by_node),
                              boost::make_iterator_property_map(parents.begin(), by_node));
    graph.for_each_link([&](std::uint32_t /*link*/, std::uint32_t from, std::uint32_t to) {
        if (from < to) sets.union_set(from, to);
    });
    Components found{0, std::vector<std::uint32_t>(graph.nodes())};
    for (std::uint32_t node = 0; node < graph.nodes(); ++node) {
        if (sets.find_set(node) == node) found.of_node[node] = static_cast<std::uint32_t>(found.count++);
    }
    for (std::uint32_t node = 0; node < graph.nodes(); ++node) found.of_node[node] = found.of_node[sets.find_set(node)];
    return found;
}

}  // namespace

Components components(const Graph& graph) {
    if (graph.is_implicit()) return {1, std::vector<std::uint32_t>(graph.nodes())};
    if (!graph.directed()) return undirected_components(graph);
    Components found{0, std::vector<std::uint32_t>(graph.nodes())};
    found.count = boost::strong_components(
        graph, found.of_node.data(), boost::vertex_index_map(boost::typed_identity_property_map<std::uint32_t>()));
    return found;
}

}  // namespace hearsay
