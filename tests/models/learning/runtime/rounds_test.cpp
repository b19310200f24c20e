#include <cmath>

#include <fmt/format.h>

#include "tests/support.hpp"

namespace hearsay {
namespace {

Trial on_images(const Trial& base) {
    Trial trial = base.with(
        {"precision=float32", "stop.rounds=6", "network.link.erasure=0.2",
         R"(network.node.compute={"type": "exponential", "mean": "1ms"})",
         R"(problem={"type": "neural_net", "layers": "mlp", "batch": 12, "data": {"type": "idx", "images": "memory:images", "labels": "memory:labels"}})",
         R"(algorithm.compressor={"type": "qsgd", "levels": 64})"});
    trial.files = small_images();
    return trial;
}

TEST_CASE("1e16, 1 and −1e16 give one sum in all six orders of arrival") {
    std::array latencies{1, 2, 3};
    std::set<double> sums;
    do {
        const auto link = [&](int leaf) {
            return fmt::format(R"({{"links": [[0, {}]], "link": {{"latency": "{}ms"}}}})", leaf, latencies[leaf - 1]);
        };
        sums.insert(
            simulate(ring_of_four().with({"network.topology.type=star",
                                          R"(problem={"type": "average", "values": [[0], [1e16], [1], [-1e16]]})",
                                          "algorithm=consensus", "stop.rounds=1",
                                          fmt::format("network.overrides=[{}, {}, {}]", link(1), link(2), link(3))}))
                .states()[0][0]);
    } while (std::next_permutation(latencies.begin(), latencies.end()));
    CHECK(sums.size() == 1);
}

TEST_CASE("threads and measuring change nothing") {
    for (Trial trial : {on_images(ring_of_four()), on_images(four_clients())}) {
        const Result plain = simulate(trial);
        CHECK(simulate(trial.with({"record.every=100"})).fingerprint == plain.fingerprint);
        CHECK(simulate(trial.with({"record.every=300us", R"(record.metrics=["worst_node_accuracy"])"})).fingerprint ==
              plain.fingerprint);
        trial.threads = 4;
        const Result threaded = simulate(trial);
        CHECK(threaded.fingerprint == plain.fingerprint);
        CHECK(threaded.measured.rows[3].number("loss") == plain.measured.rows[3].number("loss"));
    }
}

TEST_CASE("metrics have the same bits on any number of threads") {
    Random random = Streams(1, "rows")();
    std::string rows;
    for (int row = 0; row < 3000; ++row)
        rows += fmt::format("{} 1:{} 2:{}\n", row % 3, random.normal() + row % 3, random.normal());
    const char* problem = R"(problem={"type": "neural_net", "layers": [{"type": "dense", "units": 200}, "relu"],
        "batch": 2, "validation": 0.3, "data": {"type": "libsvm", "path": "memory:rows"}})";
    for (const char* last : {"accuracy", "test_loss"}) {
        Trial trial = ring_of_four().with({problem, "precision=float32", "network.topology.nodes=7", "stop.rounds=3",
                                           fmt::format(R"(record.metrics=["loss", "gradient_norm", "{}"])", last)});
        trial.files = {{"memory:rows", rows}};
        const Result alone = simulate(trial);
        trial.threads = 3;
        const Result threaded = simulate(trial);
        for (const char* metric : {"loss", "gradient_norm", last}) CHECK(threaded[metric] == alone[metric]);
    }
}

TEST_CASE("a node alone, or with every message lost, runs plain gradient descent") {
    const double expected = 6 * (1 - std::pow(0.9, 20));
    CHECK(simulate(ring_of_four().with({"network.topology.nodes=1", "problem.centers=[[6]]"})).states()[0][0] ==
          near(expected));
    const Trial cut_off = ring_of_four().with({"network.link.erasure=1"});
    for (const char* algorithm : {"dsgd", "ad_psgd"})
        CHECK(simulate(cut_off.with({fmt::format("algorithm.type={}", algorithm)})).states()[3][0] == near(expected));
    for (const char* algorithm : {"gradient_tracking", "extra"}) {
        const Trial trial = cut_off.with({fmt::format("algorithm.type={}", algorithm)});
        CHECK(simulate(trial.with({"algorithm.on_missing=keep_own"})).states()[3][0] == near(expected));
        CHECK(simulate(trial).outcome.status == Status::stalled);
    }
}

