#include <cmath>

#include <fmt/format.h>

#include "models/learning/problems/clipping.hpp"
#include "models/learning/problems/problem.hpp"
#include "models/privacy/composition/accountant.hpp"
#include "models/privacy/mechanisms/audit.hpp"
#include "sim/config/limits.hpp"
#include "tests/support.hpp"
#include "tools/audit/audit.hpp"
#include "tools/scenario/scenario.hpp"

namespace hearsay {
namespace {

/// The counterexample to Theorem 5.1: 6000 samples with gradient clamp(y, −1, 1), but one with gradient `odd`.
template <class Real>
struct Toy final : Problem<Real> {
    explicit Toy(const Settings& settings) : batch(settings["batch"].count()) {
        this->dimension = 1;
        this->shares = {1};
        this->starts = {0};
    }
    void gradient(const GradientQuery& query, const Vector<Real>& x, Vector<Real>& g,
                  ProblemScratch<Real>& /*scratch*/) const override {
        g[0] = std::clamp<Real>(x[0], -1, 1);
        if (query.turn % (6000 / batch) == 0) g[0] += (odd - g[0]) / static_cast<Real>(batch);
    }
    Evaluation evaluate(const Vector<Real>& /*x*/, const EvaluationQuery& /*query*/,
                        ProblemScratch<Real>& /*scratch*/) const override {
        return {};
    }
    [[nodiscard]] Smoothness smoothness() const override { return {1, 1}; }
    [[nodiscard]] std::pair<std::size_t, std::size_t> cycle(std::uint32_t /*node*/) const override {
        return {6000 / batch, batch};
    }
    bool plant(std::uint32_t /*node*/, Canary /*canary*/, PrivacyUnit /*unit*/) override { return (odd = -1) != 0; }

    std::size_t batch;
    Real odd = 1;
};

struct ToyRow {
    const char* variant;
    int batch;
    double first_step;
    double worst_g;
    double worst_round;
    double mean;
    double sound;
};

void check_toy(const ToyRow& row) {
    INFO(row.variant, " with batch ", row.batch, " and step ", row.first_step);
    Trial trial = ring_of_four().with(
        {"network.topology.nodes=1", "stop.rounds=100",
         fmt::format(R"(problem={{"type": "toy", "batch": {}}})", row.batch),
         fmt::format(
             R"(algorithm={{"type": "dna_dp", "variant": "{}", "nu": {{"scale": 1, "power": 1.51, "shift": 300}}, "first_step": {}, "alpha0": 0.1, "gamma": 0.15,
                                  "privacy": {{"clip": 1, "level": 6000}}}})",
             row.variant, row.first_step)});
    trial.extend = [](Registry& registry) {
        add_problem(registry, "toy", "", {{"batch", type::integer(1), ""}},
                    []<class Real>(Real, const Settings& settings, std::size_t, RunContext&) -> ProblemPtr<Real> {
                        return std::make_unique<Toy<Real>>(settings);
                    });
    };
    // On the transcript without noise, the summed ratio is the log density ratio.
    std::map<std::pair<std::size_t, std::size_t>, double> transcript;
    Numbers by_round(100);
    double worst_g = 0;
    trial.prepare = [&](World& world) {
        auto& auditable = dynamic_cast<Auditable&>(world);
        if (!transcript.empty()) auditable.probe({.canary = Canary::other_label});
        auditable.listen([&](Release& release) {
            release.noisy[0] = transcript.try_emplace({release.round, release.part}, release.clean[0]).first->second;
            const double ratio = std::abs(release.clean[0] - release.noisy[0]) / release.scale;
            by_round[release.round] += ratio;
            if (release.part == 0) worst_g = std::max(worst_g, ratio);
        });
    };
    simulate(trial);
    CHECK(simulate(trial).analysis.number("pure_epsilon") / 100 == near(row.sound, 0.003));
    CHECK(worst_g == near(row.worst_g, 0.005));
    CHECK(std::ranges::max(by_round) == near(row.worst_round, 0.005));
    CHECK(std::accumulate(by_round.begin(), by_round.end(), 0.0) / 100 == near(row.mean, 0.005));
}

