#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "models/network/formats/graph_files.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

constexpr GraphBuilder::Owner kOfEdge = GraphBuilder::Owner::edge;

/// Splits Python's text at any of `marks`, but not inside brackets or quotes. Empty pieces are left out.
Lines split_outside_brackets(std::string_view text, std::string_view marks) {
    Lines pieces{""};
    int depth = 0;
    char quote = 0;
    for (const char c : text) {
        if (quote != 0) {
            quote = c == quote ? '\0' : quote;
        } else if (depth == 0 && marks.find(c) != std::string_view::npos) {
            pieces.emplace_back();
            continue;
        } else if ((c == '\'' || c == '"') &&
                   (depth > 0 || trim(pieces.back()).empty() || pieces.back().ends_with(' '))) {
            quote = c;
        } else {
            depth += c == '(' || c == '[' || c == '{' ? 1 : 0;
            depth -= c == ')' || c == ']' || c == '}' ? 1 : 0;
        }
        pieces.back() += c;
    }
    for (std::string& piece : pieces) piece = std::string(trim(piece));
    std::erase(pieces, "");
    return pieces;
}

/// {'delay': 7, 'weight': np.float64(0.5)}
void note_dictionary(GraphBuilder& builder, std::string_view dictionary) {
    for (const std::string& item : split_outside_brackets(dictionary.substr(1, dictionary.size() - 2), ",")) {
        const Lines pair = split_outside_brackets(item, ":");
        if (pair.size() != 2 || pair[0].size() < 2) continue;
        std::string_view value = pair[1];
        if (value.starts_with("np.") && value.ends_with(')')) {
            value.remove_prefix(value.find('(') + 1);
            value.remove_suffix(value.empty() ? 0 : 1);
        }
        builder.note(kOfEdge, pair[0].substr(1, pair[0].size() - 2), value);
    }
}

/// NetworkX writes a node's name as Python prints it, and then a dictionary of attributes or their values.
GraphFile parse_networkx(TextLines lines) {
    GraphBuilder builder(lines.file());
    while (const auto line = lines.next()) {
        Lines cells = split_outside_brackets(*line, " \t,;|");
        if (cells.empty()) continue;
        const bool has_dictionary = cells.back().starts_with('{') && cells.back().ends_with('}');
        if (has_dictionary ? cells.size() != 3 : cells.size() < 2)
            lines.fail("expected two nodes and their attributes: write names without spaces, or save GraphML");
        builder.add_node(cells[0]);
        builder.add_node(cells[1]);
        builder.add_edge(cells[0], cells[1]);
        if (has_dictionary) note_dictionary(builder, cells[2]);
        for (std::size_t column = 2; column < cells.size() && !has_dictionary; ++column)
            builder.note(kOfEdge, std::to_string(column), cells[column]);
    }
    builder.sort_numeric_names();
    return builder.finish();
}

/// Two sets of nodes, each numbered from 1. In a graph that is not bipartite they are one set.
struct Sides {
    bool are_apart = false;
    std::size_t left = 0;
    std::size_t right = 0;
};

/// The rows of KONECT and Matrix Market. The sides grow to hold every node that is named.
GraphFile read_numbered_edges(TextTable& table, const std::string& file, Sides& sides) {
    GraphBuilder builder(file);
    std::vector<Edge> edges;
    builder.add_node("");
    while (table.next()) {
        const std::size_t from = node_number(table.cell(0)).value_or(0);
        const std::size_t to = node_number(table.cell(1)).value_or(0);
        if (from == 0 || to == 0) table.fail("expected two nodes, numbered from 1: correct or remove the line");
        sides.left = std::max(sides.left, from);
        sides.right = std::max(sides.right, to);
        edges.push_back({static_cast<std::uint32_t>(from - 1), static_cast<std::uint32_t>(to - 1)});
        builder.add_edge("", "");  // only the attributes are collected there
        for (std::size_t column = 2; column < table.cells().size(); ++column)
            builder.note(kOfEdge, std::to_string(column), table.cell(column));
        builder.note(kOfEdge, "weight", table.cell(2));
    }
    GraphFile graph = builder.finish();
    for (Edge& edge : edges) edge.to += sides.are_apart ? static_cast<std::uint32_t>(sides.left) : 0;
    graph.edges = std::move(edges);
    graph.names.clear();
    graph.nodes = sides.are_apart ? sides.left + sides.right : std::max(sides.left, sides.right);
    if (graph.nodes == 0) table.fail("no nodes found: check the file");
    for (std::size_t node = 1; !sides.are_apart && node <= graph.nodes && graph.nodes <= limits::kNodes; ++node)
        graph.names.push_back(std::to_string(node));
    return graph;
}

/// A sparse matrix may store explicit zeros, which are not edges.
void remove_zero_entries(GraphFile& graph, bool is_complex) {
    const auto is_zero_in = [&](const char* column, std::size_t edge) {
        const auto found = graph.of_edges.find(column);
        return found != graph.of_edges.end() && edge < found->second.values.size() && found->second.values[edge] == 0;
    };
    std::vector<std::size_t> kept;
    for (std::size_t edge = 0; edge < graph.edges.size(); ++edge) {
        const bool is_zero = is_zero_in("2", edge) && (!is_complex || is_zero_in("3", edge));
        if (!is_zero) kept.push_back(edge);
    }
    const auto keep_only = [&](auto& by_edge) {
        for (std::size_t at = 0; at < kept.size(); ++at) by_edge[at] = by_edge[kept[at]];
        by_edge.resize(kept.size());
    };
    for (auto& [name, attribute] : graph.of_edges) {
        attribute.values.resize(graph.edges.size(), NAN);
        keep_only(attribute.values);
    }
    keep_only(graph.edges);
}

