#include "tests/support.hpp"

namespace hearsay {
namespace {

/// Each message is two symbols, and each slot carries one.
Trial on_a_clear_channel(const Lines& sets = {}) {
    return ring_of_four()
        .with({R"(network.medium={"type": "broadcast", "slot": "1ms", "level_bits": 64, "ccdf": [1]})",
               "network.node.compute=0s"})
        .with(sets);
}

TEST_CASE("a broadcast reaches all neighbours in the same slots, and changes nothing that is learned") {
    const Result result = simulate(on_a_clear_channel());
    CHECK(result["seconds"] == near(20 * 0.002));
    CHECK(result["channel_uses"] == 20 * 4 * 2);
    CHECK(result.of_kind(events::kChannelUse).size() == 20 * 4 * 2);
    CHECK(result.states() == simulate(ring_of_four()).states());
    // A message that is ready in the middle of a slot waits for the next.
    CHECK(simulate(on_a_clear_channel({"network.node.compute=100us"}))["seconds"] == near(20 * 0.003));
}

TEST_CASE("under TDMA, nodes within two hops never share a slot") {
    const Result result = simulate(on_a_clear_channel({"network.medium.access=tdma", "network.topology.nodes=7",
                                                       R"(problem={"type": "quadratic", "dimension": 2})"}));
    const std::array colours{0, 1, 2, 0, 1, 2, 3};
    CHECK(result.analysis.number("colours") == 4);
    CHECK(result["channel_uses"] == 20 * 7 * 2);
    for (const EventRecord& use : result.of_kind(events::kChannelUse))
        CHECK((use.time.ns / 1'000'000 - 1) % 4 == colours.at(index(use.node)));
}

TEST_CASE("two nodes under ALOHA take 1/(2p(1 − p)) + 1/p slots to swap a symbol") {
    const Trial pair = on_a_clear_channel({R"(network.medium.access={"type": "aloha", "probability": 0.25})",
                                           R"(network.topology={"type": "complete", "nodes": 2})", "stop.rounds=1",
                                           R"(problem={"type": "quadratic", "dimension": 1})"});
    double slots = 0;
    for (int seed = 0; seed < 1000; ++seed) slots += simulate(pair.with({fmt::format("seed={}", seed)}))["seconds"];
    CHECK(slots == near(1 / (2 * 0.25 * 0.75) + 1 / 0.25, 0.06));
}

TEST_CASE("an idle slot makes no event") {
    const Result result = simulate(on_a_clear_channel(
        {R"(network.medium.access={"type": "aloha", "probability": 0.0001})", "network.node.compute=1h"}));
    CHECK(result["rounds"] == 20);
    CHECK(result.events.size() < 1000);
}

TEST_CASE("a message that can never be heard stalls the run, with the cause") {
    for (const auto& [change, cause] : std::map<std::string, std::string>{
             {"network.medium.ccdf=[0]", "hears no level"},
             {"network.medium.ccdf=[1e-15]", "would take about"},
             {R"(network.medium.access={"type": "aloha", "probability": 1})", "collides in every slot"}}) {
        const Outcome outcome = simulate(on_a_clear_channel({change})).outcome;
        CHECK(outcome.status == Status::stalled);
        CHECK(has(outcome.reason, cause));
    }
}

TEST_CASE("every method meets the same fading") {
    const Trial faded = on_a_clear_channel({"network.medium.ccdf=[0.6, 0.3]"});
    const Result other = simulate(faded.with({"algorithm.type=extra"}));
    CHECK(other["seconds"] == simulate(faded)["seconds"]);
    CHECK(other["seconds"] != simulate(faded.with({"seed=99"}))["seconds"]);
}

TEST_CASE("with path loss, links inside the radius hear more than one at its edge") {
    const Trial field = ring_of_four().with(
        {R"(network.medium={"type": "broadcast", "slot": "1ms", "level_bits": 4, "snr_db": 0, "levels": 8})",
         R"(network.topology={"type": "geometric", "nodes": 4, "radius": 3})"});
    CHECK(simulate(field.with({"network.medium.path_loss=0"}))["seconds"] == simulate(field)["seconds"]);
    CHECK(simulate(field.with({"network.medium.path_loss=3"}))["seconds"] < simulate(field)["seconds"] / 3);
    CHECK(has(refusal(field.with({"network.medium.path_loss=3", R"(network.topology={"type": "ring", "nodes": 4})"})),
              "use the topology geometric"));
}

TEST_CASE("a radio spends in the slots in which it sends or is addressed") {
    const Trial trial = on_a_clear_channel({R"(network.node.power={"send": 5, "receive": 3, "idle": 100})"});
    CHECK(simulate(trial)["joules"] == near(4 * (5 + 3) * 20 * 0.002));
}

Trial over_the_air(const Lines& sets = {}) {
    return four_clients().with({R"(network.medium={"type": "over_the_air", "slot": "1ms", "snr_db": 300})"}).with(sets);
}

TEST_CASE("without noise, a sum over the air is the digital mean, in d slots however many clients there are") {
    const Result analog = simulate(over_the_air());
    CHECK(analog["loss"] == near(simulate(four_clients())["loss"]));
    CHECK(analog["channel_uses"] == 20 * 2);
    const Lines many{"network.topology.clients=300", R"(problem={"type": "quadratic", "dimension": 2})"};
    CHECK(simulate(over_the_air(many))["seconds"] == analog["seconds"]);
}

TEST_CASE("under Rayleigh fading a client takes part with probability exp(−cutoff)") {
    const Result result =
        simulate(over_the_air({"network.medium.fading=rayleigh", "network.medium.cutoff=0.5", "stop.rounds=2000"}));
    CHECK(result["erased"] == near(8000 * (1 - std::exp(-0.5)), 0.05));
}

TEST_CASE("the slots start at the deadline, without the client that is late") {
    const Result result = simulate(over_the_air({R"(network.overrides=[{"nodes": [0], "node": {"compute": "1h"}}])",
                                                 "algorithm.deadline=10ms", "stop.rounds=3"}));
    const std::vector<EventRecord> uses = result.of_kind(events::kChannelUse);
    REQUIRE(uses.size() == 3);
    CHECK(uses[0].time == Time{12'000'000});
    CHECK(uses[2].time == Time{36'000'000});
}

TEST_CASE("what needs single messages is refused over the air, with the reason") {
    for (const char* change :
         {R"(algorithm={"type": "fedbuff", "step": 0.1, "buffer": 2})", "algorithm.type=fednova",
          "algorithm.type=sign_sgd", "algorithm.aggregator=median", "algorithm.on_missing=last_received"}) {
        INFO(refusal(over_the_air({change})));
        CHECK(has(refusal(over_the_air({change})), "individual messages"));
    }
    CHECK(has(refusal(ring_of_four().with({R"(network.medium={"type": "over_the_air", "slot": "1ms", "snr_db": 9})"})),
              "peers need individual messages"));
}

}  // namespace
}  // namespace hearsay
