#include "models/network/nodes/profiles.hpp"

#include <map>
#include <numeric>

#include "models/network/links/latency_matrix.hpp"
#include "models/network/links/link_choice.hpp"
#include "models/network/nodes/node_column.hpp"

namespace hearsay {
namespace {

void apply(const Settings& link, Inputs& inputs, LinkProfile& profile) {
    if (link["latency"]) profile.latency = read_duration(link["latency"]);
    if (link["bandwidth"]) profile.bandwidth = read_capacity(link["bandwidth"], inputs);
    if (link["erasure"]) profile.erasure = read_erasure(link["erasure"]);
    if (link["noise"]) profile.noise = link["noise"].make(kNoise);
    if (link["header_bits"]) profile.header = {link["header_bits"].count()};
    if (link["reorder"]) profile.reorders = link["reorder"].flag();
    if (const Settings packets = link["packets"])
        profile.packets = {packets["bits"].count(), static_cast<std::uint32_t>(packets["retries"].count()),
                           packets["partial"].flag()};
}

void apply(const Settings& node, Inputs& inputs, NodeProfile& profile) {
    if (node["compute"]) profile.compute = read_duration(node["compute"]);
    if (node["gradient_time"]) profile.gradient = read_duration(node["gradient_time"]);
    if (node["sample_time"]) profile.sample = read_duration(node["sample_time"]);
    if (node["uplink"]) profile.uplink = read_capacity(node["uplink"], inputs);
    if (node["downlink"]) profile.downlink = read_capacity(node["downlink"], inputs);
    if (const Settings watts = node["power"]) {
        Power power = profile.power.value_or(Power());
        if (watts["compute"]) power.compute = watts["compute"].number();
        if (watts["send"]) power.send = watts["send"].number();
        if (watts["receive"]) power.receive = watts["receive"].number();
        if (watts["idle"]) power.idle = watts["idle"].number();
        profile.power = power;
    }
}

/// Gives the items a changed copy of their profile; items that shared one share the copy.
template <class Profile, class Change>
void change_profiles(ProfileTable<Profile>& table, std::size_t size, const std::vector<std::uint32_t>& items,
                     Change change) {
    table.chosen.resize(size);
    std::map<std::uint32_t, std::uint32_t> copies;
    for (const std::uint32_t item : items) {
        const auto [copy, is_new] = copies.emplace(table.chosen[item], table.profiles.size());
        if (is_new) change(table.profiles.emplace_back(Profile(table.profiles[copy->first])));
        table.chosen[item] = copy->second;
    }
}

void slow_down(const Settings& stragglers, std::uint32_t workers, const RunContext& context,
               ProfileTable<NodeProfile>& table, std::size_t size) {
    const double share = stragglers["fraction"].number();
    std::vector<std::uint32_t> slow(workers);
    std::iota(slow.begin(), slow.end(), 0);
    Streams(context.seed(stragglers), "stragglers")().shuffle(std::span(slow));
    slow.resize(static_cast<std::size_t>(share > 0 ? std::max(std::llround(share * workers), 1LL) : 0));
    change_profiles(table, size, slow, [factor = stragglers["slowdown"].number()](NodeProfile& profile) {
        for (Duration* work : {&profile.compute, &profile.gradient, &profile.sample}) {
            if (!work->is_given()) continue;
            work->distribution = [usual = *work, factor](Random& random) {
                const Time time = usual.distribution ? usual.distribution(random) : usual.fixed;
                return Time::from_seconds(factor * time.seconds());
            };
        }
    });
}

}  // namespace

ProfileTable<LinkProfile> read_link_profiles(const Settings& network, const Graph& graph, Inputs& inputs) {
    ProfileTable<LinkProfile> links{{LinkProfile{}}};
    apply(network["link"], inputs, links.profiles[0]);
    for (const Settings& entry : network["overrides"].items()) {
        if (!entry["link"] && !entry["node"]) entry.fail("changes nothing: add link or node");
        const LinkChoice choice(entry, graph);
        const Settings link = entry["link"];
        if (!link) continue;
        change_profiles(links, graph.link_count(), choice.numbers_in(graph), [&](LinkProfile& profile) {
            apply(link, inputs, profile);
            profile.latency_overridden |= bool(link["latency"]);
            profile.bandwidth_overridden |= bool(link["bandwidth"]);
        });
    }
    return links;
}

Profiles::Profiles(const Settings& network, Topology& topology, RunContext& context)
    : links(read_link_profiles(network, topology.graph, context.inputs)), nodes{{NodeProfile{}}} {
    const Graph& graph = topology.graph;
    apply(network["node"], context.inputs, nodes.profiles[0]);
    if (network["latency_matrix"]) read_latency_matrix(network["latency_matrix"], topology, context.inputs);
    if (network["node_table"]) read_node_table(network["node_table"], graph.nodes(), context, nodes);
    for (const Settings& entry : network["overrides"].items()) {
        if (!entry["node"]) continue;
        const Numbers listed = entry["nodes"].numbers();
        change_profiles(nodes, graph.nodes(), {listed.begin(), listed.end()},
                        [&](NodeProfile& profile) { apply(entry["node"], context.inputs, profile); });
    }
    if (const Settings stragglers = network["node"]["stragglers"]) {
        slow_down(stragglers, topology.workers(), context, nodes, graph.nodes());
    }
}

Parameters wire_parameters() {
    return {{"latency", duration_type(), "Delay from sending a bit to receiving it; 0 by default", kOptional},
            {"bandwidth", capacity_type(), "Link bandwidth in each direction; unlimited by default", kOptional},
            {"erasure", type::either({type::probability(), type::component("erasure")}),
             "Probability that a message is lost, or a loss model", kOptional}};
}

Parameters link_parameters() {
    const Type watts = type::between(0, 1e9);
    const Type power = type::object({{"compute", watts, "Power while computing, in watts", kOptional},
                                     {"send", watts, "Power while sending on one or more links, in watts", kOptional},
                                     {"receive", watts, "Power while receiving, in watts", kOptional},
                                     {"idle", watts, "Power while idle, in watts", kOptional}});
    const Type packets = type::object(
        {{"bits", type::integer(1, 1e12), "Payload of a packet, in bits"},
         {"retries", type::integer(0, 1000), "How many times a lost packet is sent again, one round trip later", "0"},
         {"partial", type::boolean(),
          "Delivers the coordinates of the packets that arrived; on_missing handles the rest", "false"}});
    const Parameters message_effects{
        {"noise", type::component("noise"), "Noise added to every coordinate of each received vector", kOptional},
        {"header_bits", type::integer(0), "Header bits added to each message or packet; 0 by default", kOptional},
        {"packets", packets, "Splits messages into packets, each with its own header and erasure", kOptional},
        {"reorder", type::boolean(), "Lets a message overtake another under jitter", kOptional}};
    const Type link = type::object(wire_parameters() + message_effects);
    const Parameters node{
        {"compute", duration_type(), "Fixed compute time per round; 1ms by default", kOptional},
        {"gradient_time", duration_type(), "Extra time per gradient or loss evaluation; 0 by default", kOptional},
        {"sample_time", duration_type(), "Extra time for each row of a gradient's or a loss's batch; 0 by default",
         kOptional},
        {"uplink", capacity_type(), "Bandwidth shared by a node's outgoing messages", kOptional},
        {"downlink", capacity_type(), "Bandwidth shared by a node's incoming messages", kOptional},
        {"power", power, "Power draw for the metric joules; each part is 0 by default", kOptional}};
    const Type stragglers = type::object(
        {{"fraction", type::probability(), "Fraction of nodes that are slow, at random; at least one unless 0"},
         {"slowdown", type::between(1, 1e6), "Factor on stragglers' compute, gradient and sample times"},
         own_seed()});
    const Parameters population{{"churn", type::component("churn"), "Model of how nodes leave and return", kOptional},
                                {"stragglers", stragglers, "Nodes that are always slower than the others", kOptional}};
    const Type latency_matrix =
        type::object({{"path", type::path(), "Path of a square table; entry [a][b] is for a → b"},
                      {"unit", type::positive_time(), "Unit of the latencies in the table", R"("1s")"},
                      {"round_trip", type::boolean(), "Treats entries as round-trip times and halves them", "false"}});
    const Parameter table_path{
        "path", type::path(),
        "Path of a table with some of the columns node, compute, gradient_time, sample_time, uplink and "
        "downlink. Plain numbers are seconds or bit/s; without `node`, rows count from 0"};
    const Parameters changes{{"link", link, "New properties of the selected links", kOptional},
                             {"node", type::object(node), "New node properties", kOptional}};
    return {{"medium", type::component("medium"), "How messages travel; links by default", kOptional},
            {"link", link, "Default properties of all links", "{}"},
            {"node", type::object(node + population), "Default properties of all nodes", "{}"},
            {"latency_matrix", latency_matrix, "Measured latencies, read from a file", kOptional},
            {"node_table", type::object({table_path, node_numbers_parameter()}),
             "Per-node properties, read from a file", kOptional},
            {"overrides", type::list(type::object(link_choice_parameters() + changes)),
             "Overrides for selected links and nodes, applied in order", kOptional},
            {"faults", type::list(type::component("fault")), "Scripted drops, outages and partitions", kOptional}};
}

}  // namespace hearsay
