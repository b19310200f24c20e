#pragma once

#include "tests/random_scenarios/finished_run.hpp"
#include "tools/scenario/scenario.hpp"

// What the defaults promise of any learning run. Each invariant returns whether it applied to the drawn scenario, or
// to a close relative of it.
namespace hearsay::invariants {

/// A drawn scenario with some keys changed.
class Relative {
public:
    explicit Relative(const Finished& drawn) : lab_(drawn.lab), scenario_(drawn.scenario) {}

    [[nodiscard]] Json at(const char* pointer) const { return scenario_.value(Json::json_pointer(pointer), Json()); }
    [[nodiscard]] bool is_among(const char* pointer, const std::set<Json>& values) const {
        return values.contains(at(pointer));
    }
    Relative& set(const char* pointer, const Json& value) {
        scenario_[Json::json_pointer(pointer)] = value;
        return *this;
    }
    Relative& erase(const Lines& pointers) {
        for (const std::string& text : pointers) {
            const Json::json_pointer pointer(text);
            if (scenario_.contains(pointer)) scenario_[pointer.parent_pointer()].erase(pointer.back());
        }
        return *this;
    }
    /// Every node is there and honest, no link is cut or noisy, and rounds wait for their messages.
    Relative& calm() {
        return erase({"/network/faults", "/network/overrides", "/network/byzantine", "/network/node/churn",
                      "/network/link", "/network/medium", "/algorithm/deadline", "/algorithm/catch_up",
                      "/algorithm/on_missing", "/algorithm/privacy", "/algorithm/pair_deviation", "/algorithm/wait_for",
                      "/algorithm/on_late"});
    }
    Relative& lasting(int rounds) { return set("/stop", {{"rounds", rounds}, {"events", 200'000}}); }

    struct Ended {
        double operator[](const char* metric) const { return measured.last.number(metric); }

        Measurements measured;
        Ending ending;
        NamedValues analysis;
    };
    [[nodiscard]] Ended run() const {
        Run run(Scenario(scenario_, {"relative", ".", {}}, {}, lab_.registry).resolve({}), "relative", lab_, {});
        Measurements measured = run.simulate([](double) {});
        return {std::move(measured), run.ending(), run.world().analyze()};
    }

private:
    Lab& lab_;
    Json scenario_;
};

inline bool is_asynchronous(const Relative& scenario) {
    return scenario.is_among("/algorithm/type",
                             {"ad_psgd", "pairwise_gossip", "fedbuff", "async_sgd", "random_walk_sgd"});
}
inline bool links_change(const Relative& scenario) {
    return scenario.is_among("/network/topology/type", {"contacts", "moving"});
}

inline bool has_server(const Relative& scenario) { return scenario.at("/network/topology/type") == "server"; }

/// With unit curvatures, the weighted mean of these methods' nodes does gradient descent on f, whatever the graph.
inline bool mean_descends_on_the_weighted_loss(const Finished& drawn) {
    constexpr int kRounds = 300;
    Relative relative(drawn);
    const std::set<Json> linear{"dsgd",    "diffusion", "gradient_tracking", "extra", "exact_diffusion",
                                "aug_dgm", "choco_sgd"};
    if (!relative.is_among("/algorithm/type", linear)) return false;
    Json algorithm{{"type", relative.at("/algorithm/type")}, {"step", 0.01}, {"on_missing", "retransmit"}};
    if (algorithm["type"] == "choco_sgd") algorithm.update({{"gamma", 0.1}, {"compressor", "sign"}});
    Matrix centers;
    Numbers shares;
    double optimum = 0;
    for (int node = 1; node <= drawn.result.analysis.number("nodes"); ++node) {
        centers.push_back({node * node / 7.0, 1});
        shares.push_back(node);
        optimum += node * centers.back()[0];
    }
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    relative.calm().lasting(kRounds).erase({"/network/weights", "/network/activation", "/network/relays"});
    relative.set("/algorithm", algorithm).set("/network/link/erasure", 0.2).set("/record/states", true);
    const auto ended =
        relative.set("/problem", {{"type", "quadratic"}, {"centers", centers}, {"shares", shares}}).run();
    if (ended["rounds"] < kRounds || has(notes_of(ended.analysis), "disconnected")) return false;
    double mean = 0;
    const auto& states = std::get<Matrix>(*ended.measured.last.find("states"));
    for (std::size_t node = 0; node < states.size(); ++node) mean += shares[node] / total * states[node][0];
    CHECK(mean ==
          near(optimum / total * (1 - std::pow(0.99, kRounds)), relative.at("/precision") == "float32" ? 1e-4 : 1e-10));
    return true;
}

inline bool losses_only_delay_a_method_that_conserves_a_sum(const Finished& drawn) {
    Relative relative(drawn);
    if (is_asynchronous(relative) || relative.at("/algorithm/type") == "decor") return false;
    const auto whole = relative.calm().lasting(8).run();
    const auto lossy = relative.set("/network/link/erasure", 0.3).run();
    if (!has(notes_of(lossy.analysis), "are sent again") || whole.ending.status != "ok" || lossy["rounds"] < 8)
        return false;
    CHECK(lossy["loss"] == whole["loss"]);
    CHECK(lossy["variance"] == whole["variance"]);
    CHECK(!has(fmt::format("{}", lossy.measured.cautions), "lost messages"));
    return true;
}

inline bool unbiased_compressors_contract_where_they_must(const Finished& drawn) {
    Relative relative(drawn);
    if (!relative.is_among("/algorithm/type", {"choco_sgd", "beer", "motef", "ef21", "error_feedback"})) return false;
    relative.erase({"/network/link/packets/partial"}).set("/algorithm/compressor", {{"type", "qsgd"}, {"levels", 1}});
    const std::string by_default = relative.run().ending.fingerprint;
    CHECK(relative.set("/algorithm/compressor/contractive", true).run().ending.fingerprint == by_default);
    return true;
}

inline bool robust_aggregators_withstand_infinity(const Finished& drawn) {
    Relative relative(drawn);
    if (!relative.is_among("/algorithm/aggregator/type", {"median", "trimmed_mean", "krum", "geometric_median"}))
        return false;
    relative.erase({"/algorithm/privacy", "/network/relays"})
        .lasting(100)
        .set("/precision", "float32")
        .set("/algorithm/step", 0.001);
    relative.set("/network/byzantine", {{"nodes", {0}}, {"attack", {{"type", "gaussian"}, {"variance", 1e300}}}});
    const auto attacked = relative.run();
    CHECK(std::isfinite(attacked["loss"]));
    CHECK(attacked.ending.status != "diverged");
    return true;
}

inline bool no_server_writes_to_an_absent_client(const Finished& drawn) {
    Relative relative(drawn);
    if (!has_server(relative)) return false;
    relative.calm().lasting(20).set("/network/node/churn", {{"type", "file"}, {"path", "memory:first-away"}});
    const auto ended = relative.run();
    CHECK(ended["dropped"] == 0);
    CHECK(ended["delivered"] > 0);
    return true;
}

inline bool nothing_happens_after_the_end(const Finished& drawn) {
    if (drawn.result.ending.status != "ok" || drawn.events.empty()) return false;
    CHECK(drawn.events.back().time.seconds() <= drawn.final("seconds"));
    return true;
}

inline bool a_budget_ends_the_round_that_spends_it(const Finished& drawn) {
    Relative relative(drawn);
    if (is_asynchronous(relative) || relative.at("/algorithm/type") == "decor") return false;
    const auto whole = relative.calm().lasting(9).set("/record/every", 1).run();
    if (whole.ending.status != "ok" || whole["rounds"] < 9) return false;
    const double budget = whole.measured.rows[3].number("bits") - 1;
    if (budget <= 0) return false;
    CHECK(relative.set("/stop/metric", "bits").set("/stop/above", budget).run()["rounds"] <= 3);
    return true;
}

inline bool a_run_that_is_ok_has_not_blown_up(const Finished& drawn) {
    Relative relative(drawn);
    if (!relative.at("/algorithm/step").is_object() || !relative.at("/algorithm/privacy").is_null()) return false;
    const auto wild = relative.set("/algorithm/step", 30).run();
    const double first = wild.measured.rows[0].number("loss");
    if (!(wild["loss"] <= 1e6 * std::max(std::abs(first), 1.0))) CHECK(wild.ending.status != "ok");
    return wild.ending.status == "diverged";
}

inline bool validation_never_reads_the_test_data(const Finished& drawn) {
    Relative relative(drawn);
    if (relative.at("/problem/validation").is_null()) return false;
    const auto ended = relative.set("/problem/test_data", {{"type", "csv"}, {"path", "memory:missing"}}).run();
    CHECK(ended.ending.fingerprint == drawn.result.ending.fingerprint);
    CHECK(ended.analysis.number("validation_rows") > 0);
    CHECK(ended.analysis.number("test_rows") == 0);
    return true;
}

inline bool the_encoding_of_a_text_file_changes_nothing(const Finished& drawn) {
    Relative relative(drawn);
    const Json leaves = drawn.scenario.flatten();
    bool reads_text = false;
    for (const auto& [pointer, value] : leaves.items()) {
        if (!pointer.ends_with("/path")) continue;
        const std::string twin = value.get<std::string>() + " in UTF-16";
        std::string wide = "\xFF\xFE";
        for (const char letter : drawn.lab.store.memory.at(value)) wide += {letter, '\0'};
        drawn.lab.store.memory[twin] = wide;
        relative.set(pointer.c_str(), twin);
        reads_text = true;
    }
    if (reads_text) CHECK(relative.run().ending.fingerprint == drawn.result.ending.fingerprint);
    return reads_text;
}

}  // namespace hearsay::invariants

namespace hearsay {

inline const std::map<std::string, bool (*)(const Finished&)> kDefaultInvariants{
    {"shares", invariants::mean_descends_on_the_weighted_loss},
    {"conserved sums", invariants::losses_only_delay_a_method_that_conserves_a_sum},
    {"contraction", invariants::unbiased_compressors_contract_where_they_must},
    {"robustness", invariants::robust_aggregators_withstand_infinity},
    {"absent clients", invariants::no_server_writes_to_an_absent_client},
    {"the end", invariants::nothing_happens_after_the_end},
    {"budgets", invariants::a_budget_ends_the_round_that_spends_it},
    {"blow-ups", invariants::a_run_that_is_ok_has_not_blown_up},
    {"validation", invariants::validation_never_reads_the_test_data},
    {"encodings", invariants::the_encoding_of_a_text_file_changes_nothing}};

}  // namespace hearsay
