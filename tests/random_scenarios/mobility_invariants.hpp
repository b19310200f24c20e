#pragma once

#include "sim/config/units.hpp"
#include "tests/random_scenarios/default_invariants.hpp"

// What links that change, periods, packets and carrier sensing promise. Each returns whether it applied.
namespace hearsay::invariants {

/// By the trace alone: links come up and go down in turn, and each delivered message was sent while its link was up.
inline bool messages_cross_only_links_that_are_up(Finished& drawn) {
    const Relative relative(drawn);
    if (!links_change(relative)) return false;
    const auto link_of = [is_directed = relative.at("/network/topology/directed") == true](NodeId from, NodeId to) {
        return is_directed || from < to ? std::pair(from, to) : std::pair(to, from);
    };
    std::map<std::pair<NodeId, NodeId>, std::vector<Time>> changes;
    for (const EventRecord& event : drawn.events) {
        if (!events::is_link_change(event.kind) || event.detail != 0 || event.peer == NodeId::none) continue;
        std::vector<Time>& times = changes[link_of(event.node, event.peer)];
        CHECK((event.kind == events::kLinkUp) == (times.size() % 2 == 0));
        times.push_back(event.time);
    }
    for (const EventRecord& event : drawn.events) {
        const Time sent = drawn.trace.start_of(event);
        if (event.kind != events::kDelivery || sent == drawn.events.back().time) continue;
        const std::vector<Time>& times = changes[link_of(event.peer, event.node)];
        CHECK((std::ranges::upper_bound(times, sent) - times.begin()) % 2 == 1);
    }
    return true;
}

inline bool no_round_starts_before_its_time(Finished& drawn) {
    const Json period = Relative(drawn).at("/algorithm/period");
    if (period.is_null()) return false;
    const std::int64_t ticks = parse_time(period.get<std::string>()).value().ns;
    for (const EventRecord& event : drawn.events) {
        if (event.kind == events::kActivation) CHECK(event.time.ns >= (event.round - 1) * ticks);
    }
    return true;
}

/// In the drawn precision, and for many rounds.
inline bool averaging_on_the_move_keeps_the_mean(Finished& drawn) {
    Relative relative(drawn);
    if (relative.at("/network/topology/motion/type") != "random_waypoint" || !drawn.scenario.contains("problem"))
        return false;
    const double nodes = drawn.result.analysis.number("nodes");
    Matrix values;
    for (int node = 0; node < nodes; ++node) values.push_back({static_cast<double>(node)});
    relative.calm().lasting(3000).erase(
        {"/network/node", "/network/node_table", "/network/weights", "/network/activation", "/network/relays"});
    relative.set("/network/node/compute", "0s")
        .set("/record", {{"states", true}})
        .set("/problem", {{"type", "average"}, {"values", values}});
    const auto ended = relative.set("/algorithm", {{"type", "consensus"}, {"period", "1ms"}}).run();
    CHECK(ended["dropped"] == 0);
    for (const Numbers& state : std::get<Matrix>(*ended.measured.last.find("states")))
        CHECK(state[0] == near((nodes - 1) / 2, 1e-4));
    return true;
}

/// Where nothing is lost and there are no headers, packets change no event.
inline bool lossless_packets_change_nothing(Finished& drawn) {
    Relative relative(drawn);
    const bool has_other_losses =
        !relative.at("/network/overrides").is_null() || relative.at("/network/medium/type") == "routed";
    if (relative.at("/network/link/packets").is_null() || has_other_losses) return false;
    const auto cut = relative.erase({"/network/link/header_bits"}).set("/network/link/erasure", 1e-300).run();
    CHECK(cut.ending.to_json() == relative.erase({"/network/link/packets"}).run().ending.to_json());
    return true;
}

/// Each coordinate stays a mean of the starting values, however many packets are lost, and the nodes still agree.
inline bool partial_averaging_stays_within_the_values(Finished& drawn) {
    Relative relative(drawn);
    if (relative.at("/network/link/packets/partial") != true || relative.at("/algorithm/type") == "fedavg")
        return false;
    relative.set("/network", {{"topology", {{"type", "ring"}, {"nodes", 3}}},
                              {"link", {{"erasure", 0.3}, {"packets", relative.at("/network/link/packets")}}}});
    relative.lasting(500)
        .set("/record", {{"states", true}})
        .set("/algorithm", {{"type", "consensus"}, {"on_missing", "keep_own"}});
    const auto ended =
        relative.set("/problem", {{"type", "average"}, {"values", Matrix{{1, 5, 9}, {2, 6, 9}, {2, 5, 9}}}}).run();
    const Numbers state = std::get<Matrix>(*ended.measured.last.find("states"))[0];
    CHECK(ended["variance"] < 1e-9);
    CHECK(std::abs(state[0] - 1.5) <= 0.5001);
    CHECK(std::abs(state[1] - 5.5) <= 0.5001);
    CHECK(state[2] == near(9, 1e-4));
    return true;
}

/// No node begins to transmit just after a slot in which it heard another.
inline bool carrier_sensing_defers(Finished& drawn) {
    const Relative relative(drawn);
    if (relative.at("/network/medium/access/type") != "csma" || links_change(relative)) return false;
    const Time slot = parse_time(relative.at("/network/medium/slot").get<std::string>()).value();
    std::set<std::pair<NodeId, Time>> uses;
    std::set<std::pair<NodeId, NodeId>> hearing;
    for (const EventRecord& event : drawn.events) {
        if (event.kind == events::kChannelUse && event.detail > 0) uses.emplace(event.node, event.time);
        if (event.kind == events::kDelivery) hearing.emplace(event.node, event.peer);
    }
    for (const auto& [node, end] : uses) {
        for (const auto& [listener, sender] : hearing) {
            if (listener == node && !uses.contains({node, end - slot}))
                CHECK_FALSE(uses.contains({sender, end - slot}));
        }
    }
    return true;
}

}  // namespace hearsay::invariants

namespace hearsay {

inline const std::map<std::string, bool (*)(Finished&)> kMobilityInvariants{
    {"links that change", invariants::messages_cross_only_links_that_are_up},
    {"period", invariants::no_round_starts_before_its_time},
    {"motion", invariants::averaging_on_the_move_keeps_the_mean},
    {"packets", invariants::lossless_packets_change_nothing},
    {"partial", invariants::partial_averaging_stays_within_the_values},
    {"csma", invariants::carrier_sensing_defers}};

}  // namespace hearsay
