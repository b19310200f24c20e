#include "tools/audit/audit.hpp"

#include <cmath>

#include <fmt/format.h>

#include "models/learning/runtime/learning_world.hpp"
#include "tests/private_runs.hpp"
#include "tools/scenario/scenario.hpp"
#include "tools/statistics/averages.hpp"

namespace hearsay {
namespace {

using Bug = std::function<void(LearningWorld<double>&)>;

/// The algorithm `buggy` is dsgd, with the bug planted in each of its worlds.
Audit audit_of(const Trial& trial, std::size_t trials, const Bug& bug = {}) {
    Lab lab;
    lab.store.memory = trial.files;
    const Component dsgd = *lab.registry.find("algorithm", "dsgd");
    lab.registry.add(kAlgorithm, "buggy", "", dsgd.parameters, [&](const Settings& settings, RunContext& context) {
        std::unique_ptr<World> world = (*dsgd.factory(kAlgorithm))(settings, context);
        bug(dynamic_cast<LearningWorld<double>&>(*world));
        return world;
    });
    const Json resolved = Scenario(parse_json(trial.text, ""), {}, {trial.sets}, lab.registry).resolve({});
    return audit(resolved, "", lab, {1, trials}, [](double) {});
}

/// One release, at a rate of 1 and with μ = 1.
Trial one_step(const char* algorithm) {
    return with_privacy(ring_of_four(), fmt::format(R"({{"type": "{}", "step": 0.1}})", algorithm),
                        {R"(problem={"type": "quadratic", "dimension": 30})", "stop.rounds=1"});
}

struct Unclipped final : Problem<double> {
    explicit Unclipped(ProblemPtr<double> sound) : Problem<double>(*sound), sound(std::move(sound)) {}
    void gradient(const GradientQuery& query, const Vector<double>& x, Vector<double>& g,
                  ProblemScratch<double>& scratch) const override {
        GradientQuery without_clip = query;
        without_clip.clip = 0;
        sound->gradient(without_clip, x, g, scratch);
    }
    Evaluation evaluate(const Vector<double>& x, const EvaluationQuery& query,
                        ProblemScratch<double>& scratch) const override {
        return sound->evaluate(x, query, scratch);
    }
    bool plant(std::uint32_t node, Canary canary, PrivacyUnit unit) override {
        return sound->plant(node, canary, unit);
    }

    ProblemPtr<double> sound;
};

TEST_CASE("Clopper and Pearson's bounds") {
    CHECK(clopper_pearson_lower(10, 10, 0.025) == near(std::pow(0.025, 0.1)));
    CHECK(clopper_pearson_lower(5, 20, 0.025) == near(0.086571, 1e-4));
    CHECK(clopper_pearson_lower(0, 20, 0.025) == 0);
    const double all_right = std::pow(0.05 / 20, 0.01);
    CHECK(epsilon_lower_bound({Numbers(100, -9), Numbers(100, 9)}, 0) == near(std::log(all_right / (1 - all_right))));
    CHECK(epsilon_lower_bound({Numbers(100, 9), Numbers(100, 9)}, 0) == 0);
}

TEST_CASE("the game proves a good part of a sound epsilon, and no more") {
    const Audit result = audit_of(one_step("dsgd"), 1000);
    CHECK(result.passed());
    CHECK(result.game == "extreme / opposite extreme");
    CHECK(result.upper_epsilon == near(4.377, 0.002));
    CHECK(result.lower_epsilon > 1);
    CHECK(result.noise.size() == near(1, 0.02));
}

TEST_CASE("the audit catches a missing clip") {
    const Audit result = audit_of(one_step("buggy"), 400, [](LearningWorld<double>& world) {
        world.services.problem = std::make_unique<Unclipped>(std::move(world.services.problem));
    });
    CHECK_FALSE(result.passed());
    CHECK(result.pairs[1].worst() > 1000);
}

TEST_CASE("the audit catches half the noise, and reused noise") {
    const Trial buggy = with_privacy(ring_of_four(), R"({"type": "buggy", "step": 0.1})");
    const Audit halved = audit_of(buggy, 0, [](LearningWorld<double>& world) {
        world.listen([](Release& release) {
            std::ranges::transform(release.noisy, release.clean, release.noisy.begin(),
                                   [](double noisy, double clean) { return (noisy + clean) / 2; });
        });
    });
    CHECK(halved.noise.is_too_small());
    CHECK(halved.noise.size() == near(0.5, 0.03));
    CHECK_FALSE(halved.passed());

    for (const bool is_across_nodes : {false, true}) {
        const Audit reused = audit_of(buggy, 0, [=](LearningWorld<double>& world) {
            world.listen([=](Release& release) {
                release.noisy = release.clean;
                const auto key = static_cast<std::uint32_t>(is_across_nodes ? release.round : release.node);
                Streams(1, "bug")({key}).add_normal(std::span(release.noisy), release.scale);
            });
        });
        CHECK(reused.noise.is_reused());
        CHECK_FALSE(reused.passed());
    }
}

TEST_CASE("sound runs of every mechanism pass, with every canary") {
    const std::string dsgd = R"({"type": "dsgd", "step": 0.1, "compressor": {"type": "qsgd", "levels": 4}})";
    const std::string fedavg = R"({"type": "fedavg", "step": 0.1, "local_steps": 2, "clients_per_round": 2})";
    const std::string decor = R"({"type": "decor", "step": 0.1, "pair_deviation": 5})";
    const std::string rows = R"(problem.data={"type": "libsvm", "path": "memory:rows"})";
    const std::string layers =
        R"(problem.layers=[{"type": "dense", "units": 4}, {"type": "group_norm", "groups": 2}, "relu"])";
    for (Trial trial :
         {with_privacy(ring_of_four(), dsgd, {"network.link.bandwidth=1Mbit/s", "algorithm.deadline=3ms", rows}),
          with_privacy(
              ring_of_four(), dsgd,
              {"problem.type=neural_net", layers, rows, "precision=float32", "algorithm.privacy.adjacency=add_remove"}),
          with_privacy(ring_of_four(), R"({"type": "ad_psgd", "step": 0.1})",
                       {"algorithm.privacy.mechanism=laplace", "problem.l2=0.1"}),
          with_privacy(ring_of_four(),
                       R"({"type": "dna_dp", "nu": 0.1, "alpha0": 0.5, "gamma": 0.5, "variant": "released"})",
                       {"algorithm.privacy.sampling=poisson"}),
          with_privacy(four_clients(), fedavg, {rows}),
          with_privacy(four_clients(), fedavg,
                       {"algorithm.privacy.unit=node", "algorithm.privacy.observer=models", rows}),
          with_privacy(ring_of_four(), decor,
                       {"algorithm.privacy.unit=node", "network.activation=random_matching", rows})}) {
        INFO(fmt::format("{}", trial.sets));
        for (int row = 0; row < 40; ++row)
            trial.files["memory:rows"] += fmt::format("{} {}:1 9:0.{}\n", row % 3, 1 + row % 7, row);
        const Audit result = audit_of(trial, 5);
        CHECK(result.passed());
        CHECK(result.pairs.size() >= 5);
        CHECK(std::ranges::max(result.pairs, {}, &PairAudit::worst).worst() > 0.45);
        CHECK(result.noise.size() == near(1, 0.05));
    }
}

}  // namespace
}  // namespace hearsay
