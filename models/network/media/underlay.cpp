#include "models/network/media/underlay.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include "sim/config/suggest.hpp"
#include "sim/config/units.hpp"

namespace hearsay {
namespace {

constexpr std::uint32_t kAmbiguous = ~0U;

/// By label, and by the file's id where no router has that as its label.
std::map<std::string, std::uint32_t> routers_by_name(const Topology& underlay) {
    std::map<std::string, std::uint32_t> routers;
    for (std::uint32_t router = 0; underlay.labels && router < underlay.labels->size(); ++router) {
        const auto [entry, is_new] = routers.emplace((*underlay.labels)[router], router);
        if (!is_new) entry->second = kAmbiguous;
    }
    for (std::uint32_t router = 0; underlay.names && router < underlay.names->size(); ++router)
        routers.emplace((*underlay.names)[router], router);
    routers.erase("");
    return routers;
}

std::vector<std::uint32_t> read_listed_hosts(const Settings& key, const Topology& underlay) {
    std::map<std::string, std::uint32_t> routers = routers_by_name(underlay);
    std::vector<std::uint32_t> hosts;
    for (const Settings& host : key.items()) {
        if (host.is_text() && !routers.contains(host.text())) {
            const Lines names = underlay.labels ? *underlay.labels : underlay.names ? *underlay.names : Lines();
            const auto advice =
                names.empty() ? "Its routers have no names: give numbers." : suggest(host.text(), names);
            host.fail(fmt::format("the underlay has no router \"{:.80}\". {}", host.text(), advice));
        }
        if (host.is_text() && routers[host.text()] == kAmbiguous)
            host.fail(fmt::format("several routers have the label \"{:.80}\": give the number of one", host.text()));
        if (host.is_number() && host.count() >= underlay.graph.nodes())
            host.fail(fmt::format("there is no router {}: routers are numbered from 0 to {}", host.count(),
                                  underlay.graph.nodes() - 1));
        hosts.push_back(host.is_text() ? routers[host.text()] : static_cast<std::uint32_t>(host.count()));
    }
    return hosts;
}

std::vector<std::uint32_t> read_hosts(const Settings& key, const Topology& overlay, const Topology& underlay) {
    const std::uint32_t nodes = overlay.graph.nodes();
    const std::uint32_t routers = underlay.graph.nodes();
    const char* server = overlay.servers > 0 ? ", of which the server is the last" : "";
    if (key && key.is_list()) {
        std::vector<std::uint32_t> hosts = read_listed_hosts(key, underlay);
        if (hosts.size() != nodes)
            key.fail(fmt::format("lists {}: give one for each of the {} nodes{}", counted(hosts.size(), "router"),
                                 nodes, server));
        return hosts;
    }
    if (!key && nodes > routers)
        key.fail(fmt::format(R"(missing: {} nodes{} need a place on {}: list the router of each, or give "in_turn")",
                             nodes, overlay.servers > 0 ? ", with the server," : "", counted(routers, "router")));
    std::vector<std::uint32_t> hosts(nodes);
    for (std::uint32_t node = 0; node < nodes; ++node) hosts[node] = node % routers;
    return hosts;
}

/// Makes one flight's draws on different links independent. A route holds each link once.
Topology read_underlay(const Settings& key, RunContext& context) {
    Topology topology = key.make(kTopology, context);
    if (topology.contacts)
        key.fail("its links change over time, but routes never change: use a fixed graph, with faults");
    return topology;
}

DrawKey on_link(DrawKey key, std::uint32_t link) {
    key.attempt ^= link * 0x9e3779b1U;
    return key;
}

}  // namespace

Underlay::Underlay(const Settings& medium, const MediumContext& context)
    : overlay_(context.topology.graph),
      topology_(read_underlay(medium["underlay"], context.run)),
      profiles_(read_link_profiles(medium, topology_.graph, context.run.inputs)),
      hosts_(read_hosts(medium["hosts"], context.topology, topology_)),
      latencies_(typical_latencies()),
      routes_(overlay_, hosts_, topology_.graph, latencies_),
      losses_(profiles_, topology_.graph, {context.seed, "underlay erasure"}),
      faults_(medium["faults"], topology_.graph),
      latency_streams_(context.seed, "underlay latency") {
    for (std::uint32_t link = 0; link < topology_.graph.link_count(); ++link) {
        const bool is_measured = has_measured_bandwidth(topology_, profiles_[link], link);
        capacities_.push_back(is_measured ? Capacity{topology_.bandwidth[link]} : profiles_[link].bandwidth);
    }
    for (const auto side : {&NodeProfile::uplink, &NodeProfile::downlink}) {
        for (std::uint32_t node = 0; node < overlay_.nodes(); ++node)
            capacities_.push_back(context.profiles.nodes[node].*side);
    }
    crossings_.resize(capacities_.size());
    std::vector<std::uint32_t> resources;
    overlay_.for_each_link([&](std::uint32_t link, std::uint32_t from, std::uint32_t to) {
        find_resources({nullptr, from, to, link, 0, {}, {}, {}}, resources);
        for (const std::uint32_t resource : resources) ++crossings_[resource];
    });
}

// The same in every run, so that routes do not depend on the seed.
std::vector<Time> Underlay::typical_latencies() const {
    std::vector<Time> of_profile;
    of_profile.reserve(profiles_.profiles.size());
    for (const LinkProfile& profile : profiles_.profiles) of_profile.push_back(profile.latency.mean({0, "routing"}));
    std::vector<Time> latencies(topology_.graph.link_count());
    for (std::uint32_t link = 0; link < latencies.size(); ++link) {
        const LinkProfile& profile = profiles_[link];
        latencies[link] = has_measured_latency(topology_, profile, link)
                              ? measured_latency(topology_, link)
                              : of_profile[&profile - profiles_.profiles.data()];
    }
    return latencies;
}

std::string Underlay::router_name(std::uint32_t router) const {
    const std::string number = std::to_string(router);
    const Lines* names = (topology_.labels ? topology_.labels : topology_.names).get();
    const bool has_name = names != nullptr && !(*names)[router].empty() && (*names)[router] != number;
    return has_name ? fmt::format("{} ({:.40})", number, (*names)[router]) : number;
}

std::string Underlay::name_of(std::uint32_t resource) const {
    if (resource < latencies_.size()) {
        const Edge ends = topology_.graph.ends(resource);
        return fmt::format("link {} → {}", router_name(ends.from), router_name(ends.to));
    }
    const std::size_t place = resource - latencies_.size();
    return fmt::format("{} of node {}", place < overlay_.nodes() ? "uplink" : "downlink", place % overlay_.nodes());
}

std::optional<std::string> Underlay::obstacle(const Flight& flight) const {
    if (routes_.exists(flight.link)) return std::nullopt;
    return fmt::format("the underlay has no path from router {} to router {}", router_name(hosts_[flight.from]),
                       router_name(hosts_[flight.to]));
}

void Underlay::find_resources(const Flight& flight, std::vector<std::uint32_t>& resources) const {
    const auto first_uplink = static_cast<std::uint32_t>(latencies_.size());
    resources.assign(route(flight).begin(), route(flight).end());
    resources.push_back(first_uplink + flight.from);
    resources.push_back(first_uplink + overlay_.nodes() + flight.to);
    std::erase_if(resources, [&](std::uint32_t resource) { return !capacities_[resource].is_limited(); });
}

FlowPath Underlay::path_of(const Flight& flight) const {
    FlowPath path;
    find_resources(flight, path.shared);
    std::erase_if(path.shared, [&](std::uint32_t resource) {
        const bool is_own = crossings_[resource] == 1 && !capacities_[resource].trace;
        if (is_own) path.own_limit = std::min(path.own_limit, capacities_[resource].rate);
        return is_own;
    });
    return path;
}

Time Underlay::latency(std::uint32_t link, const DrawKey& key) const {
    Time sum;
    for (const std::uint32_t hop : routes_[link]) {
        const LinkProfile& profile = profiles_[hop];
        const bool is_drawn = profile.latency.distribution && !has_measured_latency(topology_, profile, hop);
        sum = sum + (is_drawn ? profile.latency(latency_streams_, on_link(key, hop)) : latencies_[hop]);
    }
    return sum;
}

Time Underlay::min_latency() const {
    Time min_latency = overlay_.link_count() > 0 ? Time::never() : Time{};
    for (std::uint32_t link = 0; link < overlay_.link_count(); ++link) {
        Time sum;
        for (const std::uint32_t hop : routes_[link]) sum = sum + latencies_[hop];
        min_latency = std::min(min_latency, sum);
    }
    return min_latency;
}

Passing Underlay::pass(const Flight& flight) {
    Passing worst = Passing::intact;
    if (!losses_.exist()) return worst;
    for (const std::uint32_t hop : route(flight))
        worst = std::max(worst, losses_.pass(hop, on_link(flight.key(), hop)));
    return worst;
}

Passing Underlay::pass_packets(const Flight& flight, std::vector<bool>& is_lost) {
    Passing worst = Passing::intact;
    if (!losses_.exist()) return worst;
    for (const std::uint32_t hop : route(flight))
        worst = std::max(worst, losses_.pass_packets(hop, on_link(flight.key(), hop), is_lost));
    return worst;
}

std::optional<Time> Underlay::cut_until(const Flight& flight) const {
    std::optional<Time> healed;
    if (faults_.empty()) return healed;
    for (const std::uint32_t hop : route(flight)) {
        const Edge ends = topology_.graph.ends(hop);
        const DrawKey key{ends.from, ends.to, flight.message->round, flight.message->draw_phase(),
                          flight.key().attempt};
        if (const auto block = faults_.blocks(key, flight.sent)) healed = std::max(healed, std::optional(block->until));
    }
    return healed;
}

void Underlay::describe(NamedValues& analysis) const {
    analysis.set("routers", static_cast<double>(topology_.graph.nodes()));
    double hops = 0;
    for (std::uint32_t link = 0; link < overlay_.link_count(); ++link)
        hops += static_cast<double>(routes_[link].size());
    analysis.set("mean_hops", hops / static_cast<double>(overlay_.link_count()));
    for (const std::string& note : topology_.notes)
        analysis.note(boost::replace_all_copy(note, "network.link", "network.medium.link"));
    const std::span<const Capacity> of_links(capacities_.data(), latencies_.size());
    const auto unlimited = std::ranges::count(of_links, false, &Capacity::is_limited);
    if (unlimited == 0) return;
    analysis.note(
        fmt::format("{} of the underlay's {} link directions have no bandwidth, so flows do not slow one another "
                    "there. Set network.medium.link.bandwidth.",
                    unlimited, of_links.size()));
}

void Underlay::name_busiest(const Numbers& carried_bits, Time end, NamedValues& analysis) const {
    constexpr std::size_t kNamed = 10;
    std::unordered_map<const RateTrace*, double> bits_in_trace;
    std::vector<std::pair<double, std::uint32_t>> by_use;
    for (std::uint32_t resource = 0; resource < carried_bits.size(); ++resource) {
        if (carried_bits[resource] == 0) continue;
        const Capacity& capacity = capacities_[resource];
        const RateTrace* trace = capacity.trace.get();
        if (trace != nullptr && !bits_in_trace.contains(trace)) bits_in_trace[trace] = trace->bits_until(end);
        const double possible_bits = trace != nullptr ? bits_in_trace[trace] : capacity.rate * end.seconds();
        by_use.emplace_back(carried_bits[resource] / possible_bits, resource);
    }
    std::ranges::stable_sort(by_use, std::greater(), [](const auto& entry) { return entry.first; });
    by_use.resize(std::min(by_use.size(), kNamed));
    Lines names;
    Numbers bits;
    Numbers uses;
    for (const auto& [use, resource] : by_use) {
        names.push_back(name_of(resource));
        bits.push_back(carried_bits[resource]);
        uses.push_back(use);
    }
    if (names.empty()) return;
    analysis.set("busiest_links", names);
    analysis.set("busiest_bits", bits);
    analysis.set("busiest_use", uses);
}

Parameters underlay_parameters() {
    const Type link = type::object(wire_parameters());
    const Type router = type::either({type::text(), type::integer(0)}, "a router's number or name");
    return {
        {"underlay", type::component("topology"),
         "Graph of the routers and their links. A file may supply latencies and bandwidths"},
        {"link", link, "Properties of the underlay's links, unless a file gives them", "{}"},
        {"hosts", type::either({type::choice({"in_turn"}), type::list(router, 1)}),
         "Router of each node; by default node i is at router i. in_turn assigns the routers round-robin", kOptional},
        {"overrides",
         type::list(type::object(link_choice_parameters() + Parameters{{"link", link, "New link properties"}})),
         "Overrides for some of the underlay's links, selected by router number", kOptional},
        {"faults", type::list(type::component("fault")),
         "Faults on the underlay's links, by router number. Routes do not change", kOptional}};
}

}  // namespace hearsay
