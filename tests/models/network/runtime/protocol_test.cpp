#include "models/network/runtime/protocol.hpp"

#include "models/learning/api/server.hpp"
#include "models/network/metrics/callback.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

/// Node 0 calls, and counts the echoes.
struct Caller final : Protocol {
    Caller(const Settings& /*settings*/, ProtocolSetup& setup) {
        setup.logs.push_back({"echoes", LoggedNumber::Over::sum});
        setup.role_of = [](std::uint32_t node) { return node == 0 ? 0 : 1; };
    }
    void on_start(Node& view) override {
        timeout = view.set_timer(Time::from_seconds(100));
        view.send(7);
        view.broadcast();
    }
    void on_message(Node& view, std::uint32_t /*sender*/, std::uint32_t /*kind*/) override {
        view.log("echoes", sum += view.scalar());
        if (++heard == view.neighbours().size()) view.cancel(timeout);
    }
    void on_timer(Node& view, std::uint32_t /*tag*/) override { view.end_run(); }

    TimerId timeout;
    double sum = 0;
    std::size_t heard = 0;
};

struct Echo final : Protocol {
    Echo(const Settings& /*settings*/, ProtocolSetup& /*setup*/) {}
    void on_start(Node& /*view*/) override {}
    void on_message(Node& view, std::uint32_t sender, std::uint32_t /*kind*/) override {
        view.send(view.scalar() * view.node);
        view.post(sender);
    }
};

TEST_CASE("a protocol of two classes needs no problem and no stop, and ends when its work is done") {
    Trial trial{
        R"({"network": {"topology": {"type": "star", "nodes": 4}, "link": {"latency": "10ms"}}, "algorithm": "echo"})"};
    trial.extend = [](Registry& registry) { add_protocol<Caller, Echo>(registry, "echo", "", {}); };
    const Result result = simulate(trial);
    CHECK(result.outcome.status == Status::ok);
    CHECK(result["seconds"] == near(0.02));
    CHECK(result["echoes"] == 7 * (1 + 2 + 3));
    CHECK(result["bits"] == 6 * 64);
    CHECK(result["broadcast_bits"] == 4 * 64);
    CHECK(result.measured.last.find("loss") == nullptr);
    CHECK(simulate(trial.with({"network.link.erasure=1"}))["seconds"] == near(100));
    CHECK(has(
        refusal(trial.with({R"(network.node.churn={"type": "random", "up": "1s", "down": "1s", "returns": "reset"})"})),
        "on_reset"));
}

template <class Real>
struct WaitsForClientOne final : Server<Real> {
    WaitsForClientOne(const Settings& /*settings*/, Setup& setup) { setup.analysis.logs.push_back({"oldest"}); }
    bool is_enough(ServerRound<Real>& round) override {
        return std::ranges::count(round.inbox(), 1U, &Letter<Real>::sender) > 0;
    }
    void update(ServerRound<Real>& round) override {
        round.log("oldest", std::ranges::max(round.inbox(), {}, &Letter<Real>::age).age);
    }
};

template <class Real>
struct Repeats final : Client<Real> {
    Repeats(const Settings& /*settings*/, Setup& /*setup*/) {}
    void answer(ClientRound<Real>& round) override { round.send(round.received()); }
};

TEST_CASE("a server closes an exchange on its own condition, and reads the age of a late answer") {
    Trial trial{R"({"network": {"topology": {"type": "server", "clients": 3}, "node": {"compute": "10ms"},
                                "overrides": [{"nodes": [2], "node": {"compute": "25ms"}}]},
                    "problem": {"type": "quadratic", "dimension": 1},
                    "algorithm": {"type": "picky", "on_late": "next"}, "stop": {"rounds": 3}})"};
    trial.extend = [](Registry& registry) {
        add_server_algorithm<WaitsForClientOne, Repeats>(registry, "picky", "", {});
    };
    const Result result = simulate(trial);
    CHECK(result["seconds"] == near(0.03));
    CHECK(result["oldest"] == 2);
    CHECK(result.measured.rows[2].number("oldest") == 0);
}

TEST_CASE("a callback stops the run at a recorded point") {
    Trial trial = four_clients().with({"record.callback=third", "record.every=1"});
    trial.extend = [](Registry& registry) {
        registry.add(kCallback, "third", "", {}, [](const Settings&, const RunContext&) -> Callback {
            return [](const NamedValues& point) { return point.number("rounds") == 3; };
        });
    };
    const Result stopped = simulate(trial);
    CHECK(stopped["rounds"] == 3);
    CHECK(stopped["loss"] == simulate(four_clients().with({"stop.rounds=3"}))["loss"]);
}

TEST_CASE("the clock goes on while no reported loss arrives") {
    const Trial trial{R"({
        "network": {"topology": {"type": "server", "clients": 4},
                    "faults": [{"type": "outage", "between": [[0, 1, 2, 3], [4]], "one_way": true, "start": "5ms", "end": "10ms"}]},
        "problem": {"type": "quadratic", "dimension": 1}, "stop": {"rounds": 20},
        "algorithm": {"type": "fedavg", "step": 0.1, "clients_per_round": 2, "selection": {"type": "power_of_choice", "candidates": 3}}})"};
    CHECK(simulate(trial)["seconds"] == near(0.02));
}

TEST_CASE("a gradient's time follows the rows of its batch") {
    Trial trial{R"({"network": {"topology": {"type": "ring", "nodes": 3}, "node": {"sample_time": "1ms"}},
                    "problem": {"type": "least_squares", "data": {"type": "synthetic_regression", "samples": 60, "features": 2}, "batch": 9},
                    "algorithm": {"type": "dsgd", "step": 0.1}, "stop": {"rounds": 10}})"};
    CHECK(simulate(trial)["seconds"] == near(10 * (0.001 + 0.009)));
    CHECK(simulate(trial.with({"problem.batch=full"}))["seconds"] == near(10 * (0.001 + 0.020)));
}

}  // namespace
}  // namespace hearsay
