#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sim/base/prefetch.hpp"

namespace hearsay {

/// How many of a node's per-link entries to prefetch. The hardware prefetcher handles longer runs.
constexpr std::size_t kLinksFetchedAhead = 8;

struct Edge {
    std::uint32_t from = 0;
    std::uint32_t to = 0;

    friend auto operator<=>(const Edge&, const Edge&) = default;
};

/// Compressed sparse rows. A link is one direction of an edge; links are numbered by sender, then receiver.
class Graph {
public:
    Graph() = default;
    /// Repeated edges merge and self-loops drop.
    Graph(std::size_t nodes, const std::vector<Edge>& edges, bool directed);

    [[nodiscard]] std::uint32_t nodes() const { return static_cast<std::uint32_t>(starts_.size() - 1); }
    [[nodiscard]] bool directed() const { return directed_; }
    [[nodiscard]] std::size_t link_count() const { return targets_.size(); }
    [[nodiscard]] std::size_t edge_count() const { return directed_ ? link_count() : link_count() / 2; }

    [[nodiscard]] std::uint32_t first_link(std::uint32_t node) const { return starts_[node]; }
    [[nodiscard]] std::uint32_t degree(std::uint32_t node) const { return starts_[node + 1] - starts_[node]; }
    /// Ascending.
    [[nodiscard]] std::span<const std::uint32_t> receivers(std::uint32_t node) const {
        return {targets_.data() + starts_[node], degree(node)};
    }
    [[nodiscard]] std::optional<std::uint32_t> link(std::uint32_t from, std::uint32_t to) const;
    [[nodiscard]] std::uint32_t receiver(std::uint32_t link) const { return targets_[link]; }
    [[nodiscard]] Edge ends(std::uint32_t link) const;
    /// Fetches into cache what `receivers` reads, given the node's first link.
    void prefetch(std::uint32_t node, std::uint32_t link) const {
        __builtin_prefetch(starts_.data() + node);
        prefetch_values<kLinksFetchedAhead>(targets_.data() + link);
    }

    /// Calls visit(link, from, to).
    template <class Visit>
    void for_each_link(Visit visit) const {
        for (std::uint32_t from = 0; from < nodes(); ++from) {
            for (std::uint32_t link = starts_[from]; link < starts_[from + 1]; ++link)
                visit(link, from, targets_[link]);
        }
    }
    /// An undirected edge appears once, its lower node first.
    [[nodiscard]] std::vector<Edge> edges() const;
    [[nodiscard]] Graph reversed() const;

private:
    std::vector<std::uint32_t> starts_{0};
    std::vector<std::uint32_t> targets_;
    bool directed_ = false;
};

struct Components {
    std::size_t count = 0;
    std::vector<std::uint32_t> of_node;
};

/// Strong components, if the graph is directed.
Components components(const Graph& graph);

}  // namespace hearsay