TEST_CASE("the counterexample exceeds Theorem 5.1's total, and never the sound bound") {
    for (const ToyRow& row : {ToyRow{"published", 6000, 1e-9, 1, 1.96, 1.014, 2.96},
                              {"published", 6000, 0.12, 1.05, 1.96, 1.020, 4.72},
                              {"published", 6000, 0.3, 2.35, 4.99, 2.30, 63.2},
                              {"published", 6000, 0.5, 3000, 8952, 7148, 14691},
                              {"published", 100, 0.0785, 60, 119, 4.8122, 4.8122},
                              {"released", 6000, 0.5, 1, 1.99, 1.9827, 1.9827},
                              {"gradient", 6000, 0.5, 1, 1, 1, 1}}) {
        check_toy(row);
    }
}

TEST_CASE("the golden run") {
    const std::string dna =
        R"({"type": "dna_dp", "nu": {"scale": 1, "power": 1.51, "shift": 10}, "alpha0": 0.5, "gamma": 0.5, "privacy": {"clip": 1e6, "level": 10}, "variant": )";
    const std::string rival =
        R"("step": {"scale": 0.1, "ratio": 0.9}, "privacy": {"clip": 1e6, "scale": {"scale": 0.1, "ratio": 0.95}}})";
    for (const auto& [algorithm, mean] : {std::pair(dna + R"("published"})", 1.323652460081),
                                          {dna + R"("released"})", 1.328607754650},
                                          {dna + R"("gradient"})", 1.307631508697},
                                          {R"({"type": "pdop", )" + rival, 2.194002212879},
                                          {R"({"type": "dpdo", "gamma": 0.5, )" + rival, 2.092269889055}}) {
        Trial trial = ring_of_four().with(
            {R"(network={"topology": {"type": "path", "nodes": 3}, "weights": "laplacian"})", "stop.rounds=5",
             "algorithm=" + algorithm,
             R"(problem={"type": "quadratic", "centers": [[1], [2], [6]], "curvatures": [1, 2, 3]})"});
        trial.prepare = [](World& world) {
            dynamic_cast<Auditable&>(world).listen([](Release& release) {
                release.noisy[0] = release.clean[0] + release.scale * Numbers{1, -1, 0.5}[release.node];
            });
        };
        CHECK(simulate(trial).numbers("model")[0] == near(mean, 1e-11));
    }
}

TEST_CASE("the accountants' reference values") {
    CHECK(gaussian_epsilon(0.5, 1e-5) == near(1.993091, 1e-6));
    CHECK(gaussian_epsilon(1, 1e-5) == near(4.377178, 1e-6));
    CHECK(gaussian_epsilon(2, 1e-5) == near(9.997256, 1e-6));
    CHECK(concentrated_epsilon(1, 1e-5) == near(4.7284, 1e-4));
    CHECK(gaussian_epsilon(1e-9, 0.1) == 0);
    CHECK(concentrated_epsilon(1e-9, 0.1) == 0);
}

Trial private_run(const Lines& sets) {
    Trial trial =
        ring_of_four()
            .with(
                {R"(problem={"type": "softmax", "batch": 5, "unit_norm": true, "data": {"type": "idx", "images": "memory:images", "labels": "memory:labels"}})",
                 R"(algorithm={"type": "pdop", "step": 1, "privacy": {"mechanism": "gaussian", "clip": 1, "scale": 2}})",
                 "stop.rounds=12"})
            .with(sets);
    trial.files = small_images();
    return trial;
}

TEST_CASE("the accountant charges the batches that really ran, and lost messages too") {
    // 15 rows a node are 3 blocks, so a sample is used in 4 of 12 rounds, each at a ratio of (2/5)/2.
    const Result result = simulate(private_run({}));
    CHECK(result.analysis.number("mu") == near(0.4));
    CHECK(result.measured.rows[3].number("epsilon") == near(gaussian_epsilon(0.2, 1e-5)));
    CHECK(theory(private_run({"problem.batch=full"})).number("mu") == near(std::sqrt(12) / 15));
    CHECK(theory(private_run({"problem.batch=4"})).number("mu") == near(0.5));  // three whole blocks
    CHECK(simulate(private_run({"network.link.erasure=1"}))["epsilon"] == result["epsilon"]);
}

