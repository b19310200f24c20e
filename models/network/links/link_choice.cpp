#include "models/network/links/link_choice.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "models/network/graph/topology.hpp"

namespace hearsay {

Type node_list_type() { return type::list(type::integer(0), 1); }

std::vector<std::uint32_t> read_node_set(const Settings& list, std::size_t nodes) {
    std::set<std::uint32_t> members;
    for (const double node : list.numbers()) {
        if (node >= static_cast<double>(nodes))
            list.fail(fmt::format("there is no node {}: nodes are numbered from 0 to {}", node, nodes - 1));
        members.insert(static_cast<std::uint32_t>(node));
    }
    return {members.begin(), members.end()};
}

Parameters link_choice_parameters() {
    return {{"nodes", node_list_type(), "Selects these nodes and all their links", kOptional},
            {"between", type::list(node_list_type(), 2, 2), "Selects the links between two node groups", kOptional},
            {"links", edge_list_type(), "Selects the listed edges", kOptional},
            {"one_way", type::boolean(), "Selects only links from the first node or group to the second", "false"}};
}

LinkChoice::LinkChoice(const Settings& settings, const Graph& graph) : is_two_way_(!settings["one_way"].flag()) {
    const std::string key = settings.one_of({"nodes", "between", "links"});
    if (key == "nodes") {
        first_ = read_node_set(settings[key], graph.nodes());
    } else if (key == "between") {
        first_ = read_node_set(settings[key].items()[0], graph.nodes());
        second_ = read_node_set(settings[key].items()[1], graph.nodes());
    } else {
        std::set<Edge> links;
        for (const Edge& edge : read_edges(settings[key], graph.nodes())) {
            if (!graph.link(edge.from, edge.to))
                settings[key].fail(
                    fmt::format("the topology has no edge [{}, {}]: name one that it has", edge.from, edge.to));
            links.insert(edge);
            if (is_two_way_ && graph.link(edge.to, edge.from)) links.insert({edge.to, edge.from});
        }
        listed_.assign(links.begin(), links.end());
    }
}

bool LinkChoice::contains(std::uint32_t from, std::uint32_t to) const {
    const auto leads = [&](std::uint32_t start, std::uint32_t end) {
        return std::ranges::binary_search(first_, start) && (!second_ || std::ranges::binary_search(*second_, end));
    };
    return std::ranges::binary_search(listed_, Edge{from, to}) || leads(from, to) || (is_two_way_ && leads(to, from));
}

std::vector<std::uint32_t> LinkChoice::numbers_in(const Graph& graph) const {
    std::set<std::uint32_t> numbers;
    const auto consider = [&](std::uint32_t from, std::uint32_t to) {
        if (contains(from, to)) numbers.insert(graph.link(from, to).value());
    };
    for (const Edge& link : listed_) consider(link.from, link.to);
    if (graph.directed() && !first_.empty()) {  // it does not list a node's senders
        graph.for_each_link([&](std::uint32_t /*link*/, std::uint32_t from, std::uint32_t to) { consider(from, to); });
    } else {
        for (const std::uint32_t node : first_) {
            for (const std::uint32_t neighbour : graph.receivers(node)) {
                consider(node, neighbour);
                consider(neighbour, node);
            }
        }
    }
    return {numbers.begin(), numbers.end()};
}

}  // namespace hearsay