/// Some programs write every matrix as general. Each entry above the diagonal then repeats one below it.
void undirect_if_symmetric(GraphFile& graph) {
    Numbers values = graph.of_edges.contains("weight") ? graph.of_edges["weight"].values : Numbers();
    values.resize(graph.edges.size());
    std::map<Edge, double> entries;
    for (std::size_t at = 0; at < values.size(); ++at) entries[graph.edges[at]] = values[at];
    for (const auto& [edge, value] : entries) {
        const auto mirror = entries.find({edge.to, edge.from});
        if (mirror == entries.end() || mirror->second != value) return;
    }
    graph.directed = false;
    for (auto& [name, attribute] : graph.of_edges) {
        for (std::size_t at = 0; at < attribute.values.size(); ++at) {
            if (graph.edges[at].from < graph.edges[at].to) attribute.values[at] = NAN;
        }
    }
}

/// "%%MatrixMarket matrix coordinate FIELD SYMMETRY", then "ROWS COLUMNS ENTRIES", then the entries.
GraphFile parse_matrix_market(std::string_view text, const std::string& file, const Lines& banner) {
    TextTable table(text, file, {.separator = ' '});
    if (banner.size() < 5 || banner[2] != "coordinate")
        table.fail("expected a sparse Matrix Market file: write the matrix in the coordinate format");
    const bool has_sizes =
        table.next() && table.cells().size() == 3 &&
        std::ranges::all_of(table.cells(), [](const auto& cell) { return node_number(cell).has_value(); });
    if (!has_sizes) table.fail("expected the numbers of rows, columns and entries");
    const std::size_t rows = *node_number(table.cell(0));
    const std::size_t columns = *node_number(table.cell(1));
    const std::size_t entries = *node_number(table.cell(2));
    Sides sides{rows != columns, rows, columns};
    GraphFile graph = read_numbered_edges(table, file, sides);
    if (graph.edges.size() != entries || sides.left != rows || sides.right != columns) {
        table.fail(fmt::format("the {} entries do not fit the sizes {} {} {} at the top: download the file again",
                               graph.edges.size(), rows, columns, entries));
    }
    remove_zero_entries(graph, banner[3] == "complex");
    graph.directed = banner[4] == "general" && !sides.are_apart;
    if (graph.directed) undirect_if_symmetric(graph);
    return graph;
}

/// "% sym|asym|bip WEIGHTS", and perhaps "% EDGES LEFT RIGHT".
GraphFile parse_konect(TextLines lines, std::string_view text, const Lines& banner) {
    const Lines sizes = split_outside_brackets(lines.next_with_comments().value_or(""), " \t");
    if (banner.back() == "dynamic") lines.fail("its edges change over time: list the edges of a single point in time");
    Sides sides{banner[1] == "bip"};
    if (sizes.size() == 4 && sizes[0] == "%")
        sides = {sides.are_apart, node_number(sizes[2]).value_or(0), node_number(sizes[3]).value_or(0)};
    TextTable table(text, lines.file(), {.separator = ' '});
    GraphFile graph = read_numbered_edges(table, lines.file(), sides);
    graph.directed = banner[1] == "asym";
    return graph;
}

void refuse_other_formats(const TextLines& lines, std::string_view first_line) {
    const std::string start = lower_case(trim(first_line));
    const Lines words = split_outside_brackets(start, " \t");
    const bool opens_a_graph = words[0] == "graph" || words[0] == "digraph" || words[0] == "strict";
    const bool is_dot_or_gml = opens_a_graph && (words.size() == 1 || start.find_first_of("{[") != std::string::npos);
    const bool is_xml_json_or_pajek = std::string_view("<{[*").find(start[0]) != std::string_view::npos;
    if (is_dot_or_gml || is_xml_json_or_pajek)
        lines.fail("this is not an edge list: save the graph as GraphML, GML or an edge list, and name its format");
}

}  // namespace

GraphFile parse_edge_list(std::string_view text, const std::string& file, const TableFormat& format) {
    TextLines top(text, file);
    const Lines banner = split_outside_brackets(lower_case(top.next_with_comments().value_or("")), " \t");
    if (!banner.empty() && banner[0].ends_with("%matrixmarket")) return parse_matrix_market(text, file, banner);
    if (banner.size() > 1 && banner[0] == "%" && std::set<std::string>{"sym", "asym", "bip"}.contains(banner[1]))
        return parse_konect(top, text, banner);

    TextLines lines(text, file);
    if (const auto first = lines.next()) {
        refuse_other_formats(lines, *first);
        if (trim(*first).ends_with('}') || trim(*first).starts_with('(')) return parse_networkx({text, file});
    }
    return parse_edge_table(text, file, format);
}

}  // namespace hearsay