TEST_CASE("a run that diverges is charged for all its rounds") {
    const Result steep =
        simulate(private_run({"precision=float32", "algorithm.step=1e37", "algorithm.privacy.scale=1e38"}));
    CHECK(steep.outcome.status == Status::diverged);
    CHECK(steep["epsilon"] == steep.analysis.number("epsilon"));
}

TEST_CASE("calibration meets any target") {
    for (const char* mechanism : {"gaussian", "laplace"}) {
        for (const double target : {0.01, 1.0, 50.0, 5000.0}) {
            const double spent = simulate(
                private_run({fmt::format(R"(algorithm.privacy={{"mechanism": "{}", "clip": 1, "epsilon": {}}})",
                                         mechanism, target)}))["epsilon"];
            CHECK(spent <= target);
            CHECK(spent == near(target, 1e-6));
        }
    }
}

TEST_CASE("where no proof covers a run there is no figure") {
    const std::string published =
        R"(algorithm={"type": "dpdo", "step": 1, "gamma": 0.5, "privacy": {"clip": 1, "scale": 2}})";
    CHECK(std::isfinite(simulate(private_run({published}))["epsilon"]));
    for (const Lines& sets :
         {Lines{published, "problem.type=neural_net", "problem.layers=mlp", "problem.unit_norm=false"},
          Lines{published, "algorithm.privacy.smoothness=0.01"}, Lines{"algorithm.privacy.scale=0"},
          Lines{R"(network.node.churn={"type": "random", "up": "5ms", "down": "1ms"})"}}) {
        const Result result = simulate(private_run(sets));
        CHECK(std::isnan(result["epsilon"]));
        CHECK(has(notes_of(result.analysis), "no proof covers this run"));
    }
}

TEST_CASE("too many private rounds are refused before any table is made") {
    const Trial endless =
        private_run({R"(algorithm={"type": "dpdo", "step": 1, "gamma": 0.5, "privacy": {"clip": 1, "scale": 2}})",
                     "stop.rounds=2e9"});
    if (limits::memory() < 64 * 2e9) CHECK(has(refusal(endless), "accounting for this many rounds"));
}

TEST_CASE("no node releases past the budget in stop") {
    // A sample's turn comes in rounds 1, 4, 7 and 10, and each adds 0.2² to mu².
    const double two_turns = gaussian_epsilon(0.2 * std::sqrt(2), 1e-5);
    const Trial budgeted =
        private_run({"stop.metric=epsilon", fmt::format("stop.above={}", two_turns * 1.01), "algorithm.deadline=2ms",
                     R"(network.overrides=[{"nodes": [0], "node": {"compute": "50ms"}}])"});
    const Result result = simulate(budgeted);
    CHECK(result["messages"] == 6 * 8);
    CHECK(result["epsilon"] == near(two_turns));
    CHECK(result.analysis.number("epsilon") == near(two_turns));
    const Result nothing = simulate(budgeted.with({"stop.above=0.001"}));
    CHECK(nothing["messages"] == 0);
    CHECK(nothing["epsilon"] == 0);
}

TEST_CASE("epsilon is the fastest node's, whatever stops the run") {
    const Result result = simulate(private_run({"algorithm.deadline=2ms", "stop.metric=rounds", "stop.above=0.5",
                                                R"(network.overrides=[{"nodes": [0], "node": {"compute": "50ms"}}])"}));
    CHECK(result["rounds"] == 1);
    CHECK(result["epsilon"] == near(gaussian_epsilon(0.4, 1e-5)));
}

