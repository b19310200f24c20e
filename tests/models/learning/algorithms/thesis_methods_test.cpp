#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "models/network/runtime/theorem.hpp"
#include "sim/config/json.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

TEST_CASE("the exact methods reach the optimum, and plain DSGD does not") {
    const Lines long_run{"stop.rounds=600", "problem.curvatures=[1, 2, 0.5, 1.5]"};
    CHECK(simulate(ring_of_four().with(long_run))["error"] > 0.01);
    for (const char* name : {"gradient_tracking", "extra"})
        CHECK(simulate(ring_of_four().with(long_run).with({fmt::format("algorithm.type={}", name)}))["error"] < 1e-20);
    CHECK(simulate(four_clients().with(long_run).with({"algorithm.type=scaffold", "algorithm.local_steps=5",
                                                       "algorithm.clients_per_round=2"}))["error"] < 1e-20);
    CHECK(simulate(four_clients().with(long_run).with(
              {"algorithm.type=ef21", R"(algorithm.compressor={"type": "top_k", "k": 1})"}))["error"] < 1e-20);
}

TEST_CASE("the analysis says which theorem covers DIMIX's steps") {
    const auto notes = [](const char* key, double alpha0, double nu, double mu) {
        return notes_of(theory(ring_of_four().with({fmt::format(
            R"(algorithm={{"type": "dimix", "{}": {{"scale": {}, "power": {}}}, "beta": {{"scale": 0.9, "power": {}}}}})",
            key, alpha0, nu, mu)})));
    };
    CHECK(has(notes("alpha", 9, 0.25, 0.75), "Theorem 4.1 applies: the mean squared error falls as T^-0.5"));
    CHECK(has(notes("alpha", 0.5, 0.25, 0.75), "alpha0 beta0 ≥ 4, but it is 0.225"));
    CHECK(has(notes("gradient_step", 1, 0.85, 0.6), "a minimiser and bounded subgradients"));
    CHECK(has(
        notes_of(theory(ring_of_four().with(
            {R"(problem={"type": "l1", "dimension": 1})",
             R"(algorithm={"type": "dimix", "gradient_step": {"scale": 1, "power": 0.85}, "beta": {"scale": 0.9, "power": 0.6}})"}))),
        "Theorem 4.4 applies"));
    CHECK(has(notes("gradient_step", 1, 0.77, 0.6), "(1 + mu)/2 = 0.8 < nu"));
    Trial net = ring_of_four().with(
        {R"(algorithm={"type": "dimix", "alpha": {"scale": 0.1, "power": "1/6"}, "beta": {"scale": 0.5, "power": 0.5}})",
         R"(problem={"type": "neural_net", "layers": "mlp", "data": {"type": "idx", "images": "memory:images", "labels": "memory:labels"}})"});
    net.files = small_images();
    CHECK(has(notes_of(theory(net)), "Theorem 4.2 does not apply: it does not cover problem.layers=mlp"));
    const NamedValues smooth = theory(net.with({R"(problem.layers=[{"type": "dense", "units": 3}, "tanh"])"}));
    CHECK(has(notes_of(smooth),
              "falls at least as T^-0.3333, up to a factor ln T. It gives no guarantee for the last iterate"));
    CHECK(std::get<std::string>(*smooth.find("theory_metric")) == "m_theta");
    CHECK(has(refusal(net.with({"algorithm.beta.scale=16"})), "algorithm.beta: is 16 in the first round"));
    CHECK(has(notes_of(theory(ring_of_four().with(
                  {"algorithm.type=choco_sgd", "algorithm.gamma=0.5", "network.link.erasure=0.1"}))),
              "drift apart"));
}

