// What absent nodes, outages and a run's end do to sampling and to the costs.

#include <fmt/format.h>

#include "tests/support.hpp"

namespace hearsay {
namespace {

Trial with_absences(const Trial& base, const std::string& rows) {
    Trial trial = base.with({R"(network.node.churn={"type": "file", "path": "memory:churn"})"});
    trial.files["memory:churn"] = "node,leaves,returns\n" + rows;
    return trial;
}

TEST_CASE("a server samples only the clients that are present") {
    for (const char* algorithm : {R"("fedavg")", R"("scaffold")", R"("fednova")", R"("feddyn", "penalty": 1)"}) {
        INFO(std::string(algorithm));
        const Trial trial = four_clients().with(
            {fmt::format(R"(algorithm={{"type": {}, "step": 0.1, "clients_per_round": 2}})", algorithm)});
        const Result result = simulate(with_absences(trial, "0,0,\n3,0,\n"));
        CHECK(result["delivered"] == 20 * 2 * 2);
        CHECK(result["messages"] == result["delivered"]);
    }
}

TEST_CASE("a server whose clients are all away waits for them, and stalls if none comes back") {
    const Result result = simulate(with_absences(four_clients(), "0,0,1\n1,0,1\n2,0,1\n3,0,1\n"));
    CHECK(result["seconds"] == near(1.02));
    CHECK(result.numbers("model")[0] == near(3 * (1 - std::pow(0.9, 20))));
    CHECK(simulate(with_absences(four_clients(), "0,0,\n1,0,\n2,0,\n3,0,\n")).outcome.status == Status::stalled);
}

TEST_CASE("a run in which no node ever worked has failed") {
    for (const char* algorithm : {"dsgd", "ad_psgd"}) {
        const Trial trial = ring_of_four().with({fmt::format("algorithm.type={}", algorithm), "stop.time=1s"});
        CHECK(simulate(with_absences(trial, "0,0,5\n1,0,5\n2,0,5\n3,0,5\n")).outcome.status == Status::stalled);
        CHECK(simulate(trial.with({"network.node.compute=5s"})).outcome.status == Status::stalled);
    }
    CHECK(simulate(four_clients().with({"network.link.erasure=1"})).outcome.status == Status::stalled);
}

TEST_CASE("bits, time and energy agree, whoever is away or cut off") {
    // At 1 Mbit/s and 1 W, a bit takes a microsecond and a microjoule.
    const Trial pair = ring_of_four().with({"network.topology.nodes=2", "network.link.bandwidth=1Mbit/s",
                                            R"(problem={"type": "quadratic", "dimension": 1000})", "stop.time=5s"});
    const std::string outage = R"(network.faults=[{"type": "outage", "nodes": [0], "start": "0.2s", "end": "0.6s"}])";
    for (const Trial& trial :
         {pair, with_absences(pair, "0,0,\n"), with_absences(pair, "0,0.2,0.6\n"), pair.with({outage})}) {
        INFO(fmt::format("{} {}", trial.sets, trial.files));
        const Result sending = simulate(trial.with({"network.node.power.send=1"}));
        CHECK(sending["joules"] == near(sending["bits"] / 1e6, 1e-6));
        CHECK(sending["bits"] / 1e6 <= 2 * sending["seconds"]);
        const Result receiving = simulate(trial.with({"network.node.power.receive=1"}));
        CHECK(receiving["joules"] >= receiving["delivered"] * 0.064 * (1 - 1e-6));
        CHECK(receiving["joules"] <= sending["joules"] * (1 + 1e-6));
    }
}

TEST_CASE("nothing is counted after a run's end") {
    // Under the deadline every node ends long before the first message arrives.
    const Result result = simulate(
        ring_of_four().with({"network.link.latency=1s", "algorithm.deadline=2ms", "network.node.power.idle=1"}));
    CHECK(result["seconds"] < 0.1);
    CHECK(result.events.back().time.seconds() <= result["seconds"]);
    CHECK(result["delivered"] == 0);
    CHECK(result["in_flight"] == result["messages"]);
    CHECK(result["joules"] <= 4 * result["seconds"] * (1 + 1e-9));
}

TEST_CASE("a stop on any cost comes within a round of its budget") {
    const Trial trial = ring_of_four().with({"network.node.power.compute=1", "stop.rounds=100"});
    for (const Trial& base :
         {trial, trial.with({"algorithm.type=ad_psgd"}),
          trial.with({R"(network.topology={"type": "server", "clients": 4})", "algorithm.type=fedavg"})}) {
        const Result whole = simulate(base);
        for (const char* cost : {"bits", "messages", "joules", "seconds"}) {
            INFO(std::string(cost), fmt::format(" {}", base.sets));
            const double of_a_round = whole[cost] / 100;
            const Result cut = simulate(
                base.with({fmt::format("stop.metric={}", cost), fmt::format("stop.above={}", 12.5 * of_a_round)}));
            CHECK(cut[cost] >= 12.5 * of_a_round);
            CHECK(cut[cost] <= 15 * of_a_round);
        }
    }
}

}  // namespace
}  // namespace hearsay
