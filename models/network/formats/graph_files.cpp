#include "models/network/formats/graph_files.hpp"

#include <expat.h>
#include <fmt/format.h>
#include <boost/locale/encoding_utf.hpp>

#include <algorithm>
#include <charconv>
#include <memory>
#include <unordered_set>

#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

using Owner = GraphBuilder::Owner;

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
        if (depth == 1 && element != "graphml")
            problem = fmt::format("it starts with <{:.40}>: save the graph as GraphML, GML or an edge list", element);
        if (element == "hyperedge") problem = "a hyperedge is not a link: replace it by edges";
        if (element == "key") key = &(keys[attribute("id")] = {attribute("attr.name"), attribute("for")});
        if (element == "data") key = &keys[attribute("key")];
        if (element == "graph") open_graph(attribute("edgedefault"));
        if (element == "node") {
            owners.emplace_back(nodes.size());
            nodes.push_back({attribute("id")});
        }
        if (element == "edge") {
            owners.emplace_back();
            builder.add_edge(attribute("source"), attribute("target"));
            ends.insert({attribute("source"), attribute("target")});
            const std::string own = attribute("directed");
            const bool is_directed_here = !directed_graphs.empty() && directed_graphs.back();
            is_two_way.push_back(own.empty() ? !is_directed_here : own == "false" || own == "0");
        }
        if (element == "node" || element == "edge") {
            for (const Key* each : defaults) {
                if (each->applies_to == element || each->applies_to == "all" || each->applies_to.empty())
                    note(each->name, each->fallback);
            }
        }
        if (!problem.empty()) XML_StopParser(parser, XML_FALSE);
    }

    /// A graph inside a node is a group, as yEd writes it. Its nodes and edges join those of the whole graph.
    void open_graph(const std::string& edge_default) {
        if (directed_graphs.empty()) is_directed = edge_default == "directed";
        directed_graphs.push_back(edge_default.empty() ? is_directed : edge_default == "directed");
        if (!owners.empty() && owners.back()) nodes[*owners.back()].is_group = true;
    }

    void note(const std::string& name, const std::string& value) {
        if (owners.back()) {
            nodes[*owners.back()].attributes.emplace_back(name, value);
        } else {
            builder.note(Owner::edge, name, value);
        }
    }

    void close(std::string_view element) {
        constexpr std::size_t kMaxDefaults = 256;
        --depth;
        if (element == "graph") directed_graphs.pop_back();
        if (element == "node" || element == "edge") owners.pop_back();
        if (element == "data" && owners.size() == directed_graphs.size() && !owners.empty()) note(key->name, text);
        if (element == "default" && key != nullptr && defaults.size() < kMaxDefaults) {
            key->fallback = text;
            defaults.push_back(key);
        }
    }

    GraphFile finish() {
        for (const Node& node : nodes) {
            if (node.is_group && !ends.contains(node.id)) continue;
            if (!builder.add_node(node.id))
                builder.fail(fmt::format("the node id \"{:.40}\" appears twice: make ids unique", node.id));
            for (const auto& [name, value] : node.attributes) builder.note(Owner::node, name, value);
        }
        GraphFile graph = builder.finish();
        const auto two_way = static_cast<std::size_t>(std::ranges::count(is_two_way, true));
        graph.directed = graph.edges.empty() ? is_directed : two_way < graph.edges.size();
        if (graph.directed && two_way > 0) graph.is_two_way = std::move(is_two_way);
        return graph;
    }

    struct Key {
        std::string name{};
        std::string applies_to{};
        std::string fallback{};
    };

    struct Node {
        std::string id;
        std::vector<std::pair<std::string, std::string>> attributes{};
        bool is_group = false;
    };

    GraphBuilder builder;
    XML_Parser parser;
    std::size_t depth = 0;
    std::map<std::string, Key> keys{};
    std::vector<const Key*> defaults{};
    Key* key = nullptr;  ///< the most recent one
    std::vector<Node> nodes{};
    std::unordered_set<std::string> ends{};  ///< the ids that edges name
    /// For each open node its index in `nodes`, and for each open edge nothing.
    std::vector<std::optional<std::size_t>> owners{};
    std::vector<bool> directed_graphs{};  ///< for each open graph
    bool is_directed = false;             ///< for the outermost graph
    std::vector<bool> is_two_way{};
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

