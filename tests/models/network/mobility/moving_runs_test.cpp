#include <fmt/format.h>
#include <cmath>
#include <numbers>
#include "tests/support.hpp"

namespace hearsay {
namespace {

/// Two nodes with these contacts, between which a message of 1000 bits takes 2 s.
Trial two_nodes(const std::string& contacts) {
    return {fmt::format(R"({{"precision": "float64", "algorithm": {{"type": "flooding", "bits": 1000}},
        "network": {{"topology": {{"type": "contacts", "contacts": {}}}, "link": {{"bandwidth": "500bit/s"}}}}}})",
                        contacts)};
}

/// The same, but they average 0 and 8 in rounds, and a message takes 2 s.
Trial pair_in_rounds(const std::string& contacts) {
    return two_nodes(contacts).with({R"(algorithm={"type": "consensus", "period": "1s"})",
                                     "network.link.bandwidth=32bit/s",
                                     R"(problem={"type": "average", "values": [[0], [8]]})", "network.node.compute=0s",
                                     "stop.rounds=1", "record.states=true"});
}

Trial wanderers() {
    return {
        R"({"precision": "float64", "algorithm": "flooding", "network": {"topology": {"type": "moving", "nodes": 12, "range": 15,
        "motion": {"type": "random_waypoint", "area": 100, "speed": [5, 10], "pause": "1s"}}}})"};
}

Numbers seconds_of(const Result& result, EventKind kind) {
    Numbers times;
    for (const EventRecord& event : result.of_kind(kind)) times.push_back(event.time.seconds());
    return times;
}

TEST_CASE("a message needs its link until its last bit has left, and no longer") {
    const Lines radio{R"(network.medium={"type": "broadcast", "slot": "100ms", "level_bits": 50, "ccdf": [1]})"};
    const Lines routed{
        R"(network.medium={"type": "routed", "underlay": {"type": "path", "nodes": 2}, "link": {"bandwidth": "500bit/s"}})"};
    for (const Lines& medium : {Lines(), radio, routed}) {
        INFO(fmt::format("{}", medium));
        CHECK(simulate(two_nodes("[[1, 3, 0, 1]]").with(medium))["seconds"] == 3);
        const Result cut = simulate(two_nodes("[[1, 2.999999999, 0, 1]]").with(medium));
        CHECK(cut["informed"] == 0.5);
        CHECK(cut["dropped"] == 1);
        CHECK(simulate(two_nodes("[[1, 2, 0, 1], [2, 3, 1, 0]]").with(medium))["seconds"] == 3);
        CHECK(simulate(two_nodes("[[1, 2, 0, 1], [2.1, 3.5, 0, 1]]").with(medium))["informed"] == 0.5);
    }
    CHECK(simulate(two_nodes("[[1, 3, 0, 1]]").with({"network.link.latency=5s"}))["seconds"] == 8);
}

TEST_CASE("a message that is cut off frees its queues at once") {
    const Trial trial = two_nodes("[[0, 1, 0, 1], [1.5, 9, 0, 1]]");
    const Result result = simulate(trial);
    CHECK(seconds_of(result, events::kDrop) == Numbers{1});
    CHECK(result["seconds"] == 3.5);
    CHECK(simulate(trial.with({"network.node.uplink=500bit/s", "network.node.downlink=500bit/s"}))["seconds"] == 3.5);
}

TEST_CASE("links come up and go down as events, and flooding sends once over each") {
    const Result result = simulate(two_nodes("[[0, 4, 0, 1], [2, 3, 2, 1], [6, 9, 1, 2]]"));
    CHECK(seconds_of(result, events::kLinkUp) == Numbers{0, 2, 6});
    CHECK(seconds_of(result, events::kLinkDown) == Numbers{3, 4});
    CHECK(result["messages"] == 3);
    CHECK(result["seconds"] == 8);
}

TEST_CASE("a one-way contact carries nothing back") {
    const Trial trial = two_nodes("[[0, 9, 1, 0]]").with({"network.topology.directed=true"});
    CHECK(simulate(trial)["informed"] == 0.5);
    CHECK(simulate(trial.with({"algorithm.source=1"}))["informed"] == 1);
}

TEST_CASE("a node that was away hears of its new link when it returns") {
    Trial trial = two_nodes("[[1, 9, 0, 1]]").with({R"(network.node.churn={"type": "file", "path": "memory:away"})"});
    trial.files["memory:away"] = "node,leaves,returns\n0,0.5,4\n";
    CHECK(simulate(trial)["seconds"] == 6);
}

TEST_CASE("rounds go on without a message whose link went down, unless they are told to resend it") {
    const Trial trial = pair_in_rounds("[[0, 1, 0, 1], [5, 10, 0, 1]]");
    const Result by_default = simulate(trial);
    CHECK(by_default["seconds"] == 1);
    CHECK(by_default.states() == Matrix{{0}, {8}});
    CHECK(has(by_default.measured.cautions.at(0), "links that go down"));
    const Result resent = simulate(trial.with({"algorithm.on_missing=retransmit"}));
    CHECK(resent["seconds"] == 7);
    CHECK(resent.states() == Matrix{{4}, {4}});
    CHECK(simulate(pair_in_rounds("[[0, 1, 0, 1]]").with({"algorithm.on_missing=retransmit"})).outcome.status ==
          Status::stalled);
}

