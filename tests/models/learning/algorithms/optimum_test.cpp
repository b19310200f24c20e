// With default settings, each method finds the optimum of the f that is reported, and stays there.

#include <fmt/format.h>

#include "tests/support.hpp"

namespace hearsay {
namespace {

enum class UserRoles : std::uint8_t { peers, server };

struct Method {
    std::string name;
    UserRoles roles = UserRoles::peers;
    std::string keys{};

    [[nodiscard]] Trial on_four_nodes(const std::string& step) const {
        const Trial base = roles == UserRoles::server ? four_clients() : ring_of_four();
        const std::string algorithm =
            fmt::format(R"(algorithm={{"type": "{}", "step": {}{}{}}})", name, step, keys.empty() ? "" : ", ", keys);
        return base.with({algorithm, "problem.curvatures=[1, 2, 0.5, 1.5]"});
    }
};

const std::string kSparse = R"("compressor": {"type": "top_k", "k": 1})";
const std::string kQsgd = R"("compressor": {"type": "qsgd", "levels": 4})";

/// Those that reach the optimum with a constant step.
const std::vector<Method> kExactMethods{
    {"gradient_tracking"},
    {"extra"},
    {"exact_diffusion"},
    {"aug_dgm"},
    {"push_pull"},
    {"admm", UserRoles::peers, R"("penalty": 1, "local_steps": 3)"},
    {"k_gt", UserRoles::peers, R"("local_steps": 2)"},
    {"led", UserRoles::peers, R"("local_steps": 2)"},
    {"prox_skip", UserRoles::peers, R"("probability": 0.5)"},
    {"gt_sarah", UserRoles::peers, R"("inner_steps": 5)"},
    {"lead", UserRoles::peers, R"("gamma": 0.5, "alpha": 0.3, )" + kQsgd},
    {"beer", UserRoles::peers, R"("gamma": 0.3, )" + kSparse},
    {"motef", UserRoles::peers, R"("gamma": 0.3, "momentum_step": 0.3, )" + kQsgd},
    {"scaffold", UserRoles::server, R"("local_steps": 3, "clients_per_round": 2)"},
    {"feddyn", UserRoles::server, R"("penalty": 0.5, "local_steps": 3, "clients_per_round": 2)"},
    {"ef21", UserRoles::server, kSparse},
    {"diana", UserRoles::server, R"("alpha": 0.3, )" + kQsgd},
    {"marina", UserRoles::server, R"("probability": 0.1, )" + kQsgd}};

const Numbers kEqualShares{1, 1, 1, 1};
const Numbers kUnequalShares{1, 2, 3, 14};

/// Σ rᵢ aᵢ cᵢ / Σ rᵢ aᵢ, for the centers of `ring_of_four`.
Numbers optimum_of(const Numbers& shares, const Numbers& curvatures = {1, 2, 0.5, 1.5}) {
    const Matrix centers{{1, 0}, {2, 4}, {3, -1}, {6, 1}};
    const double total = std::inner_product(shares.begin(), shares.end(), curvatures.begin(), 0.0);
    Numbers optimum(2);
    for (std::size_t node = 0; node < centers.size(); ++node) {
        for (std::size_t k = 0; k < 2; ++k) optimum[k] += shares[node] * curvatures[node] * centers[node][k] / total;
    }
    return optimum;
}

/// Of the node that is farthest from it.
double distance_from(const Numbers& optimum, const Result& result) {
    const bool has_server = result.measured.last.find("states") == nullptr;
    double farthest = 0;
    for (const Numbers& x : has_server ? Matrix{result.numbers("model")} : result.states())
        farthest = std::max(farthest, std::hypot(x[0] - optimum[0], x[1] - optimum[1]));
    return result.outcome.status == Status::ok ? farthest : INFINITY;
}

Trial with_shares(const Trial& trial, const Numbers& shares) {
    return trial.with({fmt::format("problem.shares={}", shares)});
}

Trial averaging_by(const std::string& algorithm) {
    return ring_of_four().with(
        {R"(problem={"type": "average", "values": [[1, 0], [2, 4], [3, -1], [6, 1]]})", "algorithm=" + algorithm});
}

// A float near 5 has steps of 5e-7, and an update of step 0.01 stalls a hundred of those from the optimum.
constexpr double kFloatFloor = 2e-4;
const Lines kLongInFloats{"precision=float32", "stop.rounds=300000", "record.every=300000"};

TEST_CASE("in float32 every exact method is still at the optimum after 300,000 rounds") {
    for (const Method& method : kExactMethods) {
        INFO(method.name);
        // On a path, the weights are thirds and the degrees differ, so that no sum is exact by chance.
        const Trial trial = method.on_four_nodes("0.01").with(kLongInFloats);
        const Trial uneven = method.roles == UserRoles::peers ? trial.with({"network.topology.type=path"}) : trial;
        CHECK(distance_from(optimum_of(kEqualShares), simulate(uneven)) < kFloatFloor);
        CHECK(distance_from(optimum_of(kUnequalShares), simulate(with_shares(trial, kUnequalShares))) < kFloatFloor);
    }
}

TEST_CASE("in float32 every way of averaging keeps the mean for 300,000 rounds") {
    const Numbers mean = optimum_of(kUnequalShares, kEqualShares);
    const std::string compressed = R"({"type": "choco_sgd", "step": 0, "gamma": 0.3, )" + kSparse + "}";
    const std::string one_way = R"(network.topology={"type": "edges", "nodes": 4, "directed": true,
                                                      "edges": [[0, 1], [1, 2], [2, 3], [3, 0], [0, 2]]})";
    for (const Trial& trial : {averaging_by("consensus"), averaging_by("pairwise_gossip"), averaging_by("push_sum"),
                               averaging_by("push_sum").with({one_way})}) {
        INFO(fmt::format("{}", trial.sets));
        CHECK(distance_from(mean, simulate(with_shares(trial, kUnequalShares).with(kLongInFloats))) < kFloatFloor);
    }
    const Trial choco = ring_of_four().with({"algorithm=" + compressed, "problem.start=[5.1, -0.7]"});
    CHECK(distance_from({5.1, -0.7}, simulate(choco.with(kLongInFloats))) < kFloatFloor);
}

