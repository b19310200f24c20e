#include <fmt/format.h>

#include "models/learning/api/peer.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

using Handler = std::function<void(Round<double>&, Vector<double>& x)>;

/// The trial with an algorithm that is given as two functions.
Trial scripted(const Trial& base, const Handler& on_send, const Handler& on_update) {
    struct Scripted final : Peer<double> {
        Scripted(Handler on_send, Handler on_update) : on_send(std::move(on_send)), on_update(std::move(on_update)) {}
        void send(Round<double>& round) override { on_send(round, x); }
        void update(Round<double>& round) override { on_update(round, x); }

        Handler on_send;
        Handler on_update;
    };
    Trial trial = base;
    trial.sets.insert(trial.sets.begin(), "algorithm={\"type\": \"scripted\"}");
    trial.extend = [=](Registry& registry) {
        const auto build = [=](Setup&) {
            return Roles<Peer<double>>{{Prototype<Peer<double>>::of(Scripted(on_send, on_update))}};
        };
        add_algorithm(registry, "scripted", "", peer_round_parameters(),
                      [=]<class Real>(Real, const Settings& /*settings*/, RunContext& context) {
                          return make_peer_world<double>(context, build);
                      });
    };
    return trial;
}

void do_nothing(Round<double>& /*round*/, Vector<double>& /*x*/) {}

Trial with_straggler() {
    return ring_of_four().with({R"(network.overrides=[{"nodes": [0], "node": {"compute": "10ms"}}])",
                                "algorithm.deadline=2ms", "stop.rounds=100"});
}

TEST_CASE("each neighbour gets its own message of its own length, in every exchange, whatever befalls the links") {
    const auto label = [](std::uint32_t from, std::uint32_t to, const Round<double>& round) {
        return Vector<double>::Constant(1 + to, 1000.0 * round.t + 100 * round.exchange + 10 * from + to);
    };
    for (const Lines& conditions : std::vector<Lines>{
             {},
             {"network.link.erasure=0.3"},
             {"network.link.erasure=0.3", "algorithm.on_missing=retransmit"},
             {R"(network.link.latency={"type": "exponential", "mean": "1ms"})", "algorithm.deadline=4ms"},
             {"network.activation=random_matching"}}) {
        INFO(fmt::format("{}", conditions));
        double letters = 0;
        const auto send = [&](Round<double>& round, Vector<double>&) {
            round.set_exchanges(3);
            for (const std::uint32_t j : round.neighbours()) round.to(j).send(label(round.node, j, round));
        };
        const auto update = [&](Round<double>& round, Vector<double>&) {
            for (const std::uint32_t j : round.neighbours()) CHECK(round.to(j).sent() == label(round.node, j, round));
            for (const auto& letter : round.inbox()) {
                CHECK(letter.vector() == label(letter.sender, round.node, round));
                ++letters;
            }
        };
        const Result result = simulate(scripted(ring_of_four().with(conditions), send, update));
        CHECK(letters > 0);
        CHECK(letters <= result["delivered"]);
        if (conditions.empty()) CHECK(result["bits"] == 20 * 3 * 2 * (1 + 2 + 3 + 4) * 64);
        if (!has(fmt::format("{}", conditions), "deadline")) CHECK(letters == result["delivered"]);
    }
}

TEST_CASE("a node that sends nothing is not charged, and in a round without exchanges nobody waits") {
    const Trial slow = ring_of_four().with({"network.link.latency=1s", "network.link.header_bits=100"});
    const Result silent = simulate(scripted(slow, do_nothing, do_nothing));
    CHECK(silent["messages"] == 0);
    CHECK(silent["bits"] == 0);
    CHECK(silent["seconds"] == near(20.02));
    const auto skip = [](Round<double>& round, Vector<double>&) { round.set_exchanges(0); };
    CHECK(simulate(scripted(slow, skip, do_nothing))["seconds"] == near(0.02));
}

TEST_CASE("all nodes share one stream, and each pair another") {
    std::map<std::uint32_t, std::set<double>> shared;
    std::set<double> paired;
    const auto send = [&](Round<double>& round, Vector<double>&) {
        shared[round.t].insert(round.shared_random().uniform());
        CHECK(round.shared_random(1).uniform() != round.shared_random().uniform());
        for (const std::uint32_t j : round.neighbours()) paired.insert(round.pair_random(j).uniform());
    };
    simulate(scripted(ring_of_four(), send, do_nothing));
    for (const auto& [round, draws] : shared) CHECK(draws.size() == 1);
    CHECK(shared[1] != shared[2]);
    CHECK(paired.size() == 20 * 4);
}

TEST_CASE("a batch can be used twice, all data once, and each pass takes its time") {
    const auto update = [](Round<double>& round, Vector<double>& x) {
        const Vector<double> first = round.gradient(x);
        CHECK(round.gradient_again(x) == first);
        CHECK(round.gradient(x) != first);
        const Vector<double> step = Vector<double>::Unit(x.size(), 0) * 1e-3;
        const double slope = (round.loss(x + step) - round.loss(x - step)) / 2e-3;
        CHECK(round.full_gradient(x)[0] == near(slope, 1e-6));
    };
    const Trial trial = ring_of_four().with(
        {R"(problem={"type": "least_squares", "batch": 3, "data": {"type": "synthetic_regression", "samples": 4000, "features": 3}})",
         "network.node.gradient_time=2ms", "stop.rounds=5"});
    CHECK(simulate(scripted(trial, do_nothing, update))["seconds"] == near(5 * (0.001 + 6 * 0.002)));
}

TEST_CASE("a deadline that never fires adds nothing to a curve") {
    const Result result = simulate(ring_of_four().with(
        {"network.link.latency=1ms", "algorithm.deadline=10s", "stop.rounds=50", "record.every=10ms"}));
    CHECK(result.measured.rows.size() == 11);
    CHECK(result["seconds"] == near(0.1));
}

TEST_CASE("a message that comes after the deadline is used if its receiver is still computing") {
    const Result result = simulate(with_straggler().with({"stop.rounds=1", "problem.start=[8, 8]"}));
    const Result unhurried = simulate(ring_of_four().with({"stop.rounds=1", "problem.start=[8, 8]"}));
    CHECK(result.states()[0] == unhurried.states()[0]);
    CHECK(result["late"] == 2);
}

TEST_CASE("under a deadline a straggler skips to its neighbours' round, unless told not to") {
    CHECK(simulate(with_straggler().with({"algorithm.catch_up=false"}))["seconds"] == near(100 * 0.01));
    // Its neighbours need 2 ms a round, and it ends within two of its own rounds after them.
    const double seconds = simulate(with_straggler())["seconds"];
    CHECK(seconds >= 0.2);
    CHECK(seconds <= 0.22);
    CHECK(has(refusal(ring_of_four().with({"algorithm.catch_up=true"})), "without a deadline"));
}

TEST_CASE("a node that has left resends nothing") {
    Trial trial =
        ring_of_four().with({"network.link.erasure=0.7", "network.link.latency=1ms", "algorithm.on_missing=retransmit",
                             R"(network.node.churn={"type": "file", "path": "memory:churn"})"});
    trial.files["memory:churn"] = "1 0.0015\n";
    const Result result = simulate(trial);
    CHECK(result["rounds"] == 20);
    for (const EventRecord& event : result.events) {
        if (carries_message(event.kind) && event.peer == NodeId{1}) CHECK(event.time <= Time::from_seconds(0.002));
    }
}

}  // namespace
}  // namespace hearsay
