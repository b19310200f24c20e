#include "models/links/faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "models/network/topology.hpp"

namespace hearsay {

Type node_list_type() { return type::list(type::integer(0), 1); }

std::vector<bool> read_node_set(const Settings& list, std::size_t nodes) {
    std::vector<bool> members(nodes);
    for (const double node : list.numbers()) {
        if (node >= static_cast<double>(nodes))
            list.fail(fmt::format("there is no node {}: nodes count from 0 to {}", node, nodes - 1));
        members[static_cast<std::size_t>(node)] = true;
    }
    return members;
}

Parameters link_choice_parameters() {
    return {{"nodes", node_list_type(), "These nodes, and every link that touches one", kOptional},
            {"between", type::list(node_list_type(), 2, 2), "The links between two groups of nodes", kOptional},
            {"links", edge_list_type(), "These edges", kOptional},
            {"one_way", type::boolean(), "Only from the first node or group to the second", "false"}};
}

std::function<bool(std::uint32_t, std::uint32_t)> read_link_choice(const Settings& settings, const Graph& graph) {
    const std::string key = settings.one_of({"nodes", "between", "links"});
    const bool both_ways = !settings["one_way"].flag();
    if (key == "links") {
        std::set<Edge> chosen;
        for (const Edge& edge : read_edges(settings[key], graph.nodes())) {
            if (!graph.link(edge.from, edge.to))
                settings[key].fail(
                    fmt::format("the topology has no edge [{}, {}]: name one that it has", edge.from, edge.to));
            chosen.insert(edge);
            if (both_ways) chosen.insert({edge.to, edge.from});
        }
        return [chosen](std::uint32_t from, std::uint32_t to) { return chosen.contains({from, to}); };
    }
    const auto first = read_node_set(key == "nodes" ? settings[key] : settings[key].items()[0], graph.nodes());
    const auto second = key == "nodes" ? std::vector<bool>(graph.nodes(), true)
                                       : read_node_set(settings[key].items()[1], graph.nodes());
    return [=](std::uint32_t from, std::uint32_t to) {
        return (first[from] && second[to]) || (both_ways && first[to] && second[from]);
    };
}

namespace {

template <class Cuts>
Fault for_a_while(const Settings& settings, const Cuts& cuts) {
    const Time start = settings["start"].time();
    const Time end = settings["end"] ? settings["end"].time() : Time::never();
    if (end <= start) settings["end"].fail("must be after start");
    return [=](const DrawKey& message, Time now) {
        return now >= start && now < end && cuts(message.sender, message.receiver) ? std::optional(end) : std::nullopt;
    };
}

Fault partition(const Settings& settings, const Graph& graph) {
    std::vector<std::uint32_t> side(graph.nodes());
    std::uint32_t sides = 0;
    for (const Settings& group : settings["groups"].items()) {
        read_node_set(group, graph.nodes());
        ++sides;
        for (const double node : group.numbers()) {
            if (std::exchange(side[static_cast<std::size_t>(node)], sides) != 0)
                group.fail(fmt::format("node {} is listed twice: keep one", node));
        }
    }
    return for_a_while(settings, [side](std::uint32_t from, std::uint32_t to) { return side[from] != side[to]; });
}

Fault scripted_drop(const Settings& settings, const Graph& graph) {
    Numbers rounds = settings["rounds"].numbers();
    std::sort(rounds.begin(), rounds.end());
    return [rounds, chosen = read_link_choice(settings, graph)](const DrawKey& message, Time now) {
        const bool drops = message.attempt == 0 && std::binary_search(rounds.begin(), rounds.end(), message.round) &&
                           chosen(message.sender, message.receiver);
        return drops ? std::optional(now) : std::nullopt;
    };
}

}  // namespace

void add_faults(Registry& registry) {
    const Parameters window{{"start", type::time(), "Messages sent from this time on are dropped", R"("0s")"},
                            {"end", type::time(), "When it heals; never, if left out", kOptional}};
    registry.add(kFault, "drop", "Loses exactly these rounds' messages on the chosen links; a resend passes",
                 link_choice_parameters() + Parameters{{"rounds", type::list(type::integer(1), 1), "Counted from 1"}},
                 scripted_drop);
    registry.add(kFault, "outage", "The chosen links are down for a while", link_choice_parameters() + window,
                 [](const Settings& settings, const Graph& graph) {
                     return for_a_while(settings, read_link_choice(settings, graph));
                 });
    registry.add(
        kFault, "partition", "Nothing passes between groups for a while",
        Parameters{{"groups", type::list(node_list_type(), 1), "Nodes that are not listed form one more group"}} +
            window,
        partition);
}

}  // namespace hearsay
