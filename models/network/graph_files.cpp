#include "models/network/graph_files.hpp"

#include <expat.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <set>
#include <unordered_map>

#include "sim/config/limits.hpp"
#include "sim/config/text_table.hpp"
#include "sim/config/units.hpp"
#include "sim/core/error.hpp"

namespace hearsay {
namespace {

/// Collects nodes and edges by name.
class GraphBuilder {
public:
    explicit GraphBuilder(std::string file) : file_(std::move(file)) {}

    [[noreturn]] void fail(std::string_view message) const { throw InputError(fmt::format("{}: {}", file_, message)); }

    bool add_node(const std::string& name) { return numbers_.emplace(name, numbers_.size()).second; }
    void declare_node(const std::string& name) {
        if (!add_node(name))
            fail(fmt::format("the node id \"{:.40}\" is missing or stands twice: make ids unique", name));
    }
    void add_edge(std::string from, std::string to) { ends_.emplace_back(std::move(from), std::move(to)); }
    [[nodiscard]] std::size_t nodes() const { return numbers_.size(); }
    [[nodiscard]] std::size_t edges() const { return ends_.size(); }
    void set_directed(bool directed) { graph_.directed = directed; }

    void note(bool of_edge, std::size_t item, std::string_view name, std::optional<double> value) {
        constexpr std::size_t kMostAttributes = 64;
        GraphFile::Attributes& attributes = of_edge ? graph_.of_edges : graph_.of_nodes;
        const std::string key = lower_case(name);
        if (!value || (attributes.size() == kMostAttributes && !attributes.contains(key))) return;
        std::vector<double>& column = attributes[key];
        if (column.size() <= item) column.resize(item + 1, NAN);
        column[item] = *value;
    }

    void sort_numeric_names() {
        std::vector<std::pair<double, std::string>> names;
        for (const auto& [name, number] : numbers_) {
            const auto value = parse_decimal(name);
            if (!value) return;
            names.emplace_back(*value, name);
        }
        std::sort(names.begin(), names.end());
        for (std::uint32_t rank = 0; rank < names.size(); ++rank) numbers_[names[rank].second] = rank;
    }

    GraphFile finish() {
        graph_.nodes = nodes();
        if (nodes() == 0) fail("no nodes found: check the file, or name its format");
        for (const auto& [from, to] : ends_) graph_.edges.push_back({number(from), number(to)});
        return std::move(graph_);
    }

private:
    [[nodiscard]] std::uint32_t number(const std::string& name) const {
        const auto found = numbers_.find(name);
        if (found == numbers_.end())
            fail(fmt::format("an edge names the node \"{:.40}\", which is not declared: add it", name));
        return found->second;
    }

    std::string file_;
    GraphFile graph_;
    std::unordered_map<std::string, std::uint32_t> numbers_;
    std::vector<std::pair<std::string, std::string>> ends_;
};

// Boost's GraphML reader recurses on nesting and throws on the loosely typed values that real files have.
struct GraphmlReader {
    void open(std::string_view element, const char** attributes) {
        const auto attribute = [&](std::string_view name) -> std::string {
            for (const char** pair = attributes; *pair != nullptr; pair += 2) {
                if (name == pair[0]) return pair[1];
            }
            return "";
        };
        text.clear();
        if (++depth > limits::kNesting) problem = fmt::format("nested deeper than the limit of {}", limits::kNesting);
        if (element == "key") keys[attribute("id")] = attribute("attr.name");
        if (element == "graph") builder.set_directed(attribute("edgedefault") == "directed");
        if (element == "data") key = keys[attribute("key")];
        if (element == "edge") builder.add_edge(attribute("source"), attribute("target"));
        if (element == "node" && !builder.add_node(attribute("id")))
            problem = "a node id stands twice: make ids unique";
        if (element == "node" || element == "edge") owner = element;
        if (!problem.empty()) XML_StopParser(parser, XML_FALSE);
    }

    void close(std::string_view element) {
        --depth;
        if (element == "node" || element == "edge") owner.clear();
        if (element != "data" || owner.empty()) return;
        builder.note(owner == "edge", (owner == "edge" ? builder.edges() : builder.nodes()) - 1, key,
                     parse_decimal(trim(text)));
    }

