#pragma once

#include "tests/random_scenarios/default_invariants.hpp"

// What optimizers, all-reduce, simulated sizes, tensors and proximal steps promise. Each returns whether it applied.
namespace hearsay {
namespace invariants {

/// Four nodes with unequal shares, whose optimum is (3, 0.1).
inline Relative on_a_plain_ring(const Finished& drawn, const Json& algorithm, int rounds) {
    Relative relative(drawn);
    relative.lasting(rounds).set("/algorithm", algorithm).set("/record", {{"states", true}});
    relative.set("/network", {{"topology", {{"type", "ring"}, {"nodes", 4}}}});
    return relative.set(
        "/problem",
        {{"type", "quadratic"}, {"centers", Matrix{{1, 1}, {2, 0}, {3, 0}, {4, 0}}}, {"shares", {1, 2, 3, 4}}});
}

/// Replicas that each keep their own state stay equal to one node that has the mean gradient, for many rounds.
inline bool all_reduce_equals_one_node(const Finished& drawn) {
    const Json optimizer = Relative(drawn).at("/algorithm/optimizer");
    if (optimizer.is_null()) return false;
    const Json step{{"type", "cosine"}, {"peak", 0.01}, {"warmup", 10}};
    Relative relative =
        on_a_plain_ring(drawn, {{"type", "all_reduce_sgd"}, {"step", step}, {"optimizer", optimizer}}, 1500);
    const auto together = relative.run();
    relative.set("/network/topology/nodes", 1).set("/problem", {{"type", "quadratic"}, {"centers", Matrix{{3, 0.1}}}});
    CHECK(together["variance"] == 0);
    CHECK(std::abs(together["error"] - relative.run()["error"]) < 1e-2 * (together["error"] + 1e-3));
    return true;
}

inline bool replicas_stay_equal(const Finished& drawn) {
    Relative relative(drawn);
    if (relative.at("/algorithm/type") != "all_reduce_sgd") return false;
    const auto ended = relative.calm().lasting(30).set("/network/link/erasure", 0.2).run();
    if (ended.ending.status != "ok") return false;
    CHECK(ended["variance"] < 1e-10);
    return true;
}

/// A simulated size moves times, and so changes no value where the nodes wait for their messages.
inline bool a_simulated_size_changes_only_the_traffic(const Finished& drawn) {
    Relative relative(drawn);
    const bool reads_clock = is_asynchronous(relative) || !relative.at("/algorithm/selection").is_null();
    if (relative.at("/problem/simulated_dimension").is_null() || reads_clock ||
        relative.at("/algorithm/type") == "decor")
        return false;
    const auto real = relative.calm().lasting(6).erase({"/problem/simulated_dimension"}).run();
    const auto large = relative.set("/problem/simulated_dimension", 7 * real.analysis.number("dimension")).run();
    if (real.ending.status != "ok") return false;
    CHECK(large["loss"] == real["loss"]);
    CHECK(large["bits"] >= real["bits"]);
    CHECK(large["bits"] <= 7 * real["bits"]);
    return true;
}

/// With error feedback, a compressor of tensors that drops nothing is no compressor.
inline bool a_full_rank_loses_nothing(const Finished& drawn) {
    const Relative drawn_keys(drawn);
    if (!drawn_keys.is_among("/algorithm/compressor/type", {"power_sgd", "layerwise"})) return false;
    Relative relative = on_a_plain_ring(drawn, {{"type", "all_reduce_sgd"}, {"step", 0.01}}, 200);
    relative.set("/problem", {{"type", "softmax"},
                              {"data", {{"type", "idx"}, {"images", "memory:images"}, {"labels", "memory:labels"}}}});
    const double exact = relative.run()["loss"];
    const Json full_rank{{"type", "power_sgd"}, {"rank", 3}};
    const bool is_layerwise = drawn_keys.at("/algorithm/compressor/type") == "layerwise";
    relative.set("/algorithm/compressor",
                 is_layerwise ? Json{{"type", "layerwise"}, {"compressor", full_rank}} : full_rank);
    CHECK(relative.run()["loss"] == near(exact, 1e-3));
    return true;
}

inline bool proximal_steps_reach_exact_zeros(const Finished& drawn) {
    if (Relative(drawn).at("/problem/regularizer/type") != "l1") return false;
    const char* method = drawn.scenario["seed"].get<int>() % 2 == 0 ? "extra" : "exact_diffusion";
    Relative relative = on_a_plain_ring(drawn, {{"type", method}, {"step", 0.2}}, 1000);
    const auto ended = relative.set("/problem/regularizer", {{"type", "l1"}, {"scale", 0.5}}).run();
    for (const Numbers& state : std::get<Matrix>(*ended.measured.last.find("states"))) {
        CHECK(state[0] == near(2.5, 1e-5));
        CHECK(state[1] == 0);
    }
    return true;
}

}  // namespace invariants

inline const std::map<std::string, bool (*)(const Finished&)> kTrainingInvariants{
    {"optimizers", invariants::all_reduce_equals_one_node},
    {"replicas", invariants::replicas_stay_equal},
    {"simulated size", invariants::a_simulated_size_changes_only_the_traffic},
    {"tensors", invariants::a_full_rank_loses_nothing},
    {"proximal steps", invariants::proximal_steps_reach_exact_zeros}};

}  // namespace hearsay