TEST_CASE("a theorem names each feature that it does not cover") {
    const Trial dimix = ring_of_four().with(
        {R"(algorithm={"type": "dimix", "alpha": {"scale": 0.5, "power": 0.2}, "beta": {"scale": 0.5, "power": 0.6}})"});
    for (
        const auto& [change, feature] : std::map<std::string, std::string>{
            {R"(network.byzantine={"nodes": [0], "attack": "sign_flip"})", "network.byzantine"},
            {R"(algorithm.privacy={"clip": 1, "multiplier": 1})", "algorithm.privacy"},
            {R"(network.node.churn={"type": "random", "up": "5ms", "down": "1ms"})", "network.node.churn"},
            {"algorithm.deadline=5ms", "algorithm.deadline"},
            {"algorithm.wait_for=1", "algorithm.wait_for"},
            {R"(network.faults=[{"type": "partition", "groups": [[0], [1]]}])", "network.faults"},
            {R"(network.activation={"type": "link_failure", "probability": 0.1})", "network.activation=link_failure"},
            {"network.link.erasure=0.1", "network.link.erasure"},
            {"algorithm.alpha.scale=0", "positive steps"},
            {R"(network.medium={"type": "routed", "underlay": {"type": "ring", "nodes": 4}, "faults": [{"type": "outage", "nodes": [0]}]})",
             "network.medium.faults"},
            {R"(network.weights={"type": "matrix", "rows": [[0.5, 0.5, 0, 0], [0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5], [0, 0, 0.5, 0.5]]})",
             "B-connected"}}) {
        INFO(change);
        const NamedValues analysis = theory(dimix.with({change}));
        CHECK(has(notes_of(analysis), feature));
        CHECK_FALSE(has(notes_of(analysis), " applies:"));
        CHECK(analysis.find("theory_slope") == nullptr);
    }
    for (const Lines& harmless :
         {Lines{"network.link.latency=9ms", "network.link.erasure=0"},
          Lines{R"(network.medium={"type": "routed", "underlay": {"type": "ring", "nodes": 4}})"},
          Lines{R"(network.overrides=[{"nodes": [0], "node": {"compute": "1s"}}])"}})
        CHECK(has(notes_of(theory(dimix.with(harmless))), "Theorem 4.1 applies"));
}

TEST_CASE("a key that a theorem's list lacks is refused, however deep it is") {
    const Json scenario = Json::parse(R"({"network": {"link": {"latency": "1ms", "packets": 3, "unused": 0}},
        "algorithm": {"type": "mine", "step": {"scale": 1}, "parts": [{"type": "old"}, {"type": "new"}]}})");
    const Registry registry;
    const Theorem theorem("It", Settings(scenario, "s", registry),
                          {{"network.link.latency"}, {"algorithm.step"}, {"algorithm.parts", {"old"}}});
    NamedValues analysis;
    CHECK_FALSE(theorem.report("", analysis));
    CHECK(has(notes_of(analysis), "It does not apply: it does not cover network.link.packets, algorithm.parts=new."));
}

TEST_CASE("no theorem is claimed under a biased compressor, and churn counts as loss") {
    const Trial dimix = ring_of_four().with(
        {R"(algorithm={"type": "dimix", "alpha": {"scale": 0.5, "power": 0.2}, "beta": {"scale": 0.5, "power": 0.6}})"});
    for (const char* unbiased : {"none", "natural", R"({"type": "rand_k", "k": 1, "unbiased": true})"})
        CHECK(has(notes_of(theory(dimix.with({fmt::format("algorithm.compressor={}", unbiased)}))), "4.1 applies"));
    for (const char* biased : {"sign", R"({"type": "top_k", "k": 1})", R"({"type": "rand_k", "k": 1})"})
        CHECK(has(notes_of(theory(dimix.with({fmt::format("algorithm.compressor={}", biased)}))),
                  "an unbiased compressor"));
    CHECK(has(
        notes_of(theory(ring_of_four().with({"algorithm.type=gradient_tracking", "algorithm.on_missing=retransmit",
                                             R"(network.node.churn={"type": "random", "up": "5ms", "down": "1ms"})"}))),
        "unsound"));
}

TEST_CASE("Algorithm 1 pays for its extra exchange, and gains what Theorem 3.1 says") {
    // The weights r² ‖g‖² are (1, 2, 4, 8) in dimension 1, so B = 8 gives (0.5, 1.5, 2.5, 3.5).
    const Trial uniform =
        four_clients().with({R"(algorithm={"type": "federated_qsgd", "step": 0.1, "budget": 8})", "stop.rounds=1",
                             "network.link.latency=10ms",
                             fmt::format("problem.centers=[[4], [{}], [8], [{}]]", std::sqrt(32.0), std::sqrt(128.0))});
    const Result equal = simulate(uniform);
    const Result adaptive = simulate(uniform.with({"algorithm.allocation=water_filling"}));
    CHECK(equal["messages"] == 8);
    CHECK(equal["seconds"] == near(0.021));
    CHECK(adaptive["messages"] == 16);
    CHECK(adaptive["seconds"] == near(0.041));
    CHECK(adaptive["allocation_gain"] == near(0.9215728753));
    CHECK(adaptive["nominal_bits"] == near(equal["nominal_bits"]));
}

