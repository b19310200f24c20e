#include <fmt/format.h>
#include <cmath>
#include "tests/support.hpp"

namespace hearsay {
namespace {

/// Two nodes swap 6400 bits, which are four packets, in each round.
Trial swapping() {
    return {R"({"precision": "float64", "record": {"states": true}, "stop": {"rounds": 400},
        "network": {"topology": {"type": "path", "nodes": 2}, "link": {"erasure": 0.3, "packets": {"bits": 1600}}},
        "problem": {"type": "average", "dimension": 100}, "algorithm": {"type": "consensus", "on_missing": "keep_own"}})"};
}

/// Loses the packets with these numbers, which count all that a link carries.
Trial losing(const Trial& trial, const std::set<int>& lost) {
    struct Listed final : Erasure {
        bool erases(std::uint8_t& state, Random& /*random*/) const override { return lost.contains(state++); }
        std::set<int> lost;
    };
    Trial changed = trial.with({"network.link.erasure=listed"});
    changed.extend = [lost](Registry& registry) {
        registry.add(kErasure, "listed", "", {}, [lost](const Settings& /*settings*/) {
            const auto model = std::make_shared<Listed>();
            model->lost = lost;
            return model;
        });
    };
    return changed;
}

Trial with_values(const char* values) {
    return swapping().with({fmt::format(R"(problem={{"type": "average", "values": {}}})", values), "stop.rounds=1",
                            R"(network.link.packets={"bits": 64, "partial": true})"});
}

TEST_CASE("packets arrive and cost as their closed forms say, on every medium") {
    const Lines radio{
        R"(network.medium={"type": "broadcast", "slot": "1ms", "level_bits": 4000, "ccdf": [0.9], "access": "tdma"})"};
    const Lines routed{
        R"(network.medium={"type": "routed", "underlay": {"type": "path", "nodes": 2}, "link": {"bandwidth": "1Mbit/s", "erasure": 0.3}})",
        "network.link.erasure=0"};
    constexpr int kSeeds = 20;
    for (const Lines& medium : {Lines(), radio, routed}) {
        for (const int retries : {0, 1, 3}) {
            double delivered = 0;
            double bits = 0;
            for (int seed = 0; seed < kSeeds; ++seed) {
                const Result result = simulate(swapping().with(medium).with(
                    {fmt::format("seed={}", seed), fmt::format("network.link.packets.retries={}", retries),
                     "network.link.header_bits=100"}));
                REQUIRE(result["messages"] == 800);
                delivered += result["delivered"] / 800 / kSeeds;
                bits += result["bits"] / 800 / kSeeds;
            }
            const double failure = std::pow(0.3, retries + 1);
            const double arrives = std::pow(1 - failure, 4);
            CHECK(std::abs(delivered - arrives) < 4 * std::sqrt(arrives * (1 - arrives) / 800 / kSeeds));
            CHECK(bits == near(4 * 1700 * (1 - failure) / 0.7, 0.01));
        }
    }
}

TEST_CASE("without loss a message is one event, and pays a header for each packet") {
    const Trial whole = swapping().with({R"(network.link={"header_bits": 8})"});
    for (const char* loss : {"network.link.erasure=0", "network.link.erasure=1e-300"}) {
        const Result cut = simulate(whole.with({"network.link.packets.bits=3", loss}));
        CHECK(cut.events.size() == simulate(whole).events.size());
        CHECK(cut["bits"] == 800 * (6400 + 8 * 2134));
    }
}

TEST_CASE("a message in one packet meets the losses of a whole message") {
    const Result one = simulate(swapping().with({"network.link.packets.bits=6400"}));
    CHECK(one.fingerprint.payload ==
          simulate(swapping().with({R"(network.link={"erasure": 0.3})"})).fingerprint.payload);
}

TEST_CASE("a lost packet leaves again one round trip after it left, or when the link is free") {
    // Each packet takes 1 s, and a round trip 10 s.
    const Trial timed = swapping().with({"stop.rounds=1", "network.node.compute=0s", "network.link.bandwidth=1600bit/s",
                                         "network.link.latency=5s", "network.link.packets.retries=2"});
    CHECK(simulate(losing(timed, {}))["seconds"] == 4 + 5);
    CHECK(simulate(losing(timed, {0}))["seconds"] == 1 + 10 + 1 + 5);
    CHECK(simulate(losing(timed, {0, 3}))["seconds"] == 4 + 10 + 1 + 5);
    CHECK(simulate(losing(timed, {3, 4}))["seconds"] == 4 + 2 * (10 + 1) + 5);
    CHECK(simulate(losing(timed.with({"network.link.latency=0.5s"}), {0}))["seconds"] == 5.5);
    const Result failed = simulate(losing(timed, {0, 4, 5}));
    CHECK(failed["erased"] == 2);
    CHECK(failed["bits"] == 2 * 6 * 1600);
}

TEST_CASE("a peer covers lost coordinates with its own, or with the last that it received") {
    const Trial trial = with_values("[[0, 0, 0], [8, 8, 8]]");
    CHECK(simulate(losing(trial, {1})).states() == Matrix{{4, 0, 4}, {4, 8, 4}});
    CHECK(simulate(losing(trial.with({"network.link.packets.bits=96"}), {0})).states() == Matrix{{0, 0, 4}, {8, 8, 4}});
    CHECK(simulate(losing(trial, {0, 1, 2}))["erased"] == 2);
    const Trial two_rounds = trial.with({"stop.rounds=2", "algorithm.on_missing=last_received"});
    CHECK(simulate(losing(two_rounds, {1, 3})).states() == Matrix{{6, 4, 4}, {2, 4, 4}});
    const Result resent = simulate(losing(trial.with({"algorithm.on_missing=retransmit"}), {1, 3, 4}));
    CHECK(resent.states() == Matrix{{4, 4, 4}, {4, 4, 4}});
    CHECK(resent["bits"] == 2 * 6 * 64);
}

TEST_CASE("a sparse message loses only the entries of its lost packets") {
    const Trial trial =
        with_values("[[0], [0]]")
            .with(
                {R"(problem={"type": "quadratic", "centers": [[1, 2, 3, 4], [1, 2, 3, 4]], "start": [4, 8, 0, 0]})",
                 R"(algorithm={"type": "dimix", "gradient_step": 0, "beta": 1, "compressor": {"type": "top_k", "k": 2}})",
                 "network.link.packets.bits=66"});
    CHECK(simulate(losing(trial, {})).states()[0] == Numbers{4, 8, 0, 0});
    CHECK(simulate(losing(trial, {0})).states()[0] == Numbers{2, 8, 0, 0});
}

TEST_CASE("a server averages each coordinate over the answers that have it") {
    const Trial trial =
        with_values("[[0], [0]]")
            .with(
                {R"(network.topology={"type": "server", "clients": 2})", R"(algorithm={"type": "fedavg", "step": 1})",
                 R"(problem={"type": "quadratic", "centers": [[2, 2], [6, 6]], "curvatures": [1, 1], "start": [1, 1]})"});
    const auto model_without = [&](const char* links) {
        return simulate(
                   losing(trial, {1})
                       .with(
                           {"network.link.erasure=0",
                            fmt::format(
                                R"(network.overrides=[{{"links": {}, "one_way": true, "link": {{"erasure": "listed"}}}}])",
                                links)}))
            .numbers("model");
    };
    CHECK(model_without("[[0, 2]]") == Numbers{4, 6});
    CHECK(model_without("[[0, 2], [1, 2]]") == Numbers{4, 1});
    CHECK(model_without("[[2, 0]]") == Numbers{4, 4});
}

TEST_CASE("partial delivery is refused where the lost coordinates cannot be covered") {
    const Trial trial = with_values("[[0], [0]]").with({R"(problem={"type": "quadratic", "dimension": 4})"});
    for (const char* change :
         {R"(algorithm={"type": "dimix", "alpha": 1, "beta": 0.1, "compressor": "sign"})", "algorithm=pairwise_gossip",
          R"(network.link.noise={"type": "gaussian", "variance": 1})"}) {
        CHECK(has(refusal(trial.with({change})), "network.link.packets.partial: "));
    }
}

}  // namespace

}  // namespace hearsay
