#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/learning/api/peer.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

/// Node i is pulled toward (i, i, …) from 0, with the share i + 1.
Trial ring_of(int nodes, int dimension) {
    Matrix centers;
    Numbers shares;
    for (int node = 0; node < nodes; ++node) {
        centers.emplace_back(dimension, node);
        shares.push_back(node + 1);
    }
    return {fmt::format(R"({{"precision": "float64", "algorithm": {{"type": "all_reduce_sgd", "step": 0.25}},
        "network": {{"topology": {{"type": "complete", "nodes": {}}}, "node": {{"compute": "0s"}}}},
        "problem": {{"type": "quadratic", "centers": {}, "shares": {}}},
        "stop": {{"rounds": 3}}, "record": {{"states": true}}}})",
                        nodes, centers, shares)};
}

void check_descent(const Result& result, int nodes, double tolerance = 1e-12) {
    const double optimum = 2.0 * (nodes - 1) / 3;  // Σ i (i + 1) / Σ (i + 1)
    for (const Numbers& state : result.states()) {
        for (const double value : state)
            CHECK(value == near(optimum * (1 - std::pow(0.75, result["rounds"])), tolerance));
    }
}

TEST_CASE("all-reduce is exact descent, and sends 2 (n - 1) vectors, whatever the sizes") {
    for (int nodes = 1; nodes <= 6; ++nodes) {
        for (const int dimension : {1, 4, 13}) {
            INFO(nodes, " nodes, dimension ", dimension);
            const Result result = simulate(ring_of(nodes, dimension));
            check_descent(result, nodes);
            CHECK(result["variance"] == 0);
            CHECK(result["bits"] == 3 * 2 * (nodes - 1) * dimension * 64);
        }
    }
}

TEST_CASE("a ring is a pipeline: a slow link delays each round twice, and not each step") {
    const Result result = simulate(
        ring_of(8, 8).with({"stop.rounds=1", R"(network.overrides=[{"links": [[0, 1]], "link": {"latency": "1s"}}])"}));
    CHECK(result["seconds"] == 2);
}

TEST_CASE("lost chunks are resent, and relays pass the sums on without changing the step") {
    const Result lossy = simulate(ring_of(5, 7).with({"network.link.erasure=0.3"}));
    CHECK(lossy["erased"] > 0);
    check_descent(lossy, 5);
    check_descent(simulate(ring_of(4, 7).with({"network.topology.nodes=6", "network.relays=[1, 4]"})), 4);
}

TEST_CASE("compressed vectors go round the ring whole, and their errors are fed back") {
    const Trial sparse = ring_of(4, 8).with({R"(algorithm.compressor={"type": "top_k", "k": 2})"});
    CHECK(simulate(sparse)["bits"] == 3 * 4 * 3 * 2 * (3 + 64));
    check_descent(simulate(sparse.with({"algorithm.compressor.k=8"})), 4);
    const Result settled = simulate(sparse.with({"stop.rounds=3000", "algorithm.step=0.01"}));
    CHECK(settled["variance"] < 1e-25);
    CHECK(settled["error"] < 0.01);
}

TEST_CASE("all-reduce refuses what would break its ring or its replicas") {
    CHECK(has(refusal(ring_of(4, 2).with({"network.topology.type=star"})), "has no link to node"));
    CHECK(has(refusal(ring_of(4, 2).with({"network.activation=random_edge"})), "network.activation"));
    CHECK(has(refusal(ring_of(2, 1).with({"problem.start=[[0], [1]]"})), "the same initial model"));
}

/// Gossips in its first exchange, and takes the mean and then the mean square in two all-reduces.
template <class Real>
struct Standardize final : Peer<Real> {
    using Peer<Real>::x;

    Standardize(const Settings& /*settings*/, Setup& setup) {
        setup.scheduling.needs_gradient = false;
        declare_all_reduce(setup, true);
    }
    void send(Round<Real>& round) override {
        round.set_exchanges(3);
        if (round.exchange == 0) round.send(x);
        if (round.exchange == 1) round.all_reduce(x / 4);
        if (round.exchange == 2) round.all_reduce(x.cwiseAbs2() / 4);
    }
    void update(Round<Real>& round) override {
        if (round.exchange == 0) CHECK(round.inbox().size() == 2);
        if (round.exchange == 1) x -= round.reduced();
        if (round.exchange == 2) x /= std::sqrt(round.reduced()[0]);
    }
    void visit(StateVisit& /*state*/) override {}
};

TEST_CASE("an author's all-reduce is one exchange, beside others") {
    Trial trial = ring_of_four().with({"algorithm=standardize", "stop.rounds=2", "record.states=true",
                                       R"(problem={"type": "average", "values": [[1], [1], [7], [7]]})"});
    trial.extend = [](Registry& registry) { add_peer_algorithm<Standardize>(registry, "standardize", "A test", {}); };
    CHECK(simulate(trial).states() == Matrix{{-1}, {-1}, {1}, {1}});
}

}  // namespace
}  // namespace hearsay