TEST_CASE("pairwise equalizing keeps the budget and converges as Theorem 3.2's reference runs do") {
    Matrix start;
    Numbers optimum;
    for (int node = 0; node < 10; ++node) {
        optimum.push_back(2 + std::cos(2 * std::numbers::pi * node / 10));
        start.push_back({std::exp2(optimum.back() / 2)});
    }
    const Trial ring = ring_of_four().with(
        {"network.topology.nodes=10", R"(problem={"type": "quadratic", "dimension": 1})",
         fmt::format("problem.start={}", start), "stop.rounds=1",
         R"(algorithm={"type": "quantized_dsgd", "alpha": 0, "beta": 0.1, "budget": 20, "allocation": {"type": "gossip", "exchanges": 1}})"});
    const NamedValues analysis = theory(ring);
    CHECK(analysis.number("gossip_eigenvalue") == near(0.980901699));
    CHECK(std::get<Numbers>(*analysis.find("exchanges_to_tenth"))[1] == near(358, 0.002));
    for (const auto& [exchanges, least, most] : {std::tuple(100, 0.88, 1.0), {130, 0.24, 0.40}, {160, 0.0, 0.06}}) {
        double far = 0;
        for (int seed = 1; seed <= 400; ++seed) {
            const Result result = simulate(
                ring.with({fmt::format("seed={}", seed), fmt::format("algorithm.allocation.exchanges={}", exchanges)}));
            const Numbers bits = result.numbers("bit_allocation");
            REQUIRE(std::accumulate(bits.begin(), bits.end(), 0.0) == near(20));
            double squares = 0;
            for (std::size_t node = 0; node < 10; ++node)
                squares += (bits[node] - optimum[node]) * (bits[node] - optimum[node]);
            far += squares / 5 >= 0.01 ? 1.0 / 400 : 0;
            REQUIRE(result["off_by_tenth"] == (squares / 5 >= 0.01 ? 1 : 0));
        }
        CHECK(far >= least);
        CHECK(far <= most);
    }
}

TEST_CASE("gossip on Poisson clocks averages within Theorem 3.2's bounds") {
    Matrix slowest;
    for (int node = 0; node < 10; ++node) slowest.push_back({std::cos(2 * std::numbers::pi * node / 10)});
    const Trial ring = ring_of_four().with({"network.topology.nodes=10",
                                            fmt::format(R"(problem={{"type": "average", "values": {}}})", slowest),
                                            "algorithm=pairwise_gossip"});
    const auto share_still_far = [&](double exchanges) {
        double far = 0;
        for (int seed = 1; seed <= 100; ++seed)
            far += simulate(ring.with({fmt::format("seed={}", seed),
                                       fmt::format(R"(stop={{"time": "{}s"}})", exchanges / 10)}))["variance"] >= 0.005
                       ? 0.01
                       : 0;
        return far;
    };
    CHECK(share_still_far(60) > 0.1);
    CHECK(share_still_far(358) <= 0.1);
}

TEST_CASE("asynchronous averaging conserves the sum and never deadlocks") {
    for (int seed = 1; seed <= 30; ++seed) {
        const Result result = simulate(ring_of_four().with(
            {fmt::format("seed={}", seed), "network.topology.type=complete",
             R"(algorithm={"type": "ad_psgd", "step": 0})", "problem.start=[[1, 0], [2, 0], [4, 0], [9, 0]]",
             R"(network.link={"latency": {"type": "exponential", "mean": "5ms"}, "erasure": 0.3, "reorder": true})",
             "stop.rounds=60"}));
        CHECK(result.outcome.status == Status::ok);
        CHECK(result.numbers("model")[0] == near(4, 1e-12));
        CHECK(result["variance"] < 1e-6);
        CHECK(result["staleness"] > 0);
    }
}

TEST_CASE("FedBuff with a full buffer is FedAvg, and weighs stale updates less") {
    const Trial buffered =
        four_clients().with({"algorithm.type=fedbuff", "algorithm.buffer=4", "algorithm.local_steps=3"});
    CHECK(simulate(buffered).numbers("model")[0] ==
          near(simulate(four_clients().with({"algorithm.local_steps=3"})).numbers("model")[0]));
    const Result stale = simulate(buffered.with(
        {"algorithm.buffer=1", "algorithm.local_steps=1", "stop.rounds=2", "problem.centers=[[1], [1], [1], [1]]"}));
    CHECK(stale.numbers("model")[0] == near(0.1 + 0.1 / std::sqrt(2)));
    CHECK(stale["staleness"] == 0.5);
}

}  // namespace

}  // namespace hearsay