TEST_CASE("every exact method reaches the weighted optimum, also over lossy links") {
    for (const Method& method : kExactMethods) {
        INFO(method.name);
        const Trial trial = with_shares(method.on_four_nodes("0.02"), kUnequalShares).with({"stop.rounds=6000"});
        const Result lossy = simulate(trial.with({"network.link.erasure=0.2"}));
        CHECK(distance_from(optimum_of(kUnequalShares), lossy) < 1e-8);
        CHECK(lossy.measured.cautions.empty());
    }
}

TEST_CASE("with shrinking steps every other method approaches the weighted optimum") {
    const std::string shrinking = R"({"scale": 2, "power": 1, "shift": 50})";
    const std::vector<Method> methods{{"dsgd"},
                                      {"diffusion"},
                                      {"push_sum"},
                                      {"qg_momentum"},
                                      {"ad_psgd"},
                                      {"choco_sgd", UserRoles::peers, R"("gamma": 0.3, )" + kQsgd},
                                      {"fedavg", UserRoles::server, R"("local_steps": 2)"},
                                      {"fednova", UserRoles::server},
                                      {"error_feedback", UserRoles::server, kSparse},
                                      {"fedbuff", UserRoles::server, R"("buffer": 4)"}};
    // The unweighted optimum is 1.9 away.
    for (const Method& method : methods) {
        INFO(method.name);
        const Trial trial = with_shares(method.on_four_nodes(shrinking), kUnequalShares).with({"stop.rounds=20000"});
        CHECK(distance_from(optimum_of(kUnequalShares), simulate(trial)) < 0.1);
    }
}

TEST_CASE("the default weights are those of Metropolis and Hastings, and with equal shares give Metropolis's bits") {
    const Trial step = averaging_by("consensus").with({"network.topology.type=path", "stop.rounds=1"});
    // Node 1 has degree 2 and share 2, so W₁₀ = min(1/3, (1/2)/2) and W₁₂ = min(1/3, (3/2)/3).
    CHECK(simulate(with_shares(step, kUnequalShares)).states()[1][0] == near(2 + (1 - 2) / 4.0 + (3 - 2) / 3.0));
    const Trial learning = ring_of_four().with({"network.topology.type=star", "precision=float32"});
    CHECK(simulate(learning).fingerprint.payload ==
          simulate(learning.with({"network.weights=metropolis"})).fingerprint.payload);
}

