#include "models/network/media/routes.hpp"

#include <algorithm>
#include <queue>

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/range/iterator_range.hpp>

#include "sim/core/interruption.hpp"

namespace hearsay {
namespace {

/// Latency first, and then hops.
using Distance = std::pair<Time, std::uint32_t>;
constexpr Distance kUnreached{Time::never(), 0};

/// The underlay with its links turned round. Each edge holds its latency.
using Backwards = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Time, boost::no_property,
                                                     std::uint32_t, std::uint32_t>;

Backwards turn_round(const Graph& underlay, std::span<const Time> latencies) {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> ends;
    underlay.for_each_link(
        [&](std::uint32_t /*link*/, std::uint32_t from, std::uint32_t to) { ends.emplace_back(to, from); });
    return {boost::edges_are_unsorted_multi_pass, ends.begin(), ends.end(), latencies.begin(), underlay.nodes()};
}

/// Dijkstra's search outward from one destination. It goes only as far as it is asked to, and starts again at the
/// cost of what it reached, so that near neighbours on a large underlay are cheap.
class Search {
public:
    Search(const Graph& underlay, std::span<const Time> latencies)
        : backwards_(turn_round(underlay, latencies)), distances_(underlay.nodes(), kUnreached) {}

    void start_at(std::uint32_t destination) {
        for (const std::uint32_t router : reached_) distances_[router] = kUnreached;
        reached_.clear();
        frontier_ = {};
        offer(destination, {});
    }

    /// Goes on until the distances up to this router's are final. Returns whether it has a way.
    bool reach(std::uint32_t source) {
        while (!frontier_.empty() && frontier_.top().first < distances_[source]) {
            const auto [distance, router] = frontier_.top();
            frontier_.pop();
            if (distance != distances_[router]) continue;
            for (const auto edge : boost::make_iterator_range(out_edges(router, backwards_)))
                offer(target(edge, backwards_), {distance.first + backwards_[edge], distance.second + 1});
        }
        return distances_[source] != kUnreached;
    }

    [[nodiscard]] bool is_shortest(std::uint32_t from, std::uint32_t to, Time latency) const {
        return distances_[to] == Distance{distances_[from].first - latency, distances_[from].second - 1};
    }

private:
    using Entry = std::pair<Distance, std::uint32_t>;

    void offer(std::uint32_t router, Distance distance) {
        if (distance >= distances_[router]) return;
        if (distances_[router] == kUnreached) reached_.push_back(router);
        distances_[router] = distance;
        frontier_.emplace(distance, router);
    }

    Backwards backwards_;
    std::vector<Distance> distances_;
    std::vector<std::uint32_t> reached_;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> frontier_;
};

}  // namespace

Routes::Routes(const Graph& overlay, std::span<const std::uint32_t> hosts, const Graph& underlay,
               std::span<const Time> latencies)
    : spans_(overlay.link_count()) {
    struct Need {
        std::uint32_t link;
        std::uint32_t source;
    };
    std::vector<std::vector<Need>> by_destination(underlay.nodes());
    overlay.for_each_link([&](std::uint32_t link, std::uint32_t from, std::uint32_t to) {
        by_destination[hosts[to]].push_back({link, hosts[from]});
    });

    Search search(underlay, latencies);
    for (std::uint32_t destination = 0; destination < underlay.nodes(); ++destination) {
        heed_interruption();
        search.start_at(destination);
        for (const auto [link, source] : by_destination[destination]) {
            if (!search.reach(source)) continue;
            spans_[link] = {hops_.size(), 0, true};
            for (std::uint32_t router = source; router != destination; ++spans_[link].count) {
                // Neighbours come in ascending order, so the first that will do has the lowest number.
                const std::uint32_t first_link = underlay.first_link(router);
                const std::span<const std::uint32_t> neighbours = underlay.receivers(router);
                std::uint32_t place = 0;
                while (!search.is_shortest(router, neighbours[place], latencies[first_link + place])) ++place;
                hops_.push_back(first_link + place);
                router = neighbours[place];
            }
        }
    }
}

}  // namespace hearsay
