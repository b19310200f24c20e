#pragma once

#include "models/network/graph/graph.hpp"
#include "sim/core/types.hpp"

namespace hearsay {

/// The underlay's links that each link of an overlay crosses.
class Routes {
public:
    /// A route has the minimum latency, then the fewest hops, then the lowest router numbers. `hosts` gives each node's
    /// router, and `latencies` is indexed by underlay link.
    Routes(const Graph& overlay, std::span<const std::uint32_t> hosts, const Graph& underlay,
           std::span<const Time> latencies);

    [[nodiscard]] bool exists(std::uint32_t link) const { return spans_[link].exists; }
    /// Empty between two nodes at one router.
    [[nodiscard]] std::span<const std::uint32_t> operator[](std::uint32_t link) const {
        return std::span(hops_).subspan(spans_[link].first, spans_[link].count);
    }

private:
    struct Span {
        std::size_t first = 0;
        std::uint32_t count = 0;
        bool exists = false;
    };

    std::vector<Span> spans_;
    std::vector<std::uint32_t> hops_;
};

}  // namespace hearsay
