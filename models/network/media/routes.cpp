#include <set>

#include <boost/graph/astar_search.hpp>
#include <boost/property_map/function_property_map.hpp>

#include "models/network/graph/boost_graph.hpp"
#include "models/network/media/underlay.hpp"
#include "sim/base/interruption.hpp"

namespace hearsay {
namespace {

/// Latency first, and then hops.
using Distance = std::pair<Time, std::uint32_t>;
constexpr Distance kUnreached{Time::never(), 0};

/// Distances to one destination. A search ends once it has found every source, and resets only the routers that it
/// reached, so near neighbours on a large underlay are cheap.
class DistancesTo {
public:
    DistancesTo(const Graph& underlay, std::span<const Time> latencies)
        : reversed_(underlay.reversed()),
          weights_(underlay.link_count()),
          distances_(underlay.nodes(), kUnreached),
          estimates_(distances_) {
        underlay.for_each_link([&](std::uint32_t link, std::uint32_t from, std::uint32_t to) {
            weights_[reversed_.link(to, from).value()] = {latencies[link], 1};
        });
    }

    // A* without a heuristic is Dijkstra's algorithm. Boost's own Dijkstra would reset every router on each call.
    void search(std::uint32_t destination, std::set<std::uint32_t> sources) {
        for (const std::uint32_t router : reached_) distances_[router] = kUnreached;
        reached_.clear();
        distances_[destination] = {};
        const auto no_heuristic = [](std::uint32_t /*router*/) { return Distance(); };
        const auto weight =
            boost::make_function_property_map<Link>([this](Link link) { return weights_[link.number]; });
        const auto add = [](Distance a, Distance b) { return Distance{a.first + b.first, a.second + b.second}; };
        try {
            boost::astar_search_no_init_tree(reversed_, destination, no_heuristic, Visitor{{}, reached_, sources},
                                             boost::dummy_property_map(), estimates_.data(), distances_.data(), weight,
                                             std::less(), add, kUnreached, Distance());
        } catch (const FoundAll&) {
            return;
        }
    }

    [[nodiscard]] bool is_reached(std::uint32_t router) const { return distances_[router] != kUnreached; }
    [[nodiscard]] bool is_shortest(std::uint32_t from, std::uint32_t to, Time latency) const {
        return distances_[to] == Distance{distances_[from].first - latency, distances_[from].second - 1};
    }

private:
    /// Boost.Graph ends a search early only by an exception.
    struct FoundAll {};
    struct Visitor : boost::default_astar_visitor {
        // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): Boost's visitors are static
        void discover_vertex(std::uint32_t router, const Graph& /*graph*/) { reached.push_back(router); }
        void examine_vertex(std::uint32_t router, const Graph& /*graph*/) {
            sources.erase(router);
            if (sources.empty()) throw FoundAll();
        }
        // NOLINTEND(bugprone-derived-method-shadowing-base-method)

        std::vector<std::uint32_t>& reached;
        std::set<std::uint32_t>& sources;
    };

    Graph reversed_;
    std::vector<Distance> weights_;  ///< by link of `reversed_`
    std::vector<Distance> distances_;
    std::vector<Distance> estimates_;
    std::vector<std::uint32_t> reached_;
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

    DistancesTo distances(underlay, latencies);
    for (std::uint32_t destination = 0; destination < underlay.nodes(); ++destination) {
        check_interruption();
        std::set<std::uint32_t> sources;
        for (const Need& need : by_destination[destination]) sources.insert(need.source);
        if (!sources.empty()) distances.search(destination, std::move(sources));
        for (const auto [link, source] : by_destination[destination]) {
            if (!distances.is_reached(source)) continue;
            spans_[link] = {hops_.size(), 0, true};
            for (std::uint32_t router = source; router != destination; ++spans_[link].count) {
                // Neighbours come in ascending order, so the first that will do has the lowest number.
                const std::uint32_t first_link = underlay.first_link(router);
                const std::span<const std::uint32_t> neighbours = underlay.receivers(router);
                std::uint32_t place = 0;
                while (!distances.is_shortest(router, neighbours[place], latencies[first_link + place])) ++place;
                hops_.push_back(first_link + place);
                router = neighbours[place];
            }
        }
    }
}

}  // namespace hearsay
