#include <cmath>

#include <fmt/format.h>

#include "tests/support.hpp"

namespace hearsay {
namespace {

/// Nodes 0 and 2 each send to one neighbour, in every slot.
Trial two_pairs() {
    return {R"({"precision": "float64",
        "network": {"topology": {"type": "edges", "nodes": 4, "edges": [[0, 1], [2, 3]], "directed": true},
                    "positions": [[0, 0], [1, 0], [3, 0], [4, 0]],
                    "medium": {"type": "broadcast", "slot": "1ms", "level_bits": 64, "snr_db": 20, "levels": 4,
                               "path_loss": 2, "reference_distance": 1, "interference": "sinr"}},
        "problem": {"type": "average", "dimension": 3000}, "algorithm": "consensus", "stop": {"rounds": 1}})"};
}

double slots_until_delivery(const Result& result, std::uint32_t receiver) {
    for (const EventRecord& delivery : result.of_kind(events::kDelivery)) {
        if (index(delivery.node) == receiver) return delivery.time.seconds() * 1000 - 1;  // less the compute time
    }
    return NAN;
}

/// Σ_l exp(−θ/S) / (1 + θ I/S), with θ = 2ˡ − 1.
double mean_levels(double signal, double interference) {
    double levels = 0;
    for (const double theta : {1, 3, 7, 15}) levels += std::exp(-theta / signal) / (1 + theta * interference / signal);
    return levels;
}

TEST_CASE("under Rayleigh fading, SINR agrees with its closed form over many seeds") {
    constexpr int kSeeds = 40;
    double far = 0;
    double near_the_other = 0;
    for (int seed = 1; seed <= kSeeds; ++seed) {
        const Result result = simulate(two_pairs().with({fmt::format("seed={}", seed)}));
        far += slots_until_delivery(result, 3) / kSeeds;
        near_the_other += slots_until_delivery(result, 1) / kSeeds;
    }
    const double shared_slots = 3000 / mean_levels(100, 100.0 / 16);
    CHECK(far == near(shared_slots, 0.007));
    // Node 1 is free of interference once node 3 has its message.
    const double rest = 3000 - shared_slots * mean_levels(100, 100.0 / 4);
    CHECK(near_the_other == near(shared_slots + rest / mean_levels(100, 0), 0.007));
}

TEST_CASE("without fading, the levels follow the distances") {
    const Trial steady = two_pairs().with({"network.medium.fading=none", "problem.dimension=12"});
    // Node 3 has the SINR 100/7.25, and so 3 levels. Node 1 has 100/26 and 2 levels, and then all 4.
    const Result result = simulate(steady);
    CHECK(slots_until_delivery(result, 3) == near(4));
    CHECK(slots_until_delivery(result, 1) == near(5));
    // At a third of the reference distance, an SNR of 1/3 becomes 3, which is just enough for 2 levels.
    const Result scaled =
        simulate(steady.with({"network.medium.interference=collision", "network.medium.reference_distance=3",
                              fmt::format("network.medium.snr_db={}", 10 * std::log10(1.0 / 3))}));
    CHECK(slots_until_delivery(scaled, 1) == near(6));
}

TEST_CASE("a lone transmitter meets the same fading under either kind of interference") {
    const Trial alone = two_pairs().with({"network.topology.edges=[[0, 1]]", "network.medium.coherence=7"});
    CHECK(simulate(alone)["seconds"] == simulate(alone.with({"network.medium.interference=collision"}))["seconds"]);
}

TEST_CASE("a geometric topology's radius is the default reference distance") {
    const Trial geometric{R"({"network": {"topology": {"type": "geometric", "nodes": 9, "radius": 0.5},
        "medium": {"type": "broadcast", "slot": "1ms", "level_bits": 8, "snr_db": 3, "levels": 6, "path_loss": 3}},
        "problem": {"type": "average", "dimension": 30}, "algorithm": "consensus", "stop": {"rounds": 2}})"};
    const double uses = simulate(geometric)["channel_uses"];
    CHECK(simulate(geometric.with({"network.medium.reference_distance=0.5"}))["channel_uses"] == uses);
    CHECK(simulate(geometric.with({"network.medium.reference_distance=1"}))["channel_uses"] < uses);
    CHECK(has(refusal(geometric.with({"network.positions=[[0, 0]]"})), "has positions of its own"));
}

TEST_CASE("a run in which no signal can be heard stalls at once") {
    const Lines both_ways{"network.topology.directed=false"};
    const Lines drowned{"network.medium.fading=none", "network.positions=[[0, 0], [3, 0], [4, 0], [1, 0]]"};
    const Lines crowded{R"(network={"topology": {"type": "complete", "nodes": 60}, "medium": {"type": "broadcast",
        "slot": "1ms", "level_bits": 64, "snr_db": 20, "levels": 4, "fading": "none", "interference": "sinr",
        "access": {"type": "aloha", "probability": 0.9}}})"};
    for (const Lines& changes : {both_ways, drowned, crowded}) {
        const Result result = simulate(two_pairs().with(changes));
        CHECK(result.outcome.status == Status::stalled);
        CHECK(has(result.outcome.reason, "interfere too strongly"));
    }
}

TEST_CASE("positions and SINR name what they lack") {
    CHECK(has(refusal(two_pairs().with({"network.positions=[[0, 0]]"})), "has 1 positions for 4 nodes"));
    const auto with_medium = [](const char* keys) {
        return two_pairs().with(
            {fmt::format(R"(network.medium={{"type": "broadcast", "slot": "1ms", "level_bits": 8, {}}})", keys)});
    };
    CHECK(has(refusal(with_medium(R"("snr_db": 9, "levels": 2, "path_loss": 2)")), "reference_distance: missing"));
    CHECK(has(refusal(with_medium(R"("ccdf": [1], "interference": "sinr")")), "sinr needs the signals' powers"));
    CHECK(has(notes_of(theory(with_medium(R"("ccdf": [1])"))), "network.positions has no effect"));
}

}  // namespace
}  // namespace hearsay
