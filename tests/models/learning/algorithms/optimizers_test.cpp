#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/support.hpp"

// tests/tools/python/test_optimizers.py holds the rules themselves to torch.optim.
namespace hearsay {
namespace {

constexpr const char* kAdamW = R"(algorithm.optimizer={"type": "adamw"})";

TEST_CASE("local_momentum and weight_decay are the optimizer sgd without its state") {
    for (const char* method : {"fedavg", "scaffold", "fednova"}) {
        const Trial trial = four_clients().with({fmt::format("algorithm.type={}", method), "algorithm.local_steps=3"});
        const Result keys = simulate(trial.with({"algorithm.local_momentum=0.5", "algorithm.weight_decay=0.1"}));
        const Trial named = trial.with(
            {R"(algorithm.optimizer={"type": "sgd", "momentum": 0.5, "weight_decay": 0.1, "keep_state": false})"});
        CHECK(simulate(named).fingerprint == keys.fingerprint);
        CHECK(has(refusal(named.with({"algorithm.weight_decay=0.1"})), "`optimizer` replaces this key"));
    }
}

TEST_CASE("a rule that counts plain steps refuses other optimizers") {
    for (const char* method : {"algorithm.type=scaffold", "algorithm.type=fednova"}) {
        for (const char* optimizer : {kAdamW, R"(algorithm.optimizer={"type": "sgd", "momentum": 0.5})"})
            CHECK(has(refusal(four_clients().with({method, optimizer})), "its number of plain steps"));
    }
}

TEST_CASE("churn that resets a node also resets its optimizer") {
    // The client is away for rounds 3 and 4, or so. After that, a first step of Adam is again as long as the step size.
    Trial trial{R"({"precision": "float64", "network": {"topology": {"type": "server", "clients": 1},
        "node": {"compute": "1s", "churn": {"type": "file", "path": "memory:away", "returns": "reset"}}},
        "problem": {"type": "quadratic", "centers": [[10]]}, "stop": {"rounds": 6}, "record": {"states": true, "every": 1},
        "algorithm": {"type": "fedavg", "step": 1, "optimizer": {"type": "adamw", "weight_decay": 0, "epsilon": 1e-20}}})"};
    trial.files["memory:away"] = "node,leaves,returns\n0,2.5,3.5\n";
    const auto count_whole_steps = [](const Result& result) {
        int count = 0;
        for (std::size_t row = 1; row < result.measured.rows.size(); ++row) {
            const double step = result.measured.rows[row - 1].number("gradient_norm") -
                                result.measured.rows[row].number("gradient_norm");
            count += std::abs(step - 1) < 1e-12 ? 1 : 0;
        }
        return count;
    };
    CHECK(count_whole_steps(simulate(trial)) == 2);
    CHECK(count_whole_steps(simulate(trial.with({"network.node.churn.returns=keep"}))) == 1);
}

TEST_CASE("the memory estimate counts the optimizers' state at each node that will have worked") {
    const Trial trial{R"({"network": {"topology": {"type": "server", "clients": 50000}}, "stop": {"rounds": 50000},
        "problem": {"type": "softmax", "data": {"type": "libsvm", "path": "memory:rows"}},
        "algorithm": {"type": "fedavg", "step": 0.1, "clients_per_round": 1, "optimizer": "adamw"}})"};
    Trial wide = trial;
    for (int row = 0; row < 50'000; ++row) wide.files["memory:rows"] += fmt::format("{} 5000000:1\n", row % 2);
    CHECK_THROWS_WITH(theory(wide), doctest::Contains("these nodes, with this method"));
    CHECK_NOTHROW(theory(wide.with({R"(algorithm.optimizer={"type": "adamw", "keep_state": false})"})));
    CHECK_NOTHROW(theory(wide.with({"stop.rounds=2"})));
}

TEST_CASE("the cosine schedule follows its formula, and ends with the run by default") {
    const auto steps_of = [](const std::string& schedule) {
        // On |x − 100|, each step is as long as the step size.
        const Result result = simulate(
            {fmt::format(R"({{"precision": "float64", "network": {{"topology": {{"type": "server", "clients": 1}}}},
            "problem": {{"type": "l1", "centers": [[100]]}}, "algorithm": {{"type": "fedavg", "step": {}}},
            "stop": {{"rounds": 6}}, "record": {{"every": 1}}}})",
                         schedule)});
        Numbers steps;
        for (std::size_t row = 1; row < result.measured.rows.size(); ++row)
            steps.push_back(std::round(1e4 * (result.measured.rows[row - 1].number("loss") -
                                              result.measured.rows[row].number("loss"))) /
                            1e4);
        return steps;
    };
    CHECK(steps_of(R"({"type": "cosine", "peak": 2, "warmup": 2})") == Numbers{1, 2, 1.7071, 1, 0.2929, 0});
    CHECK(steps_of(R"({"type": "cosine", "peak": 5, "rounds": 3, "floor": 1})") == Numbers{4, 2, 1, 1, 1, 1});
    const Trial timed =
        four_clients().with({R"(stop={"time": "1s"})", R"(algorithm.step={"type": "cosine", "peak": 1})"});
    CHECK(has(refusal(timed), "algorithm.step.rounds: missing"));
}

TEST_CASE("a step of 0, with which a cosine ends, is no divergence in a method that divides by the step") {
    const std::string step = R"(algorithm.step={"type": "cosine", "peak": 0.1, "rounds": 15})";
    CHECK(simulate(four_clients().with({"algorithm.type=scaffold", step})).outcome.status == Status::ok);
    for (const Lines& method : {Lines{"algorithm.type=k_gt"},
                                {"algorithm.type=led"},
                                {"algorithm.type=lead", "algorithm.gamma=0.5", "algorithm.alpha=0.5"}})
        CHECK(simulate(ring_of_four().with(method).with({step})).outcome.status == Status::ok);
}

TEST_CASE("a simulated dimension scales each vector at the small model's ratio, and no scalar") {
    const Trial trial = four_clients().with({R"(problem={"type": "quadratic", "dimension": 8})", "stop.rounds=1"});
    const Lines large{"problem.simulated_dimension=8000"};
    const Trial sparse = trial.with({R"(algorithm.compressor={"type": "top_k", "k": 1})"});
    CHECK(simulate(sparse.with(large))["bits"] == 4 * 1000 * (8 * 64 + 3 + 64));
    CHECK(simulate(trial.with(large).with({"algorithm.type=fednova"}))["bits"] == 4 * (2 * 8000 * 64 + 64));
    const Result analog =
        simulate(trial.with(large).with({R"(network.medium={"type": "over_the_air", "slot": "1us", "snr_db": 30})"}));
    CHECK(analog["channel_uses"] == 8000);
    CHECK(analog.measured.cautions == Lines{"had the simulated traffic of 8,000 parameters"});
    CHECK(has(refusal(trial.with({"problem.simulated_dimension=1e13", "stop.rounds=10000"})), "more than 1.8e19 bits"));
}

}  // namespace
}  // namespace hearsay