/// The character that "#246", "#xF6" or "amp" stands for.
std::optional<char32_t> character_of_entity(std::string_view name) {
    const std::map<std::string_view, char32_t> named{
        {"amp", '&'}, {"quot", '"'}, {"apos", '\''}, {"lt", '<'}, {"gt", '>'}};
    if (named.contains(name)) return named.at(name);
    if (!name.starts_with('#')) return std::nullopt;
    const bool is_hexadecimal = name.starts_with("#x") || name.starts_with("#X");
    const std::string_view digits = name.substr(is_hexadecimal ? 2 : 1);
    std::uint32_t code = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, is_hexadecimal ? 16 : 10);
    return error == std::errc() && end == digits.end() ? std::optional<char32_t>(code) : std::nullopt;
}

/// GML is ASCII, and writes other characters as HTML does.
std::string decode_entities(std::string_view text) {
    constexpr std::size_t kLongestEntity = 10;
    std::string decoded;
    while (!text.empty()) {
        const std::size_t end = text[0] == '&' ? text.substr(0, kLongestEntity).find(';') : std::string_view::npos;
        const auto character =
            end != std::string_view::npos ? character_of_entity(text.substr(1, end - 1)) : std::nullopt;
        decoded += character ? boost::locale::conv::utf_to_utf<char>(std::u32string{*character}) : std::string{text[0]};
        text.remove_prefix(character ? end + 1 : 1);
    }
    return decoded;
}

void add_gml_item(GraphBuilder& builder, bool is_edge, std::map<std::string, std::string>& fields) {
    if (is_edge) {
        builder.add_edge(fields["source"], fields["target"]);
    } else if (!builder.add_node(fields["id"])) {
        builder.fail(fmt::format("the node id \"{:.40}\" is missing or appears twice: make ids unique", fields["id"]));
    }
    for (const auto& [name, value] : fields) {
        if (name == "id" || name == "source" || name == "target") continue;
        builder.note(is_edge ? Owner::edge : Owner::node, name, value);
    }
    fields.clear();
}

}  // namespace

GraphFile parse_graphml(std::string_view text, const std::string& file) {
    const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate("UTF-8"), XML_ParserFree);
    GraphmlReader reader{GraphBuilder(file), parser.get()};
    if (text.size() >= 1U << 31U) reader.builder.fail("exceeds the limit of 2 GiB for GraphML: use an edge list");
    XML_SetUserData(parser.get(), &reader);
    XML_SetStartElementHandler(parser.get(), [](void* self, const char* name, const char** attributes) {
        static_cast<GraphmlReader*>(self)->open(name, attributes);
    });
    XML_SetEndElementHandler(parser.get(),
                             [](void* self, const char* name) { static_cast<GraphmlReader*>(self)->close(name); });
    XML_SetCharacterDataHandler(parser.get(), [](void* self, const char* data, int length) {
        static_cast<GraphmlReader*>(self)->text.append(data, static_cast<std::size_t>(length));
    });
    if (XML_Parse(parser.get(), text.data(), static_cast<int>(text.size()), XML_TRUE) != XML_STATUS_OK) {
        reader.builder.fail(
            fmt::format("line {}: not valid GraphML: {}", XML_GetCurrentLineNumber(parser.get()),
                        reader.problem.empty() ? XML_ErrorString(XML_GetErrorCode(parser.get())) : reader.problem));
    }
    return reader.finish();
}

GraphFile parse_gml(std::string_view text, const std::string& file) {
    GraphBuilder builder(file);
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    std::vector<std::string> open;
    std::map<std::string, std::string> fields;
    const auto in_item = [&] { return open.size() == 2 && (open[1] == "node" || open[1] == "edge"); };
    for (std::string_view token = take_gml_token(text); !token.empty(); token = take_gml_token(text)) {
        if (token == "]") {
            if (open.empty()) builder.fail("not valid GML: a ] has no matching [");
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
            fields[key] = decode_entities(unquote(value));
        } else if (open.size() == 1 && key == "directed") {
            builder.set_directed(value == "1");
        }
    }
    if (!open.empty()) builder.fail("the GML is cut off (a [ is never closed): download it again");
    return builder.finish();
}

}  // namespace hearsay