TEST_CASE("a round that starts late still has the links of its own time") {
    const Result result =
        simulate(pair_in_rounds("[[0, 0.5, 0, 1], [0.6, 1.5, 0, 1], [1.7, 9, 0, 1]]")
                     .with({"network.node.compute=1.6s", "network.link.bandwidth=1Gbit/s", "stop.rounds=2"}));
    CHECK(result["dropped"] == 2);
    CHECK(result["delivered"] == 2);
    CHECK(result["seconds"] == near(3.2, 1e-6));
}

TEST_CASE("a period paces peers and servers on fixed links, and changes no model") {
    for (const Trial& trial : {ring_of_four(), four_clients()}) {
        const Result paced = simulate(trial.with({"algorithm.period=3s"}));
        CHECK(paced["seconds"] == near(19 * 3 + 0.001));
        CHECK(paced["loss"] == simulate(trial)["loss"]);
        CHECK(simulate(trial.with({"algorithm.period=1us"})).fingerprint.timing == simulate(trial).fingerprint.timing);
    }
    CHECK(has(refusal(pair_in_rounds("[[0, 1, 0, 1]]").with({"algorithm=consensus"})), "algorithm.period: missing"));
}

TEST_CASE("a random activation chooses among the links of the moment") {
    const Result result = simulate(wanderers().with(
        {R"(algorithm={"type": "consensus", "period": "1s"})", "network.activation=random_matching",
         "network.node.compute=0s", R"(problem={"type": "average", "dimension": 2})", "stop.rounds=2000"}));
    CHECK(result["dropped"] == 0);
    CHECK(result["variance"] < 1e-20);
}

TEST_CASE("pairwise averaging keeps the mean when links go down in the middle of an exchange") {
    const std::string contacts = "[[0, 3, 0, 1], [5, 8.5, 0, 1], [10, 11, 0, 1], [13, 16.3, 0, 1], [20, 1000, 0, 1]]";
    double dropped_replies = 0;
    for (int seed = 0; seed < 20; ++seed) {
        const Result result =
            simulate(pair_in_rounds(contacts).with({R"(algorithm={"type": "pairwise_gossip", "interval": "1s"})",
                                                    "stop.rounds=60", fmt::format("seed={}", seed)}));
        REQUIRE(result.outcome.status == Status::ok);
        CHECK(result["variance"] < 1e-20);
        CHECK(result.states()[0][0] == near(4));
        for (const EventRecord& drop : result.of_kind(events::kDrop)) dropped_replies += drop.phase == 1 ? 1 : 0;
    }
    CHECK(dropped_replies > 5);
}

TEST_CASE("instant flooding takes the time that the analysis predicts") {
    for (int seed = 0; seed < 10; ++seed) {
        const Result result = simulate(wanderers().with({fmt::format("seed={}", seed)}));
        CHECK(result["informed"] == 1);
        CHECK(result["seconds"] == result.analysis.number("seconds_to_reach_all"));
    }
}

TEST_CASE("the analysis gives the mean degree, and respects the order of the contacts") {
    const NamedValues analysis = theory(two_nodes("[[0, 1, 1, 2], [2, 4, 0, 1]]"));
    CHECK(analysis.number("mean_degree") == near(2.0 * 3 / 4 / 3));
    CHECK(analysis.number("components") == 1);
    CHECK(analysis.number("reaches_all") == 0);
    CHECK(analysis.number("reachable_nodes") == 2);
    CHECK(
        theory(two_nodes("[[0, 1, 1, 2], [2, 4, 0, 1]]").with({"algorithm.source=2"})).number("seconds_to_reach_all") ==
        2);
}

// Two uniform points of a unit square are within r of each other with probability π r² − 8 r³/3 + r⁴/2.
TEST_CASE("random waypoints start uniformly") {
    const NamedValues analysis = theory(wanderers().with(
        {"network.topology.nodes=3000", "network.topology.range=10", "network.topology.motion.speed=0"}));
    CHECK(analysis.number("mean_degree") == near(2999 * (std::numbers::pi * 0.01 - 8e-3 / 3 + 0.5e-4), 0.02));
}

TEST_CASE("twice the speed is the same motion in half the time, whatever the algorithm") {
    const Trial steady = wanderers().with({"network.topology.motion.pause=0s", "network.topology.motion.speed=4"});
    const Numbers slow = seconds_of(simulate(steady), events::kLinkUp);
    const Numbers fast = seconds_of(
        simulate(steady.with({"network.topology.motion.speed=8", R"(algorithm={"type": "rumour", "interval": "1s"})"})),
        events::kLinkUp);
    REQUIRE(fast.size() >= slow.size());
    for (std::size_t link = 0; link < slow.size(); ++link) CHECK(std::abs(fast[link] - slow[link] / 2) < 1e-6);
}

