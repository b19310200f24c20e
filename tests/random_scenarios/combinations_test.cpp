#include <cstdlib>

#include <fmt/format.h>

#include "sim/io/atomic_file.hpp"
#include "tests/random_scenarios/expected_refusals.hpp"
#include "tests/random_scenarios/mobility_invariants.hpp"
#include "tests/random_scenarios/protocol_invariants.hpp"
#include "tests/random_scenarios/scenario_generator.hpp"
#include "tests/random_scenarios/training_invariants.hpp"
#include "tools/scenario/scenario.hpp"

namespace hearsay {
namespace {

std::size_t number_from_environment(const char* name, std::size_t fallback) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoul(text) : fallback;
}

TEST_CASE("a run that has withheld a gradient goes on only under the same cap") {
    Lab lab;
    const Json written = Json::parse(R"({
        "seed": 14,
        "network": {"topology": {"type": "ring", "nodes": 2}, "link": {"latency": "1ms"},
                    "faults": [{"type": "partition", "groups": [[0], [1]]}],
                    "node": {"gradient_time": {"type": "exponential", "mean": "200us", "offset": "5ms"},
                             "churn": {"type": "random", "up": {"type": "exponential", "mean": "200us"},
                                       "down": "200us", "returns": "reset"}}},
        "problem": {"type": "least_squares", "data": {"type": "synthetic_regression", "samples": 30, "features": 3}},
        "algorithm": {"type": "motef", "step": 0.1, "gamma": 0.1, "momentum_step": 0.01, "on_missing": "keep_own",
                      "privacy": {"clip": 1, "multiplier": 4}},
        "stop": {"rounds": 4}})");
    const Json shorter = Scenario(written, {"drawn", ".", {}}, {}, lab.registry).resolve({});
    Json longer = shorter;
    longer["stop"]["rounds"] = 8;

    Run first(shorter, "drawn", lab, {});
    std::string state;
    first.world().on_last_open_state = [&] { state = first.saved_state(); };
    first.simulate([](double) {});
    CHECK_NOTHROW(Run(shorter, "drawn", lab, {}).restore(StateSource::of(state)));
    CHECK_THROWS_WITH_AS(Run(longer, "drawn", lab, {}).restore(StateSource::of(state)),
                         doctest::Contains("the cap on gradients"), InputError);
}

// HEARSAY_COMBINATIONS sets how many scenarios are drawn, and HEARSAY_FIRST_SEED which.
TEST_CASE(
    "every combination is refused for an expected reason, or runs, repeats, replays, resumes and keeps its "
    "invariants") {
    const std::size_t count = number_from_environment("HEARSAY_COMBINATIONS", 2500);
    const std::size_t first_seed = number_from_environment("HEARSAY_FIRST_SEED", 0);
    Lab lab;
    lab.store.memory = small_images();
    lab.store.memory["memory:nodes"] = "node,compute,uplink\n0,3ms,\n1,0.0005,1Mbit/s\n";
    lab.store.memory["memory:bandwidth"] = "1\n1\n2\n4\n";
    lab.store.memory["memory:throughput"] = "seconds,rate\n0,0.1\n0.002,0\n0.004,2\n";
    lab.store.memory["memory:first-away"] = "node,leaves\n0,0\n";
    for (int row = 0; row < 30; ++row)
        lab.store.memory["memory:sparse"] += fmt::format("{} {}:1 9:0.{}\n", row % 2, 1 + row % 7, row);
    const Lines algorithms = lab.registry.names("algorithm");
    Lines turns = algorithms;
    for (const char* varied : {"coded_delivery", "xor_delivery", "device_delivery"})
        turns.insert(turns.end(), 2, varied);
    auto learning_invariants = kDefaultInvariants;
    learning_invariants.insert(kProtocolInvariants.begin(), kProtocolInvariants.end());
    learning_invariants.insert(kTrainingInvariants.begin(), kTrainingInvariants.end());
    const TemporaryFolder folder;
    std::map<std::string, std::size_t> endings;
    std::set<std::string> algorithms_run;
    for (std::size_t seed = first_seed; seed < first_seed + count; ++seed) {
        const std::string& algorithm = turns[seed % turns.size()];
        const Json drawn = Generator(lab.registry, seed).scenario(algorithm);
        INFO("seed ", seed, ": ", dump_json(drawn));
        const Json resolved = Scenario(drawn, {"drawn", ".", {}}, {}, lab.registry).resolve({});
        std::optional<Run> run;
        try {
            run.emplace(resolved, "drawn", lab, RunOptions());
        } catch (const InputError& error) {
            const std::string message = error.what();
            INFO(message);
            CHECK(has(message, "drawn: "));
            CHECK(std::ranges::any_of(expected_refusals(resolved),
                                      [&](const std::string& cause) { return has(message, cause); }));
            ++endings["refused"];
            continue;
        }
        Finished finished(lab, resolved, *run, folder.path());
        ++endings[finished.result.ending.status];
        algorithms_run.insert(algorithm);

        endings["on threads"] += finished.check_that_it_repeats_on_threads() ? 1 : 0;
        finished.check_that_it_replays();
        finished.check_that_it_goes_on_from_any_event(seed);
        endings["followed on"] += finished.check_that_it_follows_on_a_shorter_run() ? 1 : 0;
        finished.check_that_causes_come_first();
        finished.check_that_delays_add_up();
        finished.check_that_the_critical_path_fits_the_run();
        finished.check_that_the_curve_ends_in_the_table();
        if (finished.is_caching()) finished.check_that_the_delivery_is_exact();
        if (resolved["network"].contains("channel")) continue;
        finished.check_that_every_message_has_one_fate();
        finished.check_that_channel_uses_are_events();
        finished.check_that_transmitters_hear_nothing();
        finished.check_that_no_link_carries_more_than_it_can();
        finished.check_that_joules_follow_power();
        ++endings[resolved.value(Json::json_pointer("/network/medium/type"), "links")];
        for (const auto& [name, invariant] : kMobilityInvariants) {
            INFO(name);
            endings[name] += invariant(finished) ? 1 : 0;
        }
        if (finished.is_caching()) continue;
        if (!resolved.contains("problem")) {
            invariants::check_that_the_message_spreads(finished);
            continue;
        }
        finished.check_that_final_figures_are_of_one_moment();
        finished.check_that_epsilon_covers_the_trace();
        finished.check_that_epsilon_covers_the_releases();
        finished.check_that_it_passes_its_audit();
        finished.check_that_no_faulty_node_is_no_attack();
        // The remaining invariants need a fixed graph.
        if (invariants::links_change(invariants::Relative(finished))) continue;
        for (const auto& [name, invariant] : learning_invariants) {
            INFO(name);
            endings[name] += invariant(finished) ? 1 : 0;
        }
    }
    MESSAGE(fmt::format("{}", endings));
    CHECK(algorithms_run.size() == algorithms.size());
    for (const std::string& medium : lab.registry.names("medium")) CHECK(endings[medium] > count / 200);
    for (const auto& [name, invariant] : kDefaultInvariants) CHECK(endings[name] > count / 250);
    for (const auto& [name, invariant] : kProtocolInvariants) CHECK(endings[name] > count / 1000);
    for (const auto& [name, invariant] : kMobilityInvariants) CHECK(endings[name] > count / 250);
    for (const auto& [name, invariant] : kTrainingInvariants) CHECK(endings[name] > count / 250);
    CHECK(endings["ok"] > count / 2);
    CHECK(endings["followed on"] > count / 3);
    CHECK(endings["on threads"] > count / 200);
}

}  // namespace

}  // namespace hearsay