TEST_CASE("if all uploads are lost the server keeps its model") {
    for (const char* algorithm :
         {R"({"type": "fedavg", "step": 0.1})", R"({"type": "scaffold", "step": 0.1})",
          R"({"type": "ef21", "step": 0.1})",
          R"({"type": "federated_qsgd", "step": 0.1, "budget": 8, "allocation": "water_filling"})"}) {
        const Result result = simulate(
            four_clients().with({"network.link.erasure=1", "problem.start=5", fmt::format("algorithm={}", algorithm)}));
        CHECK(result.numbers("model") == Numbers{5, 5});
    }
}

TEST_CASE("the clock runs on while a server is cut off") {
    const Result result = simulate(
        four_clients().with({R"(network.faults=[{"type": "outage", "nodes": [4], "start": "5ms", "end": "10ms"}])"}));
    CHECK(result["seconds"] == near(0.02));
    CHECK(result.numbers("model")[0] == near(3 * (1 - std::pow(0.9, 14))));  // it hears nothing in rounds 5 to 10
}

TEST_CASE("a stop that cannot come is refused, and one that did not come is named") {
    CHECK(has(refusal(ring_of_four().with({"stop.metric=states", "stop.below=1"})), "a single number"));
    CHECK(has(simulate(ring_of_four().with({"stop.metric=error", "stop.below=1e-9"})).measured.notes.at(0),
              "ended before error"));
}

TEST_CASE("a run that blows up has failed, although its values are finite") {
    const Result result = simulate(ring_of_four().with({"algorithm.step=5"}));
    CHECK(std::isfinite(result["loss"]));
    CHECK(result.outcome.status == Status::diverged);
    CHECK(has(result.outcome.reason, "millionfold"));
}

TEST_CASE("the three rules for a missing message") {
    const Trial pair = ring_of_four().with(
        {"network.topology.nodes=2", R"(problem={"type": "average", "values": [[0], [8]]})", "algorithm=consensus",
         "stop.rounds=2", "network.link.latency=5ms",
         R"(network.weights={"type": "matrix", "rows": [[0.75, 0.25], [0.25, 0.75]]})",
         R"(network.faults=[{"type": "drop", "links": [[1, 0]], "one_way": true, "rounds": [2]}])"});
    CHECK(simulate(pair.with({"algorithm.on_missing=keep_own"})).states()[0][0] == 2);
    CHECK(simulate(pair.with({"algorithm.on_missing=last_received"})).states()[0][0] == 3.5);
    const Result resent = simulate(pair.with({"algorithm.on_missing=retransmit"}));
    CHECK(resent.states()[0][0] == 3);
    CHECK(resent["messages"] == 5);
    CHECK(resent["seconds"] == near(0.022));
}

TEST_CASE("a deadline makes late messages missing") {
    const Trial slow = ring_of_four().with({"network.link.latency=50ms", "algorithm.deadline=10ms"});
    const Result result = simulate(slow);
    CHECK(result["seconds"] == near(0.2));
    CHECK(result.states() == simulate(ring_of_four().with({"network.link.erasure=1"})).states());
}

TEST_CASE("a node that is away learns nothing, and returns as it left or afresh") {
    Trial away = ring_of_four().with(
        {"network.link.erasure=1", R"(network.node.churn={"type": "file", "path": "memory:churn"})"});
    away.files = {{"memory:churn", "3, 0.0045, 1\n"}};
    CHECK(simulate(away).states()[3][0] == near(6 * (1 - std::pow(0.9, 4))));
    away.files = {{"memory:churn", "3, 0.0045, 0.0155\n"}};
    // It updates at 1 to 4 ms, and, the round from 15 ms having begun without it, at 17 to 20 ms.
    CHECK(simulate(away).states()[3][0] == near(6 * (1 - std::pow(0.9, 8))));
    CHECK(simulate(away.with({"network.node.churn.returns=reset"})).states()[3][0] == near(6 * (1 - std::pow(0.9, 4))));
    away.files = {{"memory:churn", "Returns,why,node,leaves\n0.0155,flat battery,3,0.0045\n"}};
    CHECK(simulate(away).states()[3][0] == near(6 * (1 - std::pow(0.9, 8))));
}

TEST_CASE("while every node is away, rounds pass at the usual pace, also if compute times are random") {
    Trial trial =
        ring_of_four().with({R"(network.node.compute={"type": "exponential", "mean": "1ms"})",
                             R"(network.node.churn={"type": "file", "path": "memory:churn"})", "stop.rounds=1000"});
    trial.files = {{"memory:churn", "0 0.01 0.11\n1 0.01 0.11\n2 0.01 0.11\n3 0.01 0.11\n"}};
    // About 100 rounds pass in their absence, and each of the others takes at least a mean compute time.
    const Result result = simulate(trial);
    CHECK(result["messages"] == near(8 * 900, 0.04));
    CHECK(result["seconds"] > 1);
}