    GraphBuilder builder;
    XML_Parser parser;
    std::size_t depth = 0;
    std::map<std::string, std::string> keys{};
    std::string owner{};
    std::string key{};
    std::string text{};
    std::string problem{};
};

/// Takes a word, a bracket or a quoted string from the front; empty at the end.
std::string_view take_gml_token(std::string_view& text) {
    const auto skip_to = [&](std::size_t place) { text.remove_prefix(std::min(place, text.size())); };
    skip_to(text.find_first_not_of(" \t\r\n"));
    while (text.starts_with('#')) {
        skip_to(text.find_first_of("\r\n"));
        skip_to(text.find_first_not_of(" \t\r\n"));
    }
    std::size_t length = std::max<std::size_t>(text.find_first_of(" \t\r\n[]"), 1);
    if (text.starts_with('"')) length = std::min(text.find('"', 1), text.size()) + 1;
    const std::string_view token = text.substr(0, length);
    skip_to(length);
    return token;
}

std::string_view unquote(std::string_view token) {
    return token.size() >= 2 && token.starts_with('"') ? token.substr(1, token.size() - 2) : token;
}

void add_gml_item(GraphBuilder& builder, bool is_edge, std::map<std::string, std::string>& fields) {
    if (is_edge) {
        builder.add_edge(fields["source"], fields["target"]);
    } else {
        builder.declare_node(fields["id"]);
    }
    for (const auto& [name, value] : fields) {
        if (name == "id" || name == "source" || name == "target") continue;
        builder.note(is_edge, (is_edge ? builder.edges() : builder.nodes()) - 1, name, parse_decimal(value));
    }
    fields.clear();
}

/// The columns of an edge's two ends, if the row names them.
std::optional<std::array<std::size_t, 2>> named_ends(const std::vector<std::string>& cells) {
    const auto column = [&](const std::set<std::string>& names) {
        const auto is_named = [&](const std::string& cell) { return names.contains(lower_case(cell)); };
        return static_cast<std::size_t>(std::ranges::find_if(cells, is_named) - cells.begin());
    };
    const std::array ends{column({"source", "from", "src", "sender", "node1", "fromnodeid"}),
                          column({"target", "to", "dst", "dest", "destination", "receiver", "node2", "tonodeid"})};
    return std::max(ends[0], ends[1]) < cells.size() ? std::optional(ends) : std::nullopt;
}

}  // namespace

GraphFile parse_graphml(std::string_view text, const std::string& file) {
    const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr), XML_ParserFree);
    GraphmlReader reader{GraphBuilder(file), parser.get()};
    if (text.size() >= 1U << 31U) reader.builder.fail("past the limit of 2 GiB for GraphML: use an edge list");
    XML_SetUserData(parser.get(), &reader);
    XML_SetElementHandler(
        parser.get(),
        [](void* self, const char* name, const char** attributes) {
            static_cast<GraphmlReader*>(self)->open(name, attributes);
        },
        [](void* self, const char* name) { static_cast<GraphmlReader*>(self)->close(name); });
    XML_SetCharacterDataHandler(parser.get(), [](void* self, const char* data, int length) {
        static_cast<GraphmlReader*>(self)->text.append(data, static_cast<std::size_t>(length));
    });
    if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), XML_TRUE) != XML_STATUS_OK) {
        reader.builder.fail(
            fmt::format("line {}: not valid GraphML: {}", XML_GetCurrentLineNumber(parser.get()),
                        reader.problem.empty() ? XML_ErrorString(XML_GetErrorCode(parser.get())) : reader.problem));
    }
    return reader.builder.finish();
}

GraphFile parse_gml(std::string_view text, const std::string& file) {
    GraphBuilder builder(file);
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    std::vector<std::string> open;
    std::map<std::string, std::string> fields;
    const auto in_item = [&] { return open.size() == 2 && (open[1] == "node" || open[1] == "edge"); };
    for (std::string_view token = take_gml_token(text); !token.empty(); token = take_gml_token(text)) {
        if (token == "]") {
            if (open.empty()) builder.fail("not valid GML: a ] closes nothing");
            if (in_item()) add_gml_item(builder, open[1] == "edge", fields);
            open.pop_back();
            continue;
        }
        const std::string key = lower_case(token);
        const std::string_view value = take_gml_token(text);
        if (value.empty() || value == "]") builder.fail(fmt::format("not valid GML: \"{:.40}\" has no value", token));
        if (value == "[") {
            open.push_back(key);
            if (open.size() > limits::kNesting)
                builder.fail(fmt::format("nested deeper than the limit of {}", limits::kNesting));
        } else if (in_item()) {
            fields[key] = unquote(value);
        } else if (open.size() == 1 && key == "directed") {
            builder.set_directed(value == "1");
        }
    }
    if (!open.empty()) builder.fail("the GML is cut off (a [ is never closed): download it again");
    return builder.finish();
}

GraphFile parse_edge_list(std::string_view text, const std::string& file) {
    GraphBuilder builder(file);
    TextTable table(text, file);
    std::vector<std::string> columns;
    std::array<std::size_t, 2> ends{0, 1};
    bool has_zero_diagonal = true;
    while (table.next()) {
        const std::vector<std::string>& cells = table.cells();
        if (builder.edges() == 0 && columns.empty()) {
            TextTable ahead = table;
            const bool has_next = ahead.next();
            const auto named = named_ends(cells);
            if (!named && (table.is_title() || (has_next && named_ends(ahead.cells())))) continue;
            // Nodes may have names, so other words are a header only if numbers follow.
            if (named || (!table.has_number() && has_next && ahead.has_number())) {
                columns = cells;
                ends = named.value_or(ends);
                continue;
            }
        }
        if (cells.size() <= std::max(ends[0], ends[1]) || cells[ends[0]].empty() || cells[ends[1]].empty())
            table.fail("expected two nodes: correct or remove the line");
        has_zero_diagonal = has_zero_diagonal && table.try_number(builder.edges()) == 0;
        builder.add_node(cells[ends[0]]);
        builder.add_node(cells[ends[1]]);
        builder.add_edge(cells[ends[0]], cells[ends[1]]);
        for (std::size_t column = 0; column < cells.size(); ++column) {
            if (column == ends[0] || column == ends[1]) continue;
            builder.note(true, builder.edges() - 1, column < columns.size() ? columns[column] : std::to_string(column),
                         table.try_number(column));
        }
    }
    table.check_decimal_marks();
    if (table.width() > 2 && builder.edges() == table.width() && (has_zero_diagonal || table.width() > 10)) {
        builder.fail(
            "this looks like a square matrix: list the edges, one on each line; or, if it holds latencies, "
            "give it as network.latency_matrix");
    }
    builder.sort_numeric_names();
    return builder.finish();
}

}  // namespace hearsay
