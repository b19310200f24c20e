#include <cmath>

#include <fmt/format.h>

#include "models/learning/problems/problem.hpp"
#include "models/privacy/mechanisms/audit.hpp"
#include "tests/private_runs.hpp"

namespace hearsay {
namespace {

Trial private_dsgd(const Lines& sets = {}) {
    return with_privacy(ring_of_four(), R"({"type": "dsgd", "step": 0.1})", sets);
}

/// Runs it, and lists each node's releases.
std::pair<Result, std::map<std::uint32_t, std::vector<Release>>> releases_of(Trial trial) {
    std::map<std::uint32_t, std::vector<Release>> releases;
    trial.prepare = [&](World& world) {
        dynamic_cast<Auditable&>(world).listen([&](Release& release) { releases[release.node].push_back(release); });
    };
    Result result = simulate(trial);
    return {std::move(result), std::move(releases)};
}

TEST_CASE("each method is charged for the gradients that it takes, and has declared as many") {
    const std::string compressed = R"("gamma": 0.3, "compressor": {"type": "top_k", "k": 9})";
    for (const auto& [algorithm, count] :
         std::map<std::string, std::size_t>{{R"("dsgd")", 20},
                                            {R"("gradient_tracking")", 20},
                                            {R"("extra")", 20},
                                            {R"("aug_dgm")", 21},
                                            {R"("ad_psgd")", 20},
                                            {R"("beer", )" + compressed, 21},
                                            {R"("choco_sgd", )" + compressed, 20},
                                            {R"("k_gt", "local_steps": 3)", 60},
                                            {R"("diffusion", "local_epochs": 2, "gossip_steps": 2)", 200},
                                            {R"("decor", "pair_deviation": 1)", 20},
                                            {R"("fedavg", "local_steps": 5)", 100},
                                            {R"("fednova", "local_steps": [1, 4, 2, 1])", 80},
                                            {R"("scaffold", "local_steps": 2)", 40}}) {
        INFO(algorithm);
        const bool has_server = has(algorithm, "fed") || has(algorithm, "scaffold");
        const auto [result, releases] = releases_of(with_privacy(
            has_server ? four_clients() : ring_of_four(), fmt::format(R"({{"type": {}, "step": 0.05}})", algorithm)));
        CHECK(releases.at(1).size() == count);
        CHECK(result["epsilon"] == price_of(count));
        CHECK(result.analysis.number("epsilon") == price_of(count));
        CHECK_FALSE(has(notes_of(result.measured.revised), "zero gradients"));
    }
}

TEST_CASE("a Poisson batch has a binomial size, is divided by its mean, and is noised even when empty") {
    // Every row's gradient is clipped to the same vector, so the clean value counts the rows.
    Trial trial = private_dsgd(
        {R"(problem={"type": "least_squares", "bias": false, "batch": 2, "data": {"type": "csv", "path": "memory:rows"}})",
         "network.topology.nodes=1", "stop.rounds=4000", "record.every=4000", "algorithm.step=1e-9",
         "algorithm.privacy.clip=3"});
    for (int row = 0; row < 20; ++row) trial.files["memory:rows"] += "1,-1000\n";
    double empty = 0;
    double rows = 0;
    double squares = 0;
    double noise = 0;
    const auto [result, releases] = releases_of(trial);
    for (const Release& release : releases.at(0)) {
        const double size = release.clean[0] * 2 / 3;
        empty += size == 0 ? 1 : 0;
        rows += size;
        squares += (size - 2) * (size - 2);
        noise += std::pow(release.noisy[0] - release.clean[0], 2);
    }
    CHECK(rows / 4000 == near(2, 0.04));
    CHECK(squares / 4000 == near(20 * 0.1 * 0.9, 0.08));
    CHECK(empty / 4000 == near(std::pow(0.9, 20), 0.15));
    CHECK(std::sqrt(noise / 4000) == near(2 * 3 / 2.0, 0.04));
}

TEST_CASE("the curve has the price of each round, and the smallest shard sets it") {
    CHECK(simulate(private_dsgd()).measured.rows[7].number("epsilon") == price_of(7));
    const Trial tracking = with_privacy(ring_of_four(), R"({"type": "aug_dgm", "step": 0.1})");
    CHECK(simulate(tracking).measured.rows[7].number("epsilon") == price_of(8));
    CHECK(simulate(private_dsgd({"network.topology.nodes=7"}))["epsilon"] == price_of(20, 3.0 / 8));
    CHECK(simulate(private_dsgd({"problem.batch=100"}))["epsilon"] == price_of(20, 1));
}

TEST_CASE("sampled clients pay for the rounds to which they were invited, and the noise is calibrated to those") {
    const Trial sampled = with_privacy(four_clients(), R"({"type": "fedavg", "step": 0.1, "clients_per_round": 1})");
    const auto [result, releases] = releases_of(sampled);
    std::size_t most = 0;
    for (const auto& [node, own] : releases) most = std::max(most, own.size());
    CHECK(most < 12);
    CHECK(result["epsilon"] == price_of(most));
    const double spent = simulate(sampled.with({R"(algorithm.privacy={"clip": 1, "epsilon": 2})"}))["epsilon"];
    CHECK(spent <= 2);
    CHECK(spent > 1.999);
}

TEST_CASE("a count that the data could move is charged at its cap") {
    const Trial timed = private_dsgd({"stop.time=7500us"});
    CHECK(simulate(timed)["epsilon"] == price_of(7));
    const Trial varying = timed.with({R"(algorithm.compressor={"type": "qsgd", "levels": 3})"});
    CHECK(simulate(varying)["epsilon"] == price_of(20));
    const Trial endless = varying.with({R"(stop={"time": "7500us"})"});
    CHECK(has(refusal(endless), "privacy.releases: missing"));
    const auto [capped, releases] = releases_of(endless.with({"algorithm.privacy.releases=5"}));
    CHECK(releases.at(0).size() == 5);
    CHECK(capped["epsilon"] == price_of(5));
    CHECK(has(notes_of(capped.measured.revised), "4 nodes reached the cap"));

    const Result diverged = simulate(private_dsgd({"algorithm.step=1e100", "problem.l2=1"}));
    CHECK(diverged.outcome.status == Status::diverged);
    CHECK(diverged["epsilon"] == price_of(20));
}

TEST_CASE("without rounds, the figure is the fastest node's") {
    const Trial trial = with_privacy(
        ring_of_four(), R"({"type": "ad_psgd", "step": 0.1})",
        {R"(stop={"time": "30ms"})", R"(network.overrides=[{"nodes": [2], "node": {"compute": "400us"}}])"});
    const auto [result, releases] = releases_of(trial);
    CHECK(releases.at(2).size() > 2 * releases.at(0).size());
    CHECK(result["epsilon"] == price_of(releases.at(2).size()));
    CHECK(result.measured.revised.number("epsilon") == result["epsilon"]);
}

TEST_CASE("a budget in stop ends the gradients") {
    const Trial local = with_privacy(four_clients(), R"({"type": "fedavg", "step": 0.1, "local_steps": 3})",
                                     {"stop.metric=epsilon", fmt::format("stop.above={}", price_of(20))});
    const Result result = simulate(local);
    CHECK(result["rounds"] == 6);
    CHECK(result["epsilon"] == price_of(18));
}

TEST_CASE("the thesis's methods take Poisson batches where no hidden state carries a batch on") {
    const std::string dna = R"({"type": "dna_dp", "nu": 0.1, "alpha0": 0.5, "gamma": 0.5, "variant": )";
    const std::string dpdo = R"({"type": "dpdo", "step": 0.1, "variant": "released", "gamma": )";
    const Lines poisson{"algorithm.privacy.sampling=poisson"};
    for (const std::string& algorithm : {dna + R"("gradient"})", dna + R"("released"})", dpdo + "1}",
                                         std::string(R"({"type": "pdop", "step": 0.1})")}) {
        const auto [result, releases] = releases_of(with_privacy(ring_of_four(), algorithm, poisson));
        CHECK(result["epsilon"] == price_of(20));
        const double parts = has(algorithm, R"("released"})") ? 3 : 1;
        CHECK(releases.at(0)[0].scale == near(std::sqrt(parts) * 0.1 * 2 / 3));
    }
    for (const std::string& algorithm : {dna + R"("published"})", dpdo + "0.5}"})
        CHECK(has(refusal(with_privacy(ring_of_four(), algorithm, poisson)), "keeps an un-noised state"));
}

TEST_CASE("what has no proof is refused") {
    for (const auto& [set, cause] : std::map<std::string, std::string>{
             {R"(stop={"rounds": 9, "metric": "loss", "below": 0.1})", "the time of stopping would depend"},
             {"algorithm.privacy.unit=node", "no proof for a whole node"},
             {"algorithm.privacy.sampling=cyclic", "use poisson"},
             {"algorithm.privacy.scale=1", "give epsilon or multiplier"},
             {"algorithm.privacy.epsilon=1", "multiplier"},
             {"algorithm.privacy.delta=0", "no guarantee at 0"},
             {R"(algorithm={"type": "consensus", "privacy": {"clip": 1, "multiplier": 1}})", "computes none"},
             {R"(algorithm={"type": "pdop", "step": 1, "privacy": {"clip": 1, "multiplier": 1}})",
              "is for Poisson batches"},
             {R"(algorithm={"type": "pdop", "step": 1, "privacy": {"clip": 1, "scale": 1, "adjacency": "add_remove"}})",
              "only replace"},
             {R"(algorithm={"type": "pdop", "step": 1, "privacy": {"clip": 1, "scale": 1, "observer": "models"}})",
              "have no noise"}}) {
        INFO(set);
        CHECK(has(refusal(private_dsgd({set})), cause));
    }
    const Trial sarah = with_privacy(ring_of_four(), R"({"type": "gt_sarah", "step": 0.1, "inner_steps": 4})");
    CHECK(has(refusal(sarah), "two gradients on one batch"));
    CHECK(simulate(sarah.with({"problem.batch=full"}))["epsilon"] == price_of(36, 1));
}

TEST_CASE("a net's clipped sum equals that of its rows, one by one") {
    for (const char* layers :
         {R"("mlp")", R"([{"type": "convolution", "filters": 4, "size": 3, "padding": 1}, "max_pool", "relu",
            {"type": "group_norm", "groups": 2}, {"type": "convolution", "filters": 3, "size": 2}, "tanh", {"type": "dropout", "rate": 0.3}])"}) {
        InputStore store;
        for (const auto& [path, contents] : small_images()) store.memory[path] = contents;
        const Settings settings =
            settings_of("problem", fmt::format(R"({{"type": "neural_net", "layers": {}, "partition": "contiguous",
            "data": {{"type": "idx", "images": "memory:images", "labels": "memory:labels"}}}})",
                                               layers));
        RunContext context{settings_of("partition", R"({"type": "iid", "seed": 1})"), Inputs(store)};
        const ProblemPtr<double> problem = settings.make(kProblem<double>, std::size_t{1}, context);
        ProblemScratch<double> scratch;
        for (const double clip : {0.01, 4.0, 1e6}) {
            Vector<double> by_row;
            Vector<double> at_once;
            problem->gradient({.clip = clip}, problem->start(0), by_row, scratch);
            problem->gradient({.clip = clip, .poisson = PoissonBatch{}}, problem->start(0), at_once, scratch);
            CHECK((by_row - at_once).norm() <= 1e-12 * by_row.norm());
        }
    }
}

}  // namespace
}  // namespace hearsay