TEST_CASE("no sample, however extreme, has a gradient longer than the clip") {
    const auto check = []<class Real>(Real, const std::string& model, const std::string& row) {
        INFO(model, " on ", row, " with ", sizeof(Real), " bytes");
        InputStore store;
        store.memory["memory:rows"] = row + "\n0.5,0.25,0\n";
        const Settings settings = settings_of(
            "problem",
            fmt::format(
                R"({{{}, "partition": "contiguous", "start": 0.5, "data": {{"type": "csv", "path": "memory:rows"}}}})",
                model));
        RunContext context{settings_of("partition", R"({"type": "iid", "seed": 1})"), Inputs(store)};
        const ProblemPtr<Real> problem = settings.make(kProblem<Real>, std::size_t{2}, context);
        ProblemScratch<Real> scratch;
        Vector<Real> gradient;
        problem->gradient({.clip = 1}, problem->start(0), gradient, scratch);
        CHECK(gradient.template cast<double>().norm() <= 1 + 1e-5);
    };
    for (const char* model :
         {R"("type": "softmax")", R"("type": "logistic", "l2": 0.1)", R"("type": "least_squares", "bias": false)",
          R"("type": "least_squares", "unit_norm": true, "bias": false)", R"("type": "neural_net", "layers": "mlp")"}) {
        for (const char* row : {"1e20,1,1", "-3e38,3e38,1", "1e-30,1e-30,1e38", "1e-22,0,1e30"}) {
            const bool is_regression = has(model, "least_squares");
            if (is_regression || std::string_view(row).ends_with(",1")) check(0.0F, model, row);
        }
        for (const char* row : {"1e200,1,1", "-1e308,1e308,1"}) check(0.0, model, row);
    }
    check(0.0F, R"("type": "least_squares", "bias": false, "l2": 100000)", "1,1.0002,50001");
    check(0.0, R"("type": "least_squares", "bias": false)", "1e-200,1e-200,1e300");
}

TEST_CASE("a gradient whose squares underflow is still clipped") {
    std::vector<float> gradient{3e-24F, 4e-24F};
    clip_gradient(std::span(gradient), 1e-30);
    CHECK(gradient[1] / 1e-30 == near(0.8, 1e-6));
}

TEST_CASE("a shape that comes from the private rows is named, unless it is declared") {
    Trial trial = private_run({R"(problem={"type": "logistic", "data": {"type": "libsvm", "path": "memory:rows"}})"});
    trial.files = {{"memory:rows", "-1 1:1\n1 2:1\n-1 1:1 4:1\n1 2:1\n"}};
    CHECK(has(notes_of(theory(trial)), "give the same first index and number of features, classes"));
    const NamedValues declared = theory(trial.with({"problem.data.features=9", "problem.data.classes=2"}));
    CHECK(declared.number("dimension") == 10);
    CHECK_FALSE(has(notes_of(declared), "inferred"));
    CHECK(has(refusal(trial.with({"problem.data.features=3"})), "has 4 features"));
    CHECK(has(notes_of(theory(trial.with({"problem.data.standardize=true"}))), "means of the features"));

    // One row must not change how the others are read.
    Trial fixed = trial.with({"problem.data.features=9", "problem.data.classes=2"});
    fixed.files["memory:rows"] += "1 0:1\n";
    CHECK(has(refusal(fixed), "has an index 0"));
    fixed.files["memory:rows"] = "1 1:1\n1 1:1\n1 1:1\n2 1:1\n";
    CHECK(has(refusal(fixed), "list the labels"));
}

TEST_CASE("the audited distance is within the bound, for every variant") {
    Random random = Streams(1, "audits")();
    for (int round = 0; round < 6; ++round) {
        const double step = std::exp(5 * random.uniform() - 3);
        const std::string dna =
            fmt::format(R"({{"type": "dna_dp", "nu": {}, "alpha0": 0.3, "gamma": 0.4, "variant": )", step);
        const std::string dpdo = fmt::format(R"({{"type": "dpdo", "step": {}, "gamma": 0.4, "variant": )", step);
        for (const std::string& algorithm :
             {dna + R"("published"})", dna + R"("released"})", dna + R"("gradient"})", dpdo + R"("published"})",
              dpdo + R"("released"})", fmt::format(R"({{"type": "pdop", "step": {}}})", step)}) {
            const Trial trial =
                private_run({"algorithm=" + algorithm,
                             fmt::format(R"(algorithm.privacy={{"clip": {}, "epsilon": 20}})", 0.05 + random.uniform()),
                             "network.link.erasure=0.2", fmt::format("problem.batch={}", 1 + random.below(15)),
                             fmt::format("problem.l2={}", round % 2), fmt::format("seed={}", round)});
            INFO(algorithm);
            Lab lab;
            lab.store.memory = trial.files;
            const Audit result = audit(Scenario(parse_json(trial.text, ""), {}, {trial.sets}, lab.registry).resolve({}),
                                       "", lab, {random.below(4), 0}, [](double) {});
            CHECK(result.passed());
            CHECK(result.pairs[0].rows[0].distance > 0.2 * result.pairs[0].rows[0].bound);
        }
    }
}

}  // namespace

}  // namespace hearsay
