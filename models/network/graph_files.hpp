#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "models/network/graph.hpp"

namespace hearsay {

/// A graph as a file has it, with its loops and parallel edges.
struct GraphFile {
    /// Numeric attributes, by lower-case name and then by node or edge. A column may be short, or hold NaN.
    using Attributes = std::map<std::string, std::vector<double>>;

    std::size_t nodes = 0;
    std::vector<Edge> edges;
    bool directed = false;
    Attributes of_nodes;
    Attributes of_edges;
};

// `file` names the text in errors. Nodes are numbered in the file's order; in an edge list whose names are all
// numbers, in their order.
GraphFile parse_graphml(std::string_view text, const std::string& file);
GraphFile parse_gml(std::string_view text, const std::string& file);
GraphFile parse_edge_list(std::string_view text, const std::string& file);

}  // namespace hearsay
