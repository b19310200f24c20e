#include <fmt/format.h>
#include <Eigen/Dense>

#include "tests/support.hpp"

namespace hearsay {
namespace {

using Models = Eigen::Matrix<double, 4, 3>;

Trial sparse_ring(const char* method) {
    return {fmt::format(R"({{"precision": "float64", "network": {{"topology": {{"type": "ring", "nodes": 4}}}},
        "problem": {{"type": "quadratic", "centers": [[2, 1, -1], [4, -1, -3], [1, 0.8, -2], [5, 0, -2]],
                     "regularizer": {{"type": "l1", "scale": 0.5}}}},
        "algorithm": {{"type": "{}", "step": 0.2}}, "stop": {{"rounds": 6}}, "record": {{"states": true}}}})",
                        method)};
}

TEST_CASE("with l1, extra and exact_diffusion follow the recursions of PG-EXTRA and NIDS") {
    const Models centers{{2, 1, -1}, {4, -1, -3}, {1, 0.8, -2}, {5, 0, -2}};
    const Eigen::Matrix4d w = Eigen::Matrix4d{{1, 1, 0, 1}, {1, 1, 1, 0}, {0, 1, 1, 1}, {1, 0, 1, 1}} / 3;
    const Eigen::Matrix4d half = (Eigen::Matrix4d::Identity() + w) / 2;
    const auto prox = [](const Models& z) -> Models {
        return z.cwiseSign().cwiseProduct((z.cwiseAbs().array() - 0.1).max(0).matrix());
    };
    for (const bool is_extra : {true, false}) {
        Models before = Models::Zero();
        Models z = is_extra ? Models(0.2 * centers) : Models(half * 0.2 * centers);
        Models x = prox(z);
        for (int round = 2; round <= 6; ++round) {
            const Models change = 0.2 * (x - before);
            z += is_extra ? Models(w * x - half * before - change) : Models(half * (2 * x - before - change) - x);
            before = std::exchange(x, prox(z));
        }
        const Matrix states = simulate(sparse_ring(is_extra ? "extra" : "exact_diffusion")).states();
        for (int at = 0; at < x.size(); ++at) CHECK(states[at % 4][at / 4] == near(x(at % 4, at / 4), 1e-12));
    }
}

TEST_CASE("the proximal methods stay at the sparse optimum in float32, also among relays") {
    for (const char* method : {"extra", "exact_diffusion"}) {
        const Result result = simulate(sparse_ring(method).with(
            {"precision=float32", "stop.rounds=100000", "network.topology.nodes=5", "network.relays=[2]"}));
        CHECK(result.numbers("model")[0] == near(2.5, 1e-5));
        CHECK(result.numbers("model")[1] == 0);
        CHECK(result["error"] < 1e-9);
        CHECK(result["gradient_norm"] < 1e-4);
        CHECK_FALSE(has(notes_of(result.analysis), "subgradient"));
    }
}

TEST_CASE("other methods take a subgradient, and say so") {
    const Result result = simulate(sparse_ring("all_reduce_sgd").with({"stop.rounds=2"}));
    CHECK(result.numbers("model")[0] == near(0.6 - 0.2 * (0.6 - 3 + 0.5)));
    CHECK(has(notes_of(result.analysis), "takes a subgradient"));
}

TEST_CASE("the optimum with l1 is where the proximal method ends, for each kind of problem") {
    Trial trial = sparse_ring("exact_diffusion")
                      .with({"stop.rounds=6000", R"(record.metrics=["gap", "error", "gradient_norm"])"});
    trial.files = small_images();
    for (
        const char* problem :
        {R"(problem={"type": "least_squares", "data": {"type": "synthetic_regression", "samples": 60, "features": 12}})",
         R"(problem={"type": "softmax", "l2": 0.01, "data": {"type": "idx", "images": "memory:images", "labels": "memory:labels"}})"}) {
        const Result result = simulate(
            trial.with({problem, R"(problem.regularizer={"type": "l1", "scale": 0.02})", "algorithm.step=0.1"}));
        CHECK(std::abs(result["gap"]) < 1e-7);
        CHECK(result["error"] < 1e-5);
        CHECK(result["gradient_norm"] < 1e-4);
        CHECK(std::ranges::count(result.numbers("model"), 0) > 0);
    }
}

TEST_CASE("a penalty moves the median of absolute distances toward 0") {
    // (|x − 1| + |x − 2| + |x − 3| + |x − 4|)/4 + 0.75 |x| is least at 1, where it is 2.25. At 0 it is 2.5.
    const Result result = simulate(sparse_ring("dsgd").with(
        {R"(problem={"type": "l1", "centers": [[1], [2], [3], [4]], "regularizer": {"type": "l1", "scale": 0.75}})"}));
    CHECK(result.measured.rows[0].number("gap") == near(0.25));
    CHECK(result.measured.rows[0].number("error") == near(1));
}

}  // namespace
}  // namespace hearsay
