#include <fmt/format.h>
#include "tests/support.hpp"

namespace hearsay {
namespace {

/// Each of the nodes sends 20 slots' worth to the others in each round.
Trial in_one_room(int nodes) {
    return {fmt::format(
        R"({{"precision": "float64", "problem": {{"type": "average", "dimension": 20}}, "algorithm": "consensus", "stop": {{"rounds": 300}},
        "network": {{"topology": {{"type": "complete", "nodes": {}}}, "node": {{"compute": "0s"}},
                     "medium": {{"type": "broadcast", "slot": "1ms", "level_bits": 64, "ccdf": [1], "access": "csma"}}}}}})",
        nodes)};
}

TEST_CASE("a lone sender waits half its window on average, and then keeps the channel") {
    const Result result = simulate(
        in_one_room(2).with({R"(network.topology={"type": "edges", "nodes": 2, "edges": [[0, 1]], "directed": true})",
                             "stop.rounds=3000"}));
    CHECK(result["channel_uses"] == 20 * 3000);
    CHECK(result["seconds"] == near(3000 * (20 + 7.5) / 1000, 0.01));
}

TEST_CASE("nodes that hear each other collide only in a transmission's first slot") {
    const Result result = simulate(in_one_room(6));
    std::map<Time, std::set<NodeId>> senders;
    for (const EventRecord& use : result.of_kind(events::kChannelUse)) {
        if (use.detail > 0) senders[use.time].insert(use.node);
    }
    double wasted = 0;
    for (const auto& [end, nodes] : senders) {
        if (nodes.size() == 1) continue;
        wasted += static_cast<double>(nodes.size());
        const auto before = senders.find(end - Time::from_seconds(1e-3));
        CHECK((before == senders.end() || std::ranges::includes(before->second, nodes)));
    }
    CHECK(wasted > 0);
    CHECK(result["channel_uses"] == 6 * 20 * 300 + wasted);
    CHECK(result["seconds"] < simulate(in_one_room(6).with(
                                  {R"(network.medium.access={"type": "aloha", "probability": 0.25})"}))["seconds"] /
                                  1.5);
}

}  // namespace

}  // namespace hearsay
