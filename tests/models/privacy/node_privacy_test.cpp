#include <cmath>

#include "models/privacy/composition/accountant.hpp"
#include "models/privacy/mechanisms/audit.hpp"
#include "tests/private_runs.hpp"

namespace hearsay {
namespace {

Trial dp_fedavg(const Lines& sets = {}) {
    return with_privacy(four_clients(), R"({"type": "fedavg", "step": 0.1, "local_steps": 2, "clients_per_round": 1})",
                        {"algorithm.privacy.unit=node", "algorithm.privacy.observer=models"})
        .with(sets);
}

Trial decor(const Lines& sets = {}) {
    return with_privacy(ring_of_four(), R"({"type": "decor", "step": 0.1, "pair_deviation": 3})",
                        {"algorithm.privacy.unit=node"})
        .with(sets);
}

TEST_CASE("DP-FedAvg sums clipped updates of a Poisson sample, noises even an empty sum, and divides by qn") {
    // Each update is clipped to 1, so the clean sum counts the answers.
    Trial trial = dp_fedavg(
        {R"(problem={"type": "quadratic", "centers": [[1e9], [1e9], [1e9], [1e9]], "shares": [1, 2, 3, 40]})",
         "stop.rounds=3000", "record.every=3000", "algorithm.clients_per_round=2", "network.link.erasure=0.1"});
    Numbers answers;
    double total = 0;
    trial.prepare = [&](World& world) {
        dynamic_cast<Auditable&>(world).listen([&](Release& release) {
            answers.push_back(release.clean[0]);
            total += release.noisy[0];
            CHECK(release.scale == 2);
        });
    };
    const Result result = simulate(trial);
    REQUIRE(answers.size() == 3000);
    constexpr double kChance = 0.5 * 0.9 * 0.9;
    CHECK(std::accumulate(answers.begin(), answers.end(), 0.0) / 3000 == near(4 * kChance, 0.04));
    CHECK(static_cast<double>(std::ranges::count(answers, 0)) / 3000 == near(std::pow(1 - kChance, 4), 0.15));
    CHECK(result.numbers("model")[0] == near(total / 2));
    CHECK(result["epsilon"] == price_of(3000, 0.5));
}

TEST_CASE("no client of DP-FedAvg can end the run or move its clock") {
    const Result overflowing = simulate(dp_fedavg(
        {R"(problem={"type": "quadratic", "centers": [[1], [2], [3], [4]], "curvatures": [1, 1, 1, 1e300]})"}));
    CHECK(overflowing.outcome.status == Status::ok);
    const Result timed = simulate(dp_fedavg({"algorithm.deadline=5ms", "stop.time=62ms"}));
    CHECK(timed["rounds"] == 12);
    CHECK(timed["epsilon"] == price_of(12, 0.25));
    CHECK(timed.measured.cautions.empty());
}

TEST_CASE("DP-FedAvg refuses what its proof does not cover") {
    for (const auto& [sets, cause] : std::map<Lines, std::string>{
             {{"algorithm.privacy.observer=eavesdropper"}, "are sent without noise"},
             {{"algorithm.aggregator=median"}, "more than the clipping norm"},
             {{"algorithm.on_missing=last_received"}, "not selected"},
             {{"algorithm.deadline=5ms", "network.node.downlink=1Mbit/s"}, "can make others late"},
             {{"algorithm.on_missing=retransmit"}, "could block the run"},
             {{"stop.time=5ms"}, "depends on the clock"},
             {{R"(network.node.churn={"type": "random", "up": "5ms", "down": "1ms"})"}, "depends on the clock"},
             {{"stop.metric=bits", "stop.above=1e6"}, "the traffic reveals"},
             {{R"(network.byzantine={"nodes": [0], "attack": "sign_flip"})"}, "assumes honest nodes"}}) {
        INFO(sets[0]);
        CHECK(has(refusal(dp_fedavg(sets)), cause));
    }
}

TEST_CASE("DECOR's pair noise cancels in the mean") {
    const Trial plain = ring_of_four().with({R"(algorithm={"type": "decor", "step": 0.1, "pair_deviation": 0})",
                                             R"(network.activation={"type": "link_failure", "probability": 0.3})"});
    const Result masked = simulate(plain.with({"algorithm.pair_deviation=50"}));
    CHECK(masked.numbers("model")[0] == near(simulate(plain).numbers("model")[0]));
    CHECK(masked["variance"] > 2 * simulate(plain)["variance"]);
}

TEST_CASE("DECOR's epsilon on graphs with a known spectrum") {
    // On the complete graph of n nodes, (Σ⁻¹)ᵢᵢ = 1/(nσ²) + (1 − 1/n)/(σ² + nτ²).
    const auto term = [](double nodes) { return 1 / (nodes * 4) + (1 - 1 / nodes) / (4 + nodes * 9); };
    const auto epsilon_of = [](double sum) { return near(gaussian_epsilon(2 * std::sqrt(sum), 1e-5), 1e-6); };
    const Trial complete = decor({"network.topology.type=complete"});
    const Result result = simulate(complete);
    CHECK(result["epsilon"] == epsilon_of(20 * term(4)));
    CHECK(result.measured.rows[3].number("epsilon") == epsilon_of(3 * term(4)));
    CHECK(simulate(complete.with({"algorithm.privacy.observer=curious_node"}))["epsilon"] == epsilon_of(20 * term(3)));
    CHECK(simulate(complete.with({"algorithm.privacy.adjacency=add_remove"}))["epsilon"] == epsilon_of(5 * term(4)));
    // A curious hub leaves each leaf alone.
    CHECK(simulate(decor({"network.topology.type=star", "algorithm.privacy.observer=curious_node"}))["epsilon"] ==
          epsilon_of(20 * term(1)));
    const Trial by_turns =
        decor({R"(network.activation={"type": "sequence", "steps": [[[0, 1], [2, 3]], [], [[1, 2]]]})"});
    CHECK(simulate(by_turns)["epsilon"] == epsilon_of(7 * term(2) + 13 * term(1)));
}

TEST_CASE("with unequal shares DECOR's noise cancels in the weighted mean, and its epsilon follows the covariance") {
    const Trial plain = ring_of_four().with(
        {R"(algorithm={"type": "decor", "step": 0.1, "pair_deviation": 0})", "problem.shares=[1, 2, 3, 14]"});
    CHECK(simulate(plain.with({"algorithm.pair_deviation=50"})).numbers("model")[0] ==
          near(simulate(plain).numbers("model")[0]));
    // The two nodes add 2v and −v/2, with v ~ N(0, 9), beside their own noise of variance 4.
    const double first = 4 + 9 * 4;
    const double second = 4 + 9 / 4.0;
    const double greatest_of_inverse = first / (first * second - 9 * 9);
    CHECK(simulate(decor({"network.topology.nodes=2", "problem.shares=[1, 4]"}))["epsilon"] ==
          near(gaussian_epsilon(2 * std::sqrt(20 * greatest_of_inverse), 1e-5), 1e-6));
}

TEST_CASE("DECOR calibrates, keeps a budget, and refuses other noise") {
    const double spent = simulate(decor({R"(algorithm.privacy={"clip": 1, "unit": "node", "epsilon": 3})"}))["epsilon"];
    CHECK(spent <= 3);
    CHECK(spent > 2.999);
    const Result budgeted = simulate(decor({"stop.metric=epsilon", "stop.above=8"}));
    CHECK(budgeted["epsilon"] <= 8);
    CHECK(budgeted["rounds"] < 20);
    CHECK(has(refusal(decor({"algorithm.privacy.mechanism=laplace"})), "for Gaussian noise"));
}

}  // namespace
}  // namespace hearsay