TEST_CASE("an endless motion neither hides a stall nor hangs where no link ever changes") {
    const Trial rounds = wanderers().with({R"(algorithm={"type": "consensus", "period": "1s"})",
                                           R"(problem={"type": "average", "dimension": 2})", "stop.rounds=300"});
    CHECK(simulate(rounds.with({"network.link.erasure=1"})).outcome.status == Status::stalled);
    const Result always_linked =
        simulate(rounds.with({"network.topology.range=141", "algorithm.period=1000s", "network.topology.nodes=2"}));
    CHECK(always_linked["delivered"] == 600);
}

TEST_CASE("two radios that drown each other for ever stall, although they move") {
    const Result result = simulate(wanderers().with(
        {R"(algorithm={"type": "consensus", "period": "1s"})", R"(problem={"type": "average", "dimension": 4})",
         "stop.rounds=1", "network.topology.range=150", "network.topology.nodes=2",
         R"(network.medium={"type": "broadcast", "slot": "1ms", "level_bits": 64, "snr_db": 10, "levels": 4, "interference": "sinr"})"}));
    CHECK(result.outcome.status == Status::stalled);
    CHECK(has(result.outcome.reason, "its receiver transmits too"));
}

TEST_CASE("the notes say what becomes of a message whose link has gone down") {
    const Trial tracking = pair_in_rounds("[[0, 1, 0, 1], [2, 100, 0, 1]]")
                               .with({R"(problem={"type": "quadratic", "dimension": 1})",
                                      "algorithm.type=gradient_tracking", "algorithm.step=0.1"});
    CHECK(has(notes_of(theory(tracking)), "not if their link has gone down"));
    const Result resent = simulate(tracking.with({"algorithm.on_missing=retransmit"}));
    CHECK_FALSE(has(notes_of(resent.analysis), "unsound"));
    CHECK_FALSE(has(fmt::format("{}", resent.measured.cautions), "conserved"));

    const Result cut_off = simulate(pair_in_rounds("[[0, 1, 0, 1]]").with({"algorithm.on_missing=retransmit"}));
    CHECK(has(fmt::format("{}", cut_off.measured.notes), "from node 0 to node 1 was still waiting for their link"));
}

TEST_CASE("a round that waits for its period is caused by no event, so no message before it is critical") {
    for (const Trial& trial : {ring_of_four(), four_clients()}) {
        const auto starts = simulate(trial.with({"algorithm.period=1s"})).of_kind(events::kActivation);
        REQUIRE(starts.size() >= 20);
        for (const EventRecord& start : starts) CHECK(start.parent == 0);
    }
}

TEST_CASE("very many moving nodes need no list of all pairs, and say so where one is needed") {
    const Trial crowd = wanderers().with({"network.topology.nodes=70000", "network.topology.range=0.6",
                                          "network.link.bandwidth=1kbit/s", "network.link.erasure=0.1",
                                          "network.topology.motion.speed=0.001", "stop.time=1s"});
    CHECK(simulate(crowd)["informed"] > 0.9);
    CHECK(has(refusal(crowd.with({R"(network.overrides=[{"nodes": [0], "link": {"latency": "1s"}}])"})),
              "use fewer nodes"));
}

TEST_CASE("a radio link's quality follows the nodes as they move") {
    // At 1 m the SNR is 255, or 8 levels. From 1 s on the distance is 4 m, which leaves 4.
    const Trial trial{R"({"algorithm": {"type": "flooding", "bits": 120},
        "network": {"topology": {"type": "moving", "range": 5, "motion": {"type": "waypoints", "rows": [[0, 0, 0, 0], [1, 0.99, 1, 0], [1, 1, 4, 0]]}},
                    "medium": {"type": "broadcast", "slot": "100ms", "level_bits": 1, "snr_db": 24.07, "levels": 9, "path_loss": 2,
                               "reference_distance": 1, "fading": "none"}}})"};
    CHECK(simulate(trial)["seconds"] == 2);
    CHECK(simulate(trial.with({"network.medium.interference=sinr"}))["seconds"] == 2);
}

TEST_CASE("bad contacts and waypoints are refused at their row") {
    CHECK(has(refusal(two_nodes("[[0, 1, 0, 1], [3, 2, 0, 1]]")), "contacts[1]: the contact ends before it starts"));
    CHECK(has(refusal(two_nodes("[[0, 1, 0, 2]]").with({"network.topology.nodes=2"})), "there is no node 2"));
    const auto with_rows = [](const char* rows) {
        return refusal(
            wanderers().with({"network.topology.nodes=2",
                              fmt::format(R"(network.topology.motion={{"type": "waypoints", "rows": {}}})", rows)}));
    };
    CHECK(has(with_rows("[[0, 0, 0, 0]]"), "node 1 has no waypoint"));
    CHECK(has(with_rows("[[0, 0, 0, 0], [1, 2, 0, 0], [1, 2, 5, 0]]"), "two places at 2 s"));
}

}  // namespace

}  // namespace hearsay
