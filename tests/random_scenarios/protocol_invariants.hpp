#pragma once

#include "tests/random_scenarios/default_invariants.hpp"

// What trees, relays, selections and the rules for waiting promise. Each returns whether it applied.

namespace hearsay::invariants {

inline bool the_two_directions_add_up(const Finished& drawn) {
    if (drawn.result.metrics.find("uplink_bits") == nullptr) return false;
    CHECK(drawn.final("uplink_bits") + drawn.final("downlink_bits") == drawn.final("bits"));
    CHECK(drawn.final("uplink_bits") <= drawn.final("bits"));
    return true;
}

/// With one round at each tier, a tree computes what a single server does, in either precision and for long.
inline bool a_tree_of_single_rounds_is_fedavg(const Finished& drawn) {
    Relative tree(drawn);
    if (tree.at("/network/topology/type") != "tiers") return false;
    tree.calm()
        .lasting(300)
        .erase({"/network/node_table", "/record/metrics"})
        .set("/problem", {{"type", "quadratic"}, {"dimension", 2}});
    const auto tiered =
        tree.set("/record/states", true).set("/algorithm", {{"type", "hierarchical_fedavg"}, {"step", 0.01}}).run();
    double clients = 1;
    for (const Json& count : tree.at("/network/topology/children")) clients *= count.get<double>();
    if (!tree.at("/network/topology/parents").is_null()) clients = 4;
    const auto flat = tree.set("/network/topology", {{"type", "server"}, {"clients", clients}})
                          .set("/algorithm/type", "fedavg")
                          .run();
    CHECK(tiered["error"] == near(flat["error"], tree.at("/precision") == "float32" ? 1e-2 : 1e-9));
    return true;
}

inline bool relays_do_not_move_the_optimum(const Finished& drawn) {
    Relative relative(drawn);
    if (relative.at("/network/relays").is_null()) return false;
    relative.calm().lasting(2500).erase({"/network/weights", "/network/activation", "/record/metrics"});
    relative.set("/algorithm", {{"type", "gradient_tracking"}, {"step", 0.02}});
    const auto ended = relative.set("/problem", {{"type", "quadratic"}, {"dimension", 2}}).run();
    if (ended["rounds"] < 2500 || has(notes_of(ended.analysis), "disconnected")) return false;
    CHECK(ended["error"] < 1e-8);
    return true;
}

/// Nobody waits longer for going on early, and nobody waits for ever.
inline bool waiting_for_fewer_is_never_slower(const Finished& drawn) {
    Relative relative(drawn);
    if (relative.at("/algorithm/wait_for").is_null() || relative.at("/algorithm/type") == "decor") return false;
    const Json wait_for = relative.at("/algorithm/wait_for");
    relative.calm().lasting(60).erase({"/network/node_table", "/network/node", "/algorithm/selection"});
    const auto all = relative.set("/network/node/stragglers", {{"fraction", 0.3}, {"slowdown", 7}}).run();
    const auto first = relative.set("/algorithm/wait_for", wait_for).run();
    if (all.ending.status != "ok" || first.ending.status == "diverged") return false;
    CHECK(first.ending.status == "ok");
    CHECK(first["rounds"] == all["rounds"]);
    // A client that is still busy with an earlier question starts on the next one later.
    if (relative.at("/algorithm/clients_per_round").is_null()) CHECK(first["seconds"] <= all["seconds"]);
    return true;
}

inline bool keeping_late_messages_moves_no_event_of_a_server(const Finished& drawn) {
    Relative relative(drawn);
    const bool has_fixed_traffic = relative.is_among("/algorithm/type", {"fedavg", "ditto", "scaffold", "fednova"}) &&
                                   !has(dump_json(drawn.scenario), "compressor\":{\"type\":\"qsgd") &&
                                   relative.at("/stop/metric").is_null() &&
                                   relative.at("/algorithm/selection").is_null();
    if (relative.at("/algorithm/on_late") != "next" || !has_fixed_traffic || drawn.result.ending.status != "ok")
        return false;
    const auto dropping = relative.set("/algorithm/on_late", "drop").run();
    if (dropping.ending.status != "ok") return false;
    CHECK(dropping["messages"] == drawn.final("messages"));
    CHECK(dropping["late"] == drawn.final("late"));
    return true;
}

inline bool a_selection_asks_as_many_as_it_should(const Finished& drawn) {
    Relative relative(drawn);
    const bool asks_once = relative.is_among("/algorithm/type", {"fedavg", "ditto", "scaffold", "fednova"});
    if (relative.at("/algorithm/selection").is_null() || !asks_once) return false;
    const auto ended = relative.calm().lasting(40).run();
    if (ended.ending.status != "ok") return false;
    const double polled = relative.at("/algorithm/selection").value("candidates", 0.0);
    CHECK(ended["messages"] == 2 * 40 * (relative.at("/algorithm/clients_per_round").get<double>() + polled));
    return true;
}

/// If every node is measured with one model, its local losses add up to the loss.
inline bool local_losses_of_one_model_are_the_loss(const Finished& drawn) {
    const Relative relative(drawn);
    const bool has_one_model = drawn.final("variance") == 0 && relative.at("/algorithm/type") != "ditto";
    if (drawn.result.metrics.find("local_loss") == nullptr || !has_one_model) return false;
    CHECK(drawn.final("local_loss") == near(drawn.final("loss"), 1e-3));
    return true;
}

inline bool local_accuracies_are_in_order(const Finished& drawn) {
    if (std::isnan(drawn.final("local_accuracy"))) return false;
    CHECK(drawn.final("worst_local_accuracy") >= 0);
    CHECK(drawn.final("worst_local_accuracy") <= drawn.final("local_accuracy") + 1e-12);
    CHECK(drawn.final("local_accuracy") <= 1);
    return true;
}

inline bool sample_time_only_adds_time(const Finished& drawn) {
    Relative relative(drawn);
    if (relative.at("/network/node/sample_time").is_null() || is_asynchronous(relative) ||
        relative.at("/algorithm/type") == "decor")
        return false;
    const auto timed = relative.calm().lasting(5).run();
    const auto untimed = relative.erase({"/network/node/sample_time"}).run();
    if (timed.ending.status != "ok") return false;
    CHECK(timed["seconds"] >= untimed["seconds"]);
    CHECK(timed["loss"] == untimed["loss"]);
    return true;
}

/// For flooding and rumour.
inline void check_that_the_message_spreads(const Finished& drawn) {
    CHECK(std::ranges::is_sorted(drawn.column_of("informed")));
    std::set<NodeId> reached{NodeId{drawn.scenario["algorithm"]["source"].get<std::uint32_t>()}};
    for (const EventRecord& event : drawn.events) {
        if (event.kind == events::kDelivery && event.phase == 0) reached.insert(event.node);
    }
    CHECK(drawn.final("informed") * drawn.result.analysis.number("nodes") <=
          static_cast<double>(reached.size()) + 1e-9);

    Relative relative(drawn);
    const auto calm = relative.calm().set("/stop", {{"events", 100'000}}).run();
    if (links_change(relative)) {
        CHECK(calm["informed"] * calm.analysis.number("nodes") <= calm.analysis.number("reachable_nodes") + 1e-9);
    } else if (!has(notes_of(calm.analysis), "disconnected")) {
        CHECK(calm["informed"] == 1);
    }
}

}  // namespace hearsay::invariants

namespace hearsay {

inline const std::map<std::string, bool (*)(const Finished&)> kProtocolInvariants{
    {"directions", invariants::the_two_directions_add_up},
    {"trees", invariants::a_tree_of_single_rounds_is_fedavg},
    {"relays", invariants::relays_do_not_move_the_optimum},
    {"wait_for", invariants::waiting_for_fewer_is_never_slower},
    {"on_late", invariants::keeping_late_messages_moves_no_event_of_a_server},
    {"selections", invariants::a_selection_asks_as_many_as_it_should},
    {"local loss", invariants::local_losses_of_one_model_are_the_loss},
    {"holdout", invariants::local_accuracies_are_in_order},
    {"sample_time", invariants::sample_time_only_adds_time}};

}  // namespace hearsay
