#include <cmath>

#include <fmt/format.h>

#include "models/network/links/capacity.hpp"
#include "models/network/nodes/churn.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

/// One link, 0 → 1, that carries a message of this many bytes in each round; computing takes no time.
Trial one_link(double bytes, const Lines& sets) {
    return Trial{
        R"({"network": {"topology": {"type": "edges", "nodes": 2, "edges": [[0, 1]], "directed": true}, "node": {"compute": "0s"}},
                     "problem": {"type": "average", "dimension": 1}, "algorithm": "consensus", "stop": {"rounds": 1}})",
        {fmt::format("network.link.header_bits={}", 8 * bytes - 32)}}
        .with(sets);
}

TEST_CASE("transfers take their size over the bandwidth, plus the latency") {
    CHECK(simulate(one_link(1e6, {"network.link.bandwidth=8Mbit/s", "network.link.latency=50ms"}))["seconds"] == 1.05);
    CHECK(simulate(one_link(1e8, {"network.link.bandwidth=1Gbit/s", "stop.rounds=6"}))["seconds"] == 4.8);
    Instant queue;
    Passage passage;
    Capacity::carry_at(1e9, passage, {4'800'000'000}, queue);
    CHECK(passage.last.rounded_up() == Time{4'800'000'000});
}

TEST_CASE("messages that queue far ahead meet the right absences, and each absence is drawn a few times") {
    // Node 1 is away from 5 to 10 ms of every 10. A message leaves each millisecond, and takes 1,003 to send.
    std::size_t draws = 0;
    Trial trial = one_link(1003, {"network.link.bandwidth=8kbit/s", "network.node.compute=1ms", "stop.rounds=200",
                                  "network.node.churn=by_turns"});
    trial.extend = [&](Registry& registry) {
        Absences by_turns = [&](std::uint32_t node, std::uint32_t /*count*/, Time since) {
            ++draws;
            return node == 0 ? Absence{} : Absence{since + Time{5'000'000}, since + Time{10'000'000}};
        };
        registry.add(kChurn, "by_turns", "", {{"returns", type::text(), "", R"("keep")"}},
                     [by_turns](const Settings&, std::size_t, RunContext&) { return by_turns; });
    };
    const Result result = simulate(trial);
    for (const EventRecord& event : result.of_kind(events::kDelivery)) CHECK(event.time.ns % 10'000'000 < 5'000'000);
    for (const EventRecord& event : result.of_kind(events::kDrop)) CHECK(event.time.ns % 10'000'000 >= 5'000'000);
    CHECK(result["delivered"] + result["dropped"] == 200);
    CHECK(result["delivered"] > 20);
    CHECK(static_cast<double>(draws) < 3 * 100 * result["seconds"]);
}

TEST_CASE("plain links give the events of the general ones") {
    for (const char* link : {R"({"latency": "1ms", "bandwidth": "7kbit/s", "header_bits": 13})",
                             R"({"latency": {"type": "exponential", "mean": "3ms"}, "bandwidth": "1Mbit/s"})",
                             R"({"latency": {"type": "exponential", "mean": "3ms"}, "reorder": true})"}) {
        const Trial plain{R"({"network": {"topology": {"type": "ring", "nodes": 5}}, "stop": {"rounds": 30},
                              "problem": {"type": "average", "dimension": 3},
                              "algorithm": {"type": "consensus", "deadline": "4ms"}})",
                          {std::string("network.link=") + link}};
        const auto arrivals = [](const Trial& trial) {
            std::vector<std::tuple<std::int64_t, NodeId, NodeId>> all;
            for (const EventRecord& event : simulate(trial).of_kind(events::kDelivery))
                all.emplace_back(event.time.ns, event.node, event.peer);
            return all;
        };
        // Metering energy takes the general way, and moves no event.
        CHECK((arrivals(plain) == arrivals(plain.with({R"(network.node.power={"send": 1})"}))));
    }
}

TEST_CASE("a million 8-byte sends at 400 Gbit/s add up to 160 µs") {
    Instant queue;
    for (int send = 0; send < 1'000'000; ++send) {
        Passage passage;
        Capacity::carry_at(400e9, passage, {64}, queue);
    }
    CHECK(std::abs(queue.rounded_up().ns - 160'000) <= 1);
}

TEST_CASE("ten transfers share a downlink or an uplink") {
    const auto star = [](bool inward) {
        std::vector<std::array<int, 2>> edges;
        for (int leaf = 1; leaf <= 10; ++leaf) edges.push_back({inward ? leaf : 0, inward ? 0 : leaf});
        return one_link(1e6, {"network.topology.nodes=11", fmt::format("network.topology.edges={}", edges),
                              "network.link.latency=50ms", "network.link.bandwidth=8Mbit/s"});
    };
    CHECK(simulate(star(true))["seconds"] == 1.05);
    CHECK(simulate(star(true).with({"network.node.downlink=8Mbit/s"}))["seconds"] == 10.05);
    CHECK(simulate(star(false).with({"network.node.uplink=8Mbit/s"}))["seconds"] == 10.05);
}

TEST_CASE("a link keeps its order under jitter unless reordering is asked for") {
    const Trial jittered = one_link(4, {R"(network.link.latency={"type": "exponential", "mean": "10ms"})",
                                        "network.node.compute=1ms", "stop.rounds=200"});
    CHECK(std::ranges::is_sorted(simulate(jittered).of_kind(events::kDelivery), {}, &EventRecord::round));
    CHECK_FALSE(std::ranges::is_sorted(
        simulate(jittered.with({"network.link.reorder=true"})).of_kind(events::kDelivery), {}, &EventRecord::round));
}

TEST_CASE("a round of n exponential stragglers lasts the harmonic number times their mean") {
    const Result result = simulate(
        four_clients().with({R"(network.node.compute={"type": "exponential", "mean": "1s"})", "stop.rounds=10000"}));
    CHECK(result["seconds"] / 1e4 == near(25.0 / 12, 0.02));
}

TEST_CASE("Gilbert–Elliott's loss rate and burst length") {
    const Result result =
        simulate(one_link(4, {R"(network.link.erasure={"type": "gilbert_elliott", "to_bad": 0.05, "to_good": 0.2})",
                              "algorithm.on_missing=keep_own", "network.node.compute=1ms", "stop.rounds=100000"}));
    double bursts = 0;
    std::uint32_t last = 0;
    for (const EventRecord& loss : result.of_kind(events::kErasure))
        bursts += loss.round == std::exchange(last, loss.round) + 1 ? 0 : 1;
    CHECK(result["erased"] / 1e5 == near(0.2, 0.05));
    CHECK(result["erased"] / bursts == near(5, 0.05));
}

TEST_CASE("link noise has its variance, on each coordinate") {
    const Result result = simulate(one_link(4, {R"(problem={"type": "quadratic", "dimension": 40000})",
                                                R"(network.link.noise={"type": "gaussian", "variance": 9})",
                                                R"(network.weights={"type": "matrix", "rows": [[1, 0], [1, 0]]})"}));
    CHECK(4 * result["variance"] / 40'000 == near(9, 0.03));
}

TEST_CASE("overrides, latency matrices and bandwidth traces set single links") {
    CHECK(simulate(ring_of_four().with(
              {R"(network.overrides=[{"links": [[0, 1]], "link": {"latency": "9ms"}}])"}))["seconds"] == near(0.2));
    CHECK(simulate(ring_of_four().with(
              {R"(network.overrides=[{"nodes": [2], "node": {"compute": "1s"}}])"}))["seconds"] == near(20));
    Trial measured = one_link(4500, {});
    measured.files = {{"memory:latency", "0 0.3\n0.7 0\n"}, {"memory:trace", "2\n5\n9\n20\n"}};
    CHECK(simulate(measured.with(
              {R"(network.latency_matrix={"path": "memory:latency", "round_trip": true})"}))["seconds"] == near(0.15));
    CHECK(simulate(measured.with(
              {R"(network.link.bandwidth={"type": "mahimahi", "path": "memory:trace"})"}))["seconds"] == near(0.009));
}

TEST_CASE("scripted faults drop exactly their messages") {
    const std::vector<EventRecord> drops =
        simulate(ring_of_four().with(
                     {R"(network.faults=[{"type": "drop", "links": [[0, 1]], "one_way": true, "rounds": [3, 7]}])"}))
            .of_kind(events::kDrop);
    REQUIRE(drops.size() == 2);
    CHECK((drops[1].round == 7 && index(drops[1].peer) == 0 && index(drops[1].node) == 1));
    CHECK(simulate(ring_of_four().with(
              {R"(network.faults=[{"type": "outage", "nodes": [0], "start": "4.5ms", "end": "9.5ms"}])"}))["dropped"] ==
          4 * 5);
    CHECK(simulate(ring_of_four().with(
              {R"(network.faults=[{"type": "partition", "groups": [[0, 1], [2, 3]]}])"}))["dropped"] == 4 * 20);
}

TEST_CASE("every algorithm meets the same losses, and an idle node changes no draw") {
    const auto losses = [](const Lines& sets) {
        std::set<std::array<std::uint32_t, 3>> lost;
        const Trial lossy =
            ring_of_four().with({"network.link.erasure=0.3", R"(problem={"type": "quadratic", "dimension": 2})",
                                 R"(network.topology={"type": "edges", "nodes": 3, "edges": [[0, 1], [1, 2]]})"});
        for (const EventRecord& event : simulate(lossy.with(sets)).of_kind(events::kErasure))
            lost.insert({event.round, index(event.peer), index(event.node)});
        return lost;
    };
    CHECK(losses({}).size() > 10);
    CHECK(losses({}) == losses({"algorithm.type=gradient_tracking"}));
    CHECK(losses({}) == losses({"network.topology.nodes=4"}));
}

}  // namespace

}  // namespace hearsay