TEST_CASE("a run that cannot go on says who waits for whom") {
    const Outcome resending =
        simulate(ring_of_four().with({"network.link.erasure=1", "algorithm.on_missing=retransmit"})).outcome;
    CHECK(resending.status == Status::stalled);
    CHECK(has(resending.reason, "node 0 waits for nodes 1, 3 in round 1"));
    const Outcome buffering =
        simulate(four_clients().with({R"(algorithm={"type": "fedbuff", "step": 0.1, "buffer": 10})"})).outcome;
    CHECK(buffering.status == Status::stalled);
    CHECK(has(buffering.reason, "6 more updates to fill its buffer of 10"));
}

TEST_CASE("a value that is not finite ends the run by node and round") {
    // Alone, x − 6 is multiplied by 1 − 1e100 in each round.
    const Outcome outcome =
        simulate(ring_of_four().with({"network.topology.nodes=1", "problem.centers=[[6]]", "algorithm.step=1e100"}))
            .outcome;
    CHECK(outcome.status == Status::diverged);
    CHECK(has(outcome.reason, "node 0 has a value that is not finite in round 4"));
}

TEST_CASE("each way of stopping") {
    const Trial alone = ring_of_four().with({"network.topology.nodes=1", "problem.centers=[[1]]"});
    CHECK(simulate(alone.with({R"(stop={"time": "7.5ms"})"}))["rounds"] == 7);
    CHECK(simulate(alone.with({R"(stop={"events": 9})"})).events.size() == 9);
    // 0.81^t first falls below 0.01 at t = 22.
    CHECK(simulate(alone.with({R"(stop={"metric": "error", "below": 0.01, "every": 1})"}))["rounds"] == 22);
}

TEST_CASE("after stop.metric all final figures are of one moment") {
    const Trial drifting = ring_of_four().with({"algorithm.deadline=2ms", "stop.rounds=1000",
                                                R"(network.overrides=[{"nodes": [0], "node": {"compute": "10ms"}}])"});
    const Result result = simulate(drifting.with({"stop.metric=error", "stop.below=3", "stop.every=1"}));
    const Result cut = simulate(drifting.with({fmt::format("stop.events={}", result.events.size())}));
    CHECK(result["error"] < 3);
    CHECK(result["delivered"] == result.of_kind(events::kDelivery).size());
    for (const char* metric : {"rounds", "seconds", "messages", "in_flight", "error"})
        CHECK(result[metric] == cut[metric]);
}

TEST_CASE("a model that is not finite at the stop has diverged") {
    const Trial wild =
        ring_of_four().with({"network.topology.nodes=1", "problem.centers=[[6]]", "algorithm.step=1e100"});
    CHECK(simulate(wild.with({"stop.time=4.5ms"})).outcome.status == Status::diverged);
}

TEST_CASE("a run says when most of its messages were lost or late") {
    const auto cautions = [](const Lines& sets) { return simulate(ring_of_four().with(sets)).measured.cautions; };
    CHECK(cautions({"network.link.erasure=0.2"}).empty());
    CHECK(cautions({"network.link.erasure=0.8"}) == Lines{"had most messages lost"});
    CHECK(cautions({"network.link.latency=1s", "algorithm.deadline=2ms", "stop.time=9ms"}) ==
          Lines{"had all messages late"});
}

TEST_CASE("a curve uses one estimator to its end, and accuracy uses every row") {
    const Trial trial = on_images(ring_of_four()).with({"record.every=1"});
    const Result exact = simulate(trial);
    const Result sampled = simulate(trial.with({"record.samples=8"}));
    const Result longer = simulate(trial.with({"record.samples=8", "stop.rounds=9"}));
    CHECK(sampled["loss"] == near(longer.measured.rows[6].number("loss"), 1e-6));
    CHECK(sampled["loss"] != exact["loss"]);
    CHECK(sampled.measured.cautions == Lines{"measured the loss on a sample of 8"});
    for (std::size_t row = 0; row <= 6; ++row)
        CHECK(sampled.measured.rows[row].number("accuracy") == exact.measured.rows[row].number("accuracy"));
}

TEST_CASE("a row for a round uses each node's state after that many updates, however far nodes drift") {
    const Result drifting =
        simulate(ring_of_four().with({R"(network.node.compute={"type": "lognormal", "median": "1ms", "sigma": 2})"}));
    const Result short_run = simulate(ring_of_four().with({"stop.rounds=7"}));
    for (const char* metric : {"loss", "variance", "bits"})
        CHECK(drifting.measured.rows[7].number(metric) == near(short_run[metric]));
}

}  // namespace

}  // namespace hearsay