TEST_CASE("a conserved sum that cannot be repaired is named beside the results") {
    const Trial tracking = ring_of_four().with({"algorithm.type=gradient_tracking"});
    const std::map<std::string, Lines> causes{
        {"lost messages", {"network.link.erasure=0.3", "algorithm.on_missing=keep_own"}},
        {"the deadline", {"network.link.latency=5ms", "algorithm.deadline=2ms"}},
        {"link noise", {R"(network.link.noise={"type": "gaussian", "variance": 0.1})"}},
        {"churn", {R"(network.node.churn={"type": "random", "up": "5ms", "down": "2ms"})"}}};
    for (const auto& [cause, sets] : causes) {
        const Lines cautions = simulate(tracking.with(sets)).measured.cautions;
        CHECK(std::ranges::count(cautions, "had a conserved sum broken by " + cause) == 1);
        CHECK(!has(fmt::format("{}", simulate(ring_of_four().with(sets)).measured.cautions), "conserved"));
    }
    CHECK(simulate(tracking.with({"algorithm.deadline=1s"})).measured.cautions.empty());
}

TEST_CASE("where a method cannot aim at the reported optimum, that is said beside its results") {
    const auto aims_elsewhere = [](const Trial& trial) {
        return has(fmt::format("{}", simulate(trial).measured.cautions), "aimed at another optimum");
    };
    for (const std::string name : {"fedavg", "fednova", "scaffold"}) {
        const Trial sampled = Method{name, UserRoles::server, R"("clients_per_round": 1)"}.on_four_nodes("0.1");
        CHECK(!aims_elsewhere(sampled));
        CHECK(aims_elsewhere(with_shares(sampled, kUnequalShares)) == (name != "scaffold"));
    }
    const Trial pulling = ring_of_four().with(
        {"network.topology.type=complete", R"(network.activation={"type": "random_neighbours", "count": 1})"});
    CHECK(aims_elsewhere(pulling));
    CHECK(!aims_elsewhere(pulling.with({"algorithm.type=push_sum"})));
    CHECK(!aims_elsewhere(with_shares(pulling, kUnequalShares).with({"network.activation=random_gossip"})));
}

TEST_CASE("a method that needs a contractive compressor scales an unbiased one") {
    const Lines wide{R"(problem={"type": "quadratic", "dimension": 200})", "stop.rounds=3000"};
    const std::vector<Method> methods{{"choco_sgd", UserRoles::peers, R"("gamma": 0.05)"},
                                      {"beer", UserRoles::peers, R"("gamma": 0.05)"},
                                      {"motef", UserRoles::peers, R"("gamma": 0.05, "momentum_step": 0.5)"},
                                      {"ef21", UserRoles::server},
                                      {"error_feedback", UserRoles::server}};
    for (const Method& method : methods) {
        for (const char* compressor :
             {R"({"type": "qsgd", "levels": 1})", R"({"type": "rand_k", "k": 20, "unbiased": true})"}) {
            INFO(method.name, " with ", std::string(compressor));
            const Trial trial =
                method.on_four_nodes("0.003").with(wide).with({fmt::format("algorithm.compressor={}", compressor)});
            const Result scaled = simulate(trial);
            CHECK(scaled["error"] < 0.1 * scaled.measured.rows[0].number("error"));
            CHECK(simulate(trial.with({"algorithm.compressor.contractive=false"})).outcome.status == Status::diverged);
        }
    }
}

TEST_CASE("a robust aggregator withstands a huge or an infinite value") {
    const Trial attacked =
        four_clients().with({"network.topology.clients=7", "problem.centers=[[2], [3], [4], [5], [6], [4], [4]]",
                             "stop.rounds=100", R"(network.byzantine={"nodes": [6], "attack": "gaussian"})"});
    for (const char* aggregator : {"median", "trimmed_mean", "krum", "geometric_median"}) {
        for (const char* variance : {"1e18", "1e70", "1e80", "1e300"}) {
            for (const char* precision : {"float32", "float64"}) {
                for (const bool premix : {false, true}) {
                    const Trial trial = attacked.with(
                        {fmt::format(R"(algorithm.aggregator={{"type": "{}", "tolerate": 1, "premix": {}}})",
                                     aggregator, premix),
                         fmt::format("network.byzantine.attack.variance={}", variance),
                         fmt::format("precision={}", precision)});
                    INFO(fmt::format("{}", trial.sets));
                    const Result result = simulate(trial);
                    CHECK(result.outcome.status == Status::ok);
                    CHECK(std::abs(result.numbers("model")[0] - 4) <= 1.01);
                }
            }
        }
    }
}

}  // namespace
}  // namespace hearsay
