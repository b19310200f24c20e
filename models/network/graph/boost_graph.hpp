#pragma once

#include <utility>

#include <boost/graph/graph_traits.hpp>
#include <boost/graph/properties.hpp>
#include <boost/iterator/counting_iterator.hpp>
#include <boost/iterator/transform_iterator.hpp>

#include "models/network/graph/graph.hpp"

// Lets Boost.Graph's algorithms run on a Graph without copying it.
namespace hearsay {

/// An edge descriptor.
struct Link {
    std::uint32_t from = 0;
    std::uint32_t number = 0;

    friend bool operator==(const Link&, const Link&) = default;
};

struct LinkFrom {
    Link operator()(std::uint32_t number) const { return {from, number}; }

    std::uint32_t from = 0;
};

}  // namespace hearsay

template <>
struct boost::graph_traits<hearsay::Graph> {
    struct traversal_category : incidence_graph_tag, vertex_list_graph_tag {};
    using directed_category = directed_tag;
    using edge_parallel_category = disallow_parallel_edge_tag;
    using vertex_descriptor = std::uint32_t;
    using edge_descriptor = hearsay::Link;
    using vertex_iterator = counting_iterator<std::uint32_t>;
    using out_edge_iterator = transform_iterator<hearsay::LinkFrom, vertex_iterator>;
    using vertices_size_type = std::uint32_t;
    using degree_size_type = std::uint32_t;

    static vertex_descriptor null_vertex() { return ~0U; }
};

namespace hearsay {

inline std::uint32_t num_vertices(const Graph& graph) { return graph.nodes(); }
inline std::uint32_t out_degree(std::uint32_t node, const Graph& graph) { return graph.degree(node); }
inline std::uint32_t source(Link link, const Graph& /*graph*/) { return link.from; }
inline std::uint32_t target(Link link, const Graph& graph) { return graph.receiver(link.number); }

inline auto vertices(const Graph& graph) {
    return std::pair(boost::make_counting_iterator(0U), boost::make_counting_iterator(graph.nodes()));
}

inline auto out_edges(std::uint32_t node, const Graph& graph) {
    using Iterator = boost::graph_traits<Graph>::out_edge_iterator;
    const std::uint32_t first = graph.first_link(node);
    return std::pair(Iterator(first, {node}), Iterator(first + graph.degree(node), {node}));
}

}  // namespace hearsay
