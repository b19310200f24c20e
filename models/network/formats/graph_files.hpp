#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "models/network/graph/graph.hpp"
#include "sim/io/file_part.hpp"

namespace hearsay {

/// A graph as read from a file, with its self-loops and parallel edges.
struct GraphFile {
    struct Attribute {
        std::vector<double> values;  ///< by node or edge; it may be short, and holds NaN where there is no number
        std::string unreadable;      ///< the first value that is neither a number nor missing
    };
    /// By lower-case name.
    using Attributes = std::map<std::string, Attribute>;

    std::size_t nodes = 0;
    std::vector<Edge> edges;
    bool directed = false;
    std::vector<bool> is_two_way;     ///< by edge, where a directed graph has undirected edges too; else empty
    std::vector<std::string> names;   ///< by node; empty if the file only numbers them
    std::vector<std::string> labels;  ///< by node, from its attribute `label`; it may be short
    std::string remark;
    Lines columns;                 ///< the header of a table of edges
    std::optional<FilePart> ends;  ///< the endpoint columns, if the table has others too
    Attributes of_nodes;
    Attributes of_edges;
};

// `file` is the name used in errors. Nodes are numbered in file order, or by value in an all-numeric edge list.
GraphFile parse_graphml(std::string_view text, const std::string& file);
GraphFile parse_gml(std::string_view text, const std::string& file);
/// A table of edges, or the lists of NetworkX, KONECT and Matrix Market.
GraphFile parse_edge_list(std::string_view text, const std::string& file, const TableFormat& format = {});
GraphFile parse_edge_table(std::string_view text, const std::string& file, const TableFormat& format);

/// Parses a whole number in the valid range for a node or edge count.
std::optional<std::size_t> node_number(std::string_view text);

/// Collects a file's nodes and edges by name.
class GraphBuilder {
public:
    enum class Owner : std::uint8_t { node, edge };

    explicit GraphBuilder(std::string file) : file_(std::move(file)) {}

    [[noreturn]] void fail(std::string_view message) const;

    /// Returns whether the name is new.
    bool add_node(const std::string& name) { return numbers_.emplace(name, numbers_.size()).second; }
    void add_edge(std::string from, std::string to) { ends_.emplace_back(std::move(from), std::move(to)); }
    [[nodiscard]] bool has_node(const std::string& name) const { return numbers_.contains(name); }
    [[nodiscard]] std::size_t nodes() const { return numbers_.size(); }
    [[nodiscard]] std::size_t edges() const { return ends_.size(); }
    void set_directed(bool directed) { graph_.directed = directed; }

    /// Gives the latest node or edge an attribute. `value` is the number that `text` stands for, if any.
    void note(Owner owner, std::string_view name, std::string_view text, std::optional<double> value);
    void note(Owner owner, std::string_view name, std::string_view text);

    void sort_numeric_names();
    GraphFile finish();

private:
    [[nodiscard]] std::uint32_t number(const std::string& name) const;

    std::string file_;
    GraphFile graph_;
    std::unordered_map<std::string, std::uint32_t> numbers_;
    std::vector<std::pair<std::string, std::string>> ends_;
};

}  // namespace hearsay
