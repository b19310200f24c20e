#include <set>

#include <fmt/format.h>

#include "tests/support.hpp"

namespace hearsay {
namespace {

const Lines kUnequalBowls{"stop.rounds=2500", "problem.curvatures=[1, 2, 0.5, 1.5]"};
constexpr const char* kTopOne = R"("compressor": {"type": "top_k", "k": 1})";
constexpr const char* kUnbiased = R"("compressor": {"type": "qsgd", "levels": 4})";

/// Two features and a label in each of 24 rows, on the nodes of `base`.
Trial with_rows(const Trial& base, const char* problem) {
    Trial trial = base.with(
        {fmt::format(R"(problem={{"type": "{}", "data": {{"type": "csv", "path": "memory:rows"}}}})", problem)});
    for (int row = 0; row < 24; ++row)
        trial.files["memory:rows"] += fmt::format("{},{},{}\n", row % 5 * 0.3, row % 7 * -0.2 + 0.5, row / 3 % 2);
    return trial;
}

TEST_CASE("the methods that correct for drift and compression reach the optimum, also over lossy links") {
    const std::vector<std::pair<bool, std::string>> methods{
        {false, R"("exact_diffusion")"},
        {false, R"("aug_dgm")"},
        {false, R"("push_pull")"},
        {false, R"("k_gt", "local_steps": 3)"},
        {false, R"("led", "local_steps": 3)"},
        {false, fmt::format(R"("beer", "gamma": 0.3, {})", kTopOne)},
        {false, fmt::format(R"("motef", "gamma": 0.3, "momentum_step": 0.5, {})", kTopOne)},
        {false, fmt::format(R"("lead", "gamma": 0.5, "alpha": 0.5, {})", kUnbiased)},
        {true, R"("feddyn", "penalty": 1, "local_steps": 20, "clients_per_round": 2)"},
        {true, R"("scaffold", "local_steps": 4, "local_momentum": 0.5)"},
        {true, fmt::format(R"("diana", "alpha": 0.5, {})", kUnbiased)},
        {true, fmt::format(R"("marina", "probability": 0.2, {})", kUnbiased)},
        {true, fmt::format(R"("ef21", "momentum_step": 0.5, {})", kTopOne)}};
    for (const auto& method : methods) {
        INFO(method.second);
        const Trial trial = (method.first ? four_clients() : ring_of_four())
                                .with(kUnequalBowls)
                                .with({fmt::format(R"(algorithm={{"step": 0.05, "type": {}}})", method.second)});
        const Result result = simulate(trial);
        CHECK(result["error"] < 1e-18);
        CHECK(!has(notes_of(result.analysis), "unsound"));
        const Trial lossy = trial.with({"network.link.erasure=0.1"});
        CHECK(simulate(lossy)["error"] < 1e-18);
        CHECK(has(notes_of(theory(lossy.with({"algorithm.on_missing=keep_own"}))), "unsound under lost messages"));
    }
    CHECK(has(notes_of(theory(
                  four_clients().with({"algorithm.type=diana", "algorithm.alpha=0.5", "algorithm.compressor=sign"}))),
              "biased"));
}

TEST_CASE("with batches of one GT-SARAH converges linearly, where gradient tracking stalls") {
    const Trial tracking = with_rows(ring_of_four(), "least_squares")
                               .with({"problem.batch=1", "problem.optimum=true", "algorithm.type=gradient_tracking"});
    const Trial sarah = tracking.with({"algorithm.type=gt_sarah", "algorithm.inner_steps=6"});
    const auto error = [](const Trial& trial, int rounds) {
        return simulate(trial.with({fmt::format("stop.rounds={}", rounds)}))["gradient_norm"];
    };
    CHECK(error(tracking, 3000) > 1e-3);
    CHECK(error(sarah, 1000) < 1e-2 * error(sarah, 500));
    CHECK(error(sarah, 3000) < 1e-11);
}

TEST_CASE("a pass meets every row once, and takes a gradient's time for each batch") {
    // With tiny steps, a pass over equal batches adds up to the full gradient, which batches drawn with replacement
    // miss.
    const Trial whole =
        with_rows(four_clients(), "logistic").with({"stop.rounds=1", "algorithm.step=1e-7", "algorithm.local_steps=6"});
    const Trial drawn = whole.with({"problem.batch=2"});
    const Trial passes =
        drawn.with({"algorithm.local_steps=1", "algorithm.local_epochs=2", "network.node.gradient_time=10ms"});
    const double expected = simulate(whole).numbers("model")[0];
    CHECK(simulate(passes).numbers("model")[0] / expected == near(1, 1e-5));
    CHECK(simulate(drawn).numbers("model")[0] / expected != near(1, 1e-2));
    CHECK(simulate(passes)["seconds"] == near(0.061));
    CHECK(simulate(passes.with({"problem.batch=4"}))["seconds"] == near(0.041));
    CHECK(has(refusal(drawn.with({"algorithm.local_epochs=2"})), "algorithm.local_steps"));
}

TEST_CASE("local momentum and weight decay, and a compressor on the way down") {
    const Trial pulled =
        four_clients().with({R"(problem={"type": "quadratic", "centers": [[3], [3], [3], [3]], "start": 1})",
                             "stop.rounds=1", "algorithm.local_steps=2"});
    // v = −2 + 0.5 and y = 1.15; then v = 0.9 · −1.5 − 1.85 + 0.575.
    CHECK(simulate(pulled.with({"algorithm.local_momentum=0.9", "algorithm.weight_decay=0.5"})).numbers("model")[0] ==
          near(1.15 + 0.2625));
    CHECK(simulate(pulled.with({"algorithm.server_compressor=half"}))["bits"] == 4 * (16 + 64));
    CHECK(simulate(pulled.with({R"(algorithm={"type": "sign_sgd", "step": 0.1})", "stop.rounds=5"}))["bits"] ==
          4 * (5 + 4));
}

TEST_CASE("faulty peers are left out of f and of the models, and attack each receiver's own aggregation") {
    const Trial attacked = ring_of_four().with(
        {R"(problem={"type": "quadratic", "centers": [[0], [0], [6], [100]], "start": [[1], [2], [4], [50]]})",
         R"(algorithm={"type": "diffusion", "step": 0})", "stop.rounds=1",
         R"(network.byzantine={"nodes": [3], "attack": {"type": "ipm", "scale": 2}})"});
    // Node 0 hears 2 and −2 · 1.5; node 2 hears 2 and −2 · 3.
    const Result result = simulate(attacked);
    REQUIRE(result.states().size() == 3);
    CHECK(result.states()[0][0] == near(0));
    CHECK(result.states()[1][0] == near(7.0 / 3));
    CHECK(result.states()[2][0] == near(0));
    CHECK(result["error"] == near((4 + 1.0 / 9 + 4) / 3));
    CHECK(simulate(attacked.with({"algorithm.aggregator=median"})).states() == Matrix{{1}, {2}, {2}});
    CHECK(simulate(attacked.with({R"(network.byzantine.attack={"type": "gaussian", "variance": 0})"})).states()[0][0] ==
          near(1));
    CHECK(has(refusal(attacked.with({"network.byzantine.nodes=[0, 1, 2, 3]"})), "no honest node"));
    CHECK(has(refusal(attacked.with({"network.byzantine.nodes=[4]"})), "from 0 to 3"));
}

TEST_CASE("a node with flipped labels trains as if its rows had those labels") {
    const Trial honest = with_rows(four_clients(), "softmax").with({"problem.partition=contiguous"});
    Trial relabelled = honest;
    std::string& rows = relabelled.files["memory:rows"];
    for (std::size_t row = 0, end = rows.find('\n'); row < 6; ++row, end = rows.find('\n', end + 1))
        rows[end - 1] = rows[end - 1] == '0' ? '1' : '0';
    CHECK(simulate(honest.with({R"(network.byzantine={"nodes": [0], "attack": "label_flip"})"})).numbers("model") ==
          simulate(relabelled).numbers("model"));
}

TEST_CASE("the nonconvex regularizer adds its value and its gradient") {
    const Trial plain = with_rows(four_clients(), "logistic").with({"problem.start=2", "stop.rounds=1"});
    const Result without = simulate(plain);
    const Result with = simulate(plain.with({R"(problem.regularizer={"type": "nonconvex", "scale": 0.5})"}));
    CHECK(with.measured.rows[0].number("loss") - without.measured.rows[0].number("loss") == near(0.5 * 3 * 4 / 5));
    CHECK(without.numbers("model")[1] - with.numbers("model")[1] == near(0.1 * 0.5 * 4 / 25));
}

TEST_CASE("dropout changes a node's gradients, is unbiased, and is off in metrics") {
    const Trial net = with_rows(four_clients(), "neural_net")
                          .with({"stop.rounds=1", "algorithm.step=1e-6", "algorithm.local_steps=400",
                                 R"(problem.layers=[{"type": "dropout", "rate": 0}])"});
    const Result kept = simulate(net);
    const Result dropped = simulate(net.with({"problem.layers.0.rate=0.3"}));
    CHECK(dropped.measured.rows[0].number("loss") == kept.measured.rows[0].number("loss"));
    CHECK(dropped.numbers("model") != kept.numbers("model"));
    const double fall = kept.measured.rows[0].number("loss") - kept["loss"];
    CHECK((kept.measured.rows[0].number("loss") - dropped["loss"]) / fall == near(1, 0.15));
}

TEST_CASE("a column or LEAF's users say whose each row is") {
    Trial plain = four_clients().with(
        {R"(problem={"type": "logistic", "data": {"type": "csv", "path": "memory:plain"}, "partition": "contiguous"})",
         "algorithm.local_steps=3"});
    plain.files = {{"memory:plain", "1,2,0\n2,2,1\n0,1,0\n0,3,0\n5,1,1\n3,1,1\n1,1,0\n"},
                   {"memory:owned", "a,Site,b,y\n1,10,1,0\n0,2,1,0\n1,1,2,0\n5,3,1,1\n2,1,2,1\n3,3,1,1\n0,2,3,0\n"},
                   {"memory:test", "a,b,y\n1,1,0\n"},
                   {"memory:leaf", R"({"users": ["d", "c", "b", "a"], "num_samples": [2, 2, 2, 1], "user_data": {
                        "a": {"x": [[1, 1]], "y": [0]}, "b": {"x": [[5, 1], [3, 1]], "y": [1, 1]},
                        "c": {"x": [[0, 1], [0, 3]], "y": [0, 0]}, "d": {"x": [[1, 2], [2, 2]], "y": [0, 1]}}})"}};
    const Trial owned =
        plain.with({"problem.data.path=memory:owned", R"(problem.partition={"type": "column", "column": "site"})"});
    const Trial leaf =
        plain.with({R"(problem.data={"type": "leaf", "path": "memory:leaf"})", "problem.partition=natural"});
    const Numbers expected = simulate(plain).numbers("model");
    CHECK(simulate(owned.with({R"(problem.test_data={"type": "csv", "path": "memory:test"})"})).numbers("model") ==
          expected);
    CHECK(simulate(leaf).numbers("model") == expected);
    CHECK(has(refusal(owned.with({"network.topology.clients=3"})), "give the topology 4"));
    CHECK(has(refusal(plain.with({"problem.partition=natural"})), "names its users"));
    CHECK(has(refusal(leaf.with({"problem.data.path=memory:plain"})), "expected LEAF's JSON"));
}

TEST_CASE("a table gives each node its times and rates, however it was saved") {
    Trial trial = four_clients().with(
        {"stop.rounds=1", R"(problem={"type": "quadratic", "dimension": 1})", "network.node_table.path=memory:nodes"});
    const auto with_table = [&](const char* table) {
        trial.files["memory:nodes"] = table;
        return trial;
    };
    for (const char* table :
         {"node,compute,uplink\n2,5ms,64kbit/s\n0,4ms,\n", "Measured\r\n\r\nNode;Compute;Uplink\r\n2;0,005;64000\r\n",
          "compute\tuplink\n0.001\t1Gbit/s\n0.005\t64 kbit/s\n"})
        CHECK(simulate(with_table(table))["seconds"] == near(0.006));
    CHECK(has(refusal(with_table("node,computes\n0,1\n")), "Did you mean"));
    CHECK(has(refusal(with_table("node,compute\n0,1\n0,2\n")), "listed twice"));
    CHECK(has(refusal(with_table("node,uplink\n0,5ms\n")), "a rate such as"));
}

TEST_CASE("in epidemic learning every node sends to as many random neighbours as it is told") {
    const Result result = simulate(ring_of_four().with(
        {R"(network.topology={"type": "complete", "nodes": 9})", R"(problem={"type": "average", "dimension": 1})",
         "algorithm=consensus", R"(network.activation={"type": "random_neighbours", "count": 2})",
         "network.weights=uniform", "stop.rounds=60"}));
    std::set<std::pair<NodeId, NodeId>> links;
    for (const EventRecord& event : result.of_kind(events::kDelivery)) links.emplace(event.peer, event.node);
    CHECK(result["messages"] == 9 * 2 * 60);
    CHECK(links.size() == 9 * 8);
    CHECK(result["variance"] < 1e-20);
}

}  // namespace
}  // namespace hearsay
