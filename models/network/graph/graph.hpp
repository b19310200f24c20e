#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <memory>
#include <mutex>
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
    /// The complete graph, whose links are listed only if they are read. Whatever needs an entry for each link fails
    /// past limits::kListedPairs.
    static Graph implicit(std::uint32_t nodes);

    [[nodiscard]] bool is_implicit() const { return all_pairs_ != nullptr; }
    [[nodiscard]] std::uint32_t nodes() const { return static_cast<std::uint32_t>(starts_.size() - 1); }
    [[nodiscard]] bool directed() const { return directed_; }
    [[nodiscard]] std::size_t link_count() const { return is_implicit() ? count_pairs() : targets_.size(); }
    [[nodiscard]] std::size_t edge_count() const { return directed_ ? link_count() : link_count() / 2; }

    [[nodiscard]] std::uint32_t first_link(std::uint32_t node) const { return starts_[node]; }
    [[nodiscard]] std::uint32_t degree(std::uint32_t node) const { return starts_[node + 1] - starts_[node]; }
    /// Ascending.
    [[nodiscard]] std::span<const std::uint32_t> receivers(std::uint32_t node) const {
        return {targets() + starts_[node], degree(node)};
    }
    [[nodiscard]] std::optional<std::uint32_t> link(std::uint32_t from, std::uint32_t to) const;
    [[nodiscard]] std::uint32_t receiver(std::uint32_t link) const { return targets()[link]; }
    [[nodiscard]] Edge ends(std::uint32_t link) const;
    /// Fetches into cache what `receivers` reads, given the node's first link.
    void prefetch(std::uint32_t node, std::uint32_t link) const {
        __builtin_prefetch(starts_.data() + node);
        if (!is_implicit()) prefetch_values<kLinksFetchedAhead>(targets_.data() + link);
    }

    /// Calls visit(link, from, to).
    template <class Visit>
    void for_each_link(Visit visit) const {
        const std::uint32_t* receivers = targets();
        for (std::uint32_t from = 0; from < nodes(); ++from) {
            for (std::uint32_t link = starts_[from]; link < starts_[from + 1]; ++link)
                visit(link, from, receivers[link]);
        }
    }
    /// An undirected edge appears once, its lower node first.
    [[nodiscard]] std::vector<Edge> edges() const;
    [[nodiscard]] Graph reversed() const;

private:
    struct AllPairs {
        std::once_flag is_listed;
        std::vector<std::uint32_t> targets;
    };

    [[nodiscard]] const std::uint32_t* targets() const {
        if (is_implicit()) [[unlikely]]
            return list_pairs();
        return targets_.data();
    }
    [[nodiscard]] std::size_t count_pairs() const;
    [[nodiscard]] const std::uint32_t* list_pairs() const;

    std::vector<std::uint32_t> starts_{0};
    std::vector<std::uint32_t> targets_;
    std::shared_ptr<AllPairs> all_pairs_;
    bool directed_ = false;
};

struct Components {
    std::size_t count = 0;
    std::vector<std::uint32_t> of_node;
};

/// Strong components, if the graph is directed.
Components components(const Graph& graph);

}  // namespace hearsay
