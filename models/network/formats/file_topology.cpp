#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/network/formats/case_variants.hpp"
#include "models/network/formats/graph_files.hpp"
#include "models/network/graph/topology.hpp"
#include "sim/config/suggest.hpp"
#include "sim/config/units.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {
namespace {

struct GraphFormat {
    const char* name;
    Lines extensions;
    Lines signatures;  ///< text near the start of such a file, for an archive whose name does not show its format
    GraphFile (*parse)(std::string_view text, const std::string& file);
};

/// Any other file is a list of edges.
const std::vector<GraphFormat> kFormats{{"graphml", {".graphml", ".xml"}, {"<graphml"}, parse_graphml},
                                        {"gml", {".gml"}, {"graph [", "graph\n["}, parse_gml}};

Type format_type() {
    Lines names{"auto", "edges"};
    for (const GraphFormat& format : kFormats) names.emplace_back(format.name);
    return type::choice(names);
}

std::string find_format(const std::string& path, std::string_view text) {
    std::string name = lower_case(path);
    bool is_archive = false;  // its name need not say what it holds
    for (const std::string_view packing : {".gz", ".bz2", ".xz", ".zip", ".tar", ".tgz"}) {
        if (!name.ends_with(packing)) continue;
        name.resize(name.size() - packing.size());
        is_archive = packing == ".zip" || packing == ".tar" || packing == ".tgz";
    }
    const std::string_view start = is_archive ? text.substr(0, 1000) : "";
    const auto is_extension = [&](const std::string& extension) { return name.ends_with(extension); };
    const auto is_at_start = [&](const std::string& signature) {
        return start.find(signature) != std::string_view::npos;
    };
    for (const GraphFormat& format : kFormats) {
        if (std::ranges::any_of(format.extensions, is_extension) || std::ranges::any_of(format.signatures, is_at_start))
            return format.name;
    }
    return "edges";
}

/// The used columns of an edge table: the endpoints, and the attributes that the scenario names.
std::optional<FilePart> used_part(const Settings& settings, const GraphFile& graph) {
    std::optional<FilePart> part = graph.ends;
    for (const Settings& name : {settings["latency"]["attribute"], settings["bandwidth"]["attribute"]}) {
        if (!part || !name) continue;
        for (const std::size_t column : columns_named(graph.columns, {plain_name(name.text())}))
            part->columns.insert(column);
        if (const auto column = node_number(name.text())) part->columns.insert(*column);
    }
    return part;
}

GraphFile read_graph_file(const Settings& settings, Inputs& inputs) {
    const TableFormat table = read_table_format(settings["header"], settings["separator"]);
    GraphFile graph = inputs.parse_text(settings["path"], [&](std::string_view text, const std::string& file) {
        const std::string format =
            settings["format"].text() == "auto" ? find_format(file, text) : settings["format"].text();
        const auto known = std::ranges::find_if(kFormats, [&](const GraphFormat& each) { return each.name == format; });
        return known != kFormats.end() ? known->parse(text, file) : parse_edge_list(text, file, table);
    });
    inputs.narrow_to(used_part(settings, graph));
    return graph;
}

Numbers attribute_column(const Settings& key, const GraphFile::Attributes& attributes, const std::string& name,
                         std::size_t size) {
    const auto found = attributes.find(lower_case(name));
    if (found == attributes.end()) {
        std::vector<std::string> names;
        for (const auto& [known, attribute] : attributes) {
            if (!attribute.values.empty()) names.push_back(known);
        }
        key.fail(fmt::format("the file has no numeric attribute \"{}\". {}", name,
                             names.empty() ? "It has none: leave this key out" : suggest(name, names)));
    }
    if (!found->second.unreadable.empty()) {
        key.fail(
            fmt::format("in the file, \"{}\" has the value \"{:.40}\", which is not a number: write it without a unit "
                        "or thousands separators",
                        name, found->second.unreadable));
    }
    Numbers values = found->second.values;
    values.resize(size, NAN);
    return values;
}

/// Light in fibre along the great circle: 5 µs a kilometre.
Numbers latency_by_distance(const Settings& key, const GraphFile& file) {
    constexpr double kEarthKilometres = 6371;
    constexpr double kRadian = std::numbers::pi / 180;
    const Numbers latitude = attribute_column(key, file.of_nodes, "latitude", file.nodes);
    const Numbers longitude = attribute_column(key, file.of_nodes, "longitude", file.nodes);
    Numbers seconds;
    for (const auto& [a, b] : file.edges) {
        if (!(std::abs(latitude[a]) + std::abs(latitude[b]) + std::abs(longitude[a]) + std::abs(longitude[b]) <= 900)) {
            seconds.push_back(NAN);
            continue;
        }
        const double north = portable::sin((latitude[a] - latitude[b]) * kRadian / 2);
        const double east = portable::sin((longitude[a] - longitude[b]) * kRadian / 2);
        const double haversine =
            north * north + portable::cos(latitude[a] * kRadian) * portable::cos(latitude[b] * kRadian) * east * east;
        seconds.push_back(2 * kEarthKilometres * portable::asin(std::sqrt(std::clamp(haversine, 0.0, 1.0))) * 5e-6);
    }
    return seconds;
}

Numbers edge_values(const Settings& key, const GraphFile& file, bool is_latency) {
    if (key.is_text()) return latency_by_distance(key, file);
    Numbers values = attribute_column(key["attribute"], file.of_edges, key["attribute"].text(), file.edges.size());
    const double unit = is_latency ? key["unit"].time().seconds() : key["unit"].rate();
    for (double& value : values) {
        value *= unit;
        if (value < 0 || value > (is_latency ? 9e9 : 1e15))
            key.fail("the file has a negative or implausibly large value: correct it, or the unit");
        if (!is_latency && value < 1) value = NAN;
    }
    return values;
}

bool is_two_way(const GraphFile& file, std::size_t edge) {
    return !file.directed || (!file.is_two_way.empty() && file.is_two_way[edge]);
}

/// The file's edges, and in a directed graph the reverses of those that are undirected.
std::vector<Edge> with_reverses(const GraphFile& file) {
    std::vector<Edge> edges = file.edges;
    for (std::size_t edge = 0; edge < file.edges.size() && file.directed; ++edge) {
        if (is_two_way(file, edge)) edges.push_back({file.edges[edge].to, file.edges[edge].from});
    }
    return edges;
}

/// Parallel edges add their bandwidths and keep the minimum latency.
Numbers link_values(const Settings& key, const GraphFile& file, bool is_latency, Topology& topology) {
    if (!key) return {};
    const Numbers of_edge = edge_values(key, file, is_latency);
    Numbers of_link(topology.graph.link_count(), NAN);
    const auto merge = [&](std::uint32_t from, std::uint32_t to, double value) {
        const auto link = topology.graph.link(from, to);
        if (!link || std::isnan(value)) return;
        double& held = of_link[*link];
        held = std::isnan(held) ? value : is_latency ? std::min(held, value) : held + value;
    };
    for (std::size_t edge = 0; edge < file.edges.size(); ++edge) {
        merge(file.edges[edge].from, file.edges[edge].to, of_edge[edge]);
        if (is_two_way(file, edge)) merge(file.edges[edge].to, file.edges[edge].from, of_edge[edge]);
    }
    if (const auto missing = std::ranges::count_if(of_link, [](double value) { return std::isnan(value); })) {
        topology.notes.push_back(
            fmt::format("The file gives no {0} for {1} of {2} link directions; they use network.link.{0}.",
                        is_latency ? "latency" : "bandwidth", missing, of_link.size()));
    }
    return of_link;
}

/// Renumbers the nodes of the largest component. Other edges become loops, so attributes keep their indices.
void keep_largest_component(GraphFile& file, const Components& parts) {
    std::vector<std::size_t> sizes(parts.count);
    for (const std::uint32_t part : parts.of_node) ++sizes[part];
    const std::uint32_t largest =
        *std::ranges::max_element(parts.of_node, {}, [&](std::uint32_t part) { return sizes[part]; });
    std::vector<std::uint32_t> number(file.nodes);
    for (auto& [name, column] : file.of_nodes) column.values.resize(file.nodes, NAN);
    file.nodes = 0;
    for (std::size_t node = 0; node < number.size(); ++node) {
        if (parts.of_node[node] != largest) continue;
        for (auto& [name, column] : file.of_nodes) column.values[file.nodes] = column.values[node];
        if (!file.names.empty()) file.names[file.nodes] = file.names[node];
        if (!file.labels.empty()) file.labels[file.nodes] = file.labels[node];
        number[node] = static_cast<std::uint32_t>(file.nodes++);
    }
    for (Edge& edge : file.edges) {
        const bool is_kept = parts.of_node[edge.from] == largest && parts.of_node[edge.to] == largest;
        edge = is_kept ? Edge{number[edge.from], number[edge.to]} : Edge{};
    }
}

Topology load_topology(const Settings& settings, Inputs& inputs) {
    GraphFile file = read_graph_file(settings, inputs);
    if (settings["directed"]) file.directed = settings["directed"].flag();
    require_graph_size(settings, static_cast<double>(file.nodes), 2 * static_cast<double>(file.edges.size()));
    if (!file.labels.empty()) file.labels.resize(file.nodes);
    const std::vector<Edge> edges = with_reverses(file);
    Topology topology{Graph(file.nodes, edges, file.directed)};
    const std::string links = counted(topology.graph.edge_count(), file.directed ? "directed edge" : "undirected edge");
    const std::string remark = file.remark.empty() ? "" : "; " + file.remark;
    inputs.report(settings["path"].text(),
                  counted(file.nodes, "node") + " and " + links + remark + remark_on_case_variants(file.names));
    const auto loops =
        static_cast<std::size_t>(std::ranges::count_if(edges, [](const Edge& e) { return e.from == e.to; }));
    if (const std::size_t parallel = edges.size() - loops - topology.graph.edge_count(); parallel + loops > 0) {
        topology.notes.push_back(fmt::format(
            "In the graph file, {} parallel edges were merged and {} self-loops dropped.", parallel, loops));
    }
    if (const Components parts = components(topology.graph); parts.count > 1 && settings["largest_component"].flag()) {
        const std::size_t before = file.nodes;
        keep_largest_component(file, parts);
        topology.graph = Graph(file.nodes, with_reverses(file), file.directed);
        topology.notes.push_back(
            fmt::format("The largest of {} components was kept: {} of {} nodes.", parts.count, file.nodes, before));
    }
    topology.latency = link_values(settings["latency"], file, true, topology);
    topology.bandwidth = link_values(settings["bandwidth"], file, false, topology);
    file.names.resize(std::min(file.names.size(), file.nodes));
    if (!file.names.empty()) topology.names = std::make_shared<Lines>(std::move(file.names));
    file.labels.resize(std::min(file.labels.size(), file.nodes));
    if (!file.labels.empty()) topology.labels = std::make_shared<Lines>(std::move(file.labels));
    return topology;
}

Topology file_topology(const Settings& settings, RunContext& context) {
    const auto load = [&] { return load_topology(settings, context.inputs); };
    return *context.inputs.shared<Topology>("topology " + settings.dump(), load);
}

}  // namespace

void add_file_topology(Registry& registry) {
    const Parameter attribute{"attribute", type::text(),
                              "Name of the edge attribute, or a column number if the edge list has no header"};
    const Type latency = type::object(
        {attribute,
         {"unit", type::positive_time(), "Unit of the values; for example, 5us for lengths of fibre in kilometres"}});
    const Parameters parameters{
        {"path", type::path(), "Path of the graph file"},
        {"format", format_type(), "File format; auto detects it from the extension", R"("auto")"},
        {"directed", type::boolean(), "Whether edges are directed; overrides the file. Edge lists default to false",
         kOptional},
        {"largest_component", type::boolean(), "Keeps only the largest connected component", "false"},
        {"latency", type::either({type::choice({"coordinates"}), latency}),
         "Link latencies, from the nodes' latitude and longitude or from an edge attribute", kOptional},
        {"bandwidth", type::object({attribute, {"unit", type::rate(), "Unit of the values", R"("1bit/s")"}}),
         "Link bandwidths, from an edge attribute", kOptional}};
    registry.add(kTopology, "file", "A GraphML, GML, Matrix Market or edge-list file, perhaps compressed",
                 parameters + table_parameters(), file_topology);
}

}  // namespace hearsay
