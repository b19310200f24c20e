#include <cmath>

#include <fmt/format.h>

#include "tests/support.hpp"

namespace hearsay {
namespace {

Trial with_feedback() {
    return {R"({"network": {"channel": {"type": "erasure_broadcast", "erasure": [0.4, 0.4, 0.4]}},
                "problem": {"type": "caching", "files": 3, "file_size": "600B", "placement": {"type": "central", "cache": "1/3"}},
                "algorithm": "feedback_delivery"})"};
}

Trial bursty() {
    return with_feedback().with(
        {R"(network.channel={"type": "markov_broadcast", "users": 3, "states": [[1], [0]], "transitions": [[0.9, 0.1], [0.3, 0.7]]})"});
}

TEST_CASE("with feedback every file is exact, for any caches, demands and erasure rates") {
    Random random = Streams(1, "feedback")();
    for (int draw = 0; draw < 150; ++draw) {
        Numbers erasures(1 + random.below(7));
        for (double& erasure : erasures) erasure = random.chance(0.1) ? 0 : 0.9 * random.uniform();
        const Trial trial = with_feedback().with(
            {fmt::format("network.channel.erasure={}", erasures), fmt::format("seed={}", draw),
             fmt::format(R"(problem.placement={{"type": "{}", "cache": {}}})",
                         random.chance(0.5) ? "central" : "decentralized", random.below(11) / 10.0),
             fmt::format("algorithm.symbol_size={}B", 1 + random.below(9)), "problem.demands=uniform"});
        INFO(fmt::format("{}", trial.sets));
        CHECK(simulate(trial)["decoded"] == erasures.size());
    }
}

TEST_CASE("two users without caches reach the capacity of the erasure channel with feedback") {
    // Georgiadis and Tassiulas (2009): R/(1 − δₖ) + R/(1 − δ₀δ₁) ≤ 1 for each k.
    const Result result = simulate(with_feedback().with(
        {"network.channel.erasure=[0.2, 0.6]", "problem.placement.cache=0", "problem.file_size=40kB"}));
    const double capacity = 1 / (1 / 0.4 + 1 / 0.88);
    CHECK(result.analysis.number("achievable_rate") == near(capacity));
    CHECK(result["rate"] == near(capacity, 0.01));
}

TEST_CASE("the phases add up to the closed form, and the runs come near both") {
    for (const char* placement : {"central", "decentralized"}) {
        const Trial six =
            with_feedback().with({"network.channel.erasure=[0.5, 0.5, 0.5, 0.5, 0.5, 0.5]", "problem.files=6",
                                  fmt::format("problem.placement.type={}", placement)});
        const double equal = theory(six).number("achievable_rate");
        CHECK(theory(six.with({"network.channel.erasure.0=0.500000001"})).number("achievable_rate") ==
              near(equal, 1e-7));
        CHECK(simulate(six.with({"problem.file_size=60kB"}))["rate"] == near(equal, 0.025));
    }
    const Trial unequal = with_feedback().with({"network.channel.erasure=[0.1, 0.4, 0.7]", "problem.file_size=60kB"});
    CHECK(simulate(unequal)["efficiency"] == near(1, 0.015));
}

TEST_CASE("the transmitter learns of the channel by acknowledgements alone") {
    const Result result = simulate(with_feedback());
    std::map<std::uint64_t, EventRecord> deliveries;
    for (const EventRecord& delivery : result.of_kind(events::kDelivery)) deliveries[delivery.number] = delivery;
    const std::vector<EventRecord> acks = result.of_kind(events::kAck);
    CHECK(static_cast<double>(acks.size()) == near(3 * 0.6 * result["channel_uses"], 0.06));
    for (const EventRecord& ack : acks) REQUIRE(deliveries.at(ack.parent).node == ack.peer);
}

TEST_CASE("a user who hears nothing does not hold up the others") {
    const Result result = simulate(with_feedback().with({"network.channel.erasure=[0.4, 1, 0.4]"}));
    CHECK(result["decoded"] == 2);
    CHECK(has(result.outcome.reason, "user 1 waits for the transmitter, but receives nothing"));
}

TEST_CASE("feedback is refused where it has no scheme") {
    CHECK(has(refusal(with_feedback().with(
                  {R"(network.channel={"type": "rayleigh_broadcast", "snr_db": [9, 9, 9], "levels": 2})"})),
              "has 2 levels, and feedback_delivery needs one"));
    const Trial many = with_feedback().with({fmt::format("network.channel.erasure={}", Numbers(40, 0.5)),
                                             "problem.files=40", "problem.placement.cache=0.975"});
    CHECK(has(refusal(many), "use at most 12"));
    CHECK(theory(many).number("achievable_rate") == near(40 * 0.5));
}

TEST_CASE("a Markov channel has its chain's bursts, and starts in its stationary law") {
    const Result result = simulate(bursty().with({"problem.file_size=30kB"}));
    double losses = 0;
    double repeated_losses = 0;
    std::map<NodeId, std::uint32_t> last_loss;
    for (const EventRecord& erasure : result.of_kind(events::kErasure)) {
        ++losses;
        repeated_losses += std::exchange(last_loss[erasure.node], erasure.round) + 1 == erasure.round ? 1 : 0;
    }
    CHECK(result["decoded"] == 3);
    CHECK(losses / (3 * result["channel_uses"]) == near(0.25, 0.04));
    CHECK(repeated_losses / losses == near(0.7, 0.02));

    double first_losses = 0;
    for (int seed = 1; seed <= 400; ++seed) {
        const Result first = simulate(bursty().with({fmt::format("seed={}", seed), "stop.channel_uses=1"}));
        first_losses += static_cast<double>(first.of_kind(events::kErasure).size());
    }
    CHECK(first_losses / 1200 == near(0.25, 0.15));
}

TEST_CASE("a transition matrix must be stochastic, and have one stationary law") {
    const auto with = [](const char* matrix) {
        return bursty().with({fmt::format("network.channel.transitions={}", matrix)});
    };
    CHECK(has(refusal(with("[[0.9, 0.1], [0.3, 0.6]]")), "transitions[1]: the row sums to 0.9"));
    CHECK(has(refusal(with("[[1]]")), "there are 2 states"));
    CHECK(has(refusal(with("[[1, 0], [0, 1]]")), "different stationary distributions"));
    const Lines alone{"problem.placement.cache=0", "network.channel.users=1"};
    CHECK(theory(with("[[0, 1], [1, 0]]").with(alone)).number("achievable_rate") == near(0.5));
}

TEST_CASE("Theorem 2.3 covers only a channel without memory") {
    const Trial plain = with_feedback().with({"algorithm=coded_delivery"});
    CHECK(has(notes_of(theory(plain)), "Theorem 2.3 applies: for long files and this placement"));
    for (const auto& [trial, feature] :
         {std::pair(bursty().with({"algorithm=coded_delivery"}), "channel=markov_broadcast"),
          std::pair(plain.with({"network.channel.coherence=9"}), "coherence=9")}) {
        const NamedValues analysis = theory(trial);
        CHECK(analysis.number("bound_applies") == 0);
        CHECK(has(notes_of(analysis), feature));
        CHECK_FALSE(has(notes_of(analysis), " applies:"));
    }
}

}  // namespace
}  // namespace hearsay
