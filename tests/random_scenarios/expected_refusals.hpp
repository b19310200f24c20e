#pragma once

#include "sim/config/json.hpp"
#include "tests/support.hpp"

namespace hearsay {

/// Parts of the messages with which a drawn scenario may be refused, worked out from the resolved scenario alone.
inline Lines expected_refusals(const Json& scenario) {
    const auto at = [&](const char* pointer) { return scenario.value(Json::json_pointer(pointer), Json()); };
    const auto is_among = [&](const char* pointer, const std::set<Json>& values) {
        return values.contains(at(pointer));
    };
    Lines causes;
    const auto expect_if = [&](bool applies, const std::string& cause) {
        if (applies) causes.push_back(cause);
    };

    const Json nodes = at("/network/topology/nodes");
    const Json degree = at("/network/topology/degree");
    if (degree.is_number()) {
        const bool is_odd = degree.get<int>() % 2 == 1;
        const bool needs_even = at("/network/topology/type") != "random_regular" || nodes.get<int>() % 2 == 1;
        expect_if(degree >= nodes || (is_odd && needs_even), "network.topology.degree");
    }
    expect_if(at("/network/topology/attach").is_number() && at("/network/topology/attach") >= nodes, "topology.attach");
    expect_if(is_among("/network/topology/type", {"erdos_renyi", "geometric", "random_regular", "small_world"}),
              "no connected graph was found");
    expect_if(at("/network/activation/type") != "static" && at("/network/topology/type") != "complete",
              "which the topology does not have");

    const bool is_directed = at("/network/topology/directed") == true || at("/network/topology/type") == "exponential";
    const bool needs_replies =
        is_among("/algorithm/type", {"ad_psgd", "pairwise_gossip", "admm", "decor", "random_walk_sgd", "rumour"}) ||
        at("/algorithm/allocation/type") == "gossip";
    expect_if(is_directed && needs_replies, "needs replies");
    expect_if(at("/problem/type") == "average" && !is_among("/algorithm/type", {"consensus", "pairwise_gossip"}),
              "has no gradient");
    expect_if(at("/algorithm/compressor/k") > 1 && at("/problem/dimension") == 1, "algorithm.compressor.k");

    const bool counts_from_zero = is_among("/algorithm/type", {"dna_dp", "pdop", "dpdo"});
    for (const auto& [key, value] : scenario["algorithm"].items()) {
        const bool divides_by_t = value.is_object() && value.value("power", 0.0) > 0 && value.value("shift", 0.0) == 0;
        expect_if(counts_from_zero && divides_by_t,
                  "algorithm." + key + ": the schedule is infinite in the first round");
        const bool starts_above_one =
            value.is_object() && value.value("power", 0.0) > 0 && value.value("shift", 0.0) < 1;
        expect_if(counts_from_zero && starts_above_one && key == "gamma", "a mixing step is at most 1");
    }
    const bool has_churn = !at("/network/node/churn").is_null();
    const bool needs_smoothness = at("/algorithm/variant") == "published";
    expect_if(has_churn, "the proof assumes that no node skips a round");
    expect_if(needs_smoothness && is_among("/problem/type", {"l1", "neural_net"}), "needs a smooth loss");
    expect_if(needs_smoothness && at("/problem/data/type") != "idx" && at("/problem/unit_norm") == false,
              "no public bound");
    expect_if(needs_smoothness && at("/problem/data/standardize") == true, "no public bound");
    expect_if(is_among("/stop/metric", {"loss", "variance"}), "the time of stopping depends on un-noised states");

    const bool catches_up = at("/algorithm/catch_up") == true;
    expect_if(catches_up && at("/algorithm/deadline").is_null(), "without a deadline no node falls behind");
    expect_if(catches_up, "the proof assumes that no node skips a round");

    expect_if(!at("/algorithm/local_epochs").is_null() && at("/algorithm/local_steps") != 1,
              "local_epochs already sets");
    expect_if(at("/algorithm/aggregator/premix") == true && at("/algorithm/aggregator/tolerate").is_null(),
              "premix needs");
    expect_if(at("/algorithm/server_compressor/k") > 1 && at("/problem/dimension") == 1, "server_compressor.k");
    const bool is_asynchronous =
        is_among("/algorithm/type", {"ad_psgd", "pairwise_gossip", "fedbuff", "async_sgd", "random_walk_sgd"});
    expect_if(is_asynchronous && is_among("/network/byzantine/attack/type", {"ipm", "alie"}),
              "needs the honest vectors");
    const bool has_classes = is_among("/problem/type", {"logistic", "softmax", "neural_net"});
    expect_if(at("/network/byzantine/attack/type") == "label_flip" && !has_classes, "needs a problem with classes");
    expect_if(!at("/network/byzantine").is_null(), "the proof assumes that every node is honest");

    const bool is_regularized = !at("/problem/regularizer").is_null();
    expect_if(is_regularized && at("/problem/optimum") == true, "is not known to be convex");
    expect_if(is_regularized, "this problem does not clip");

    const bool is_sampled = at("/algorithm/privacy/sampling") == "poisson";
    expect_if(is_sampled && is_among("/stop/metric", {"loss", "variance"}), "the time of stopping would depend");
    expect_if(is_sampled && is_among("/algorithm/type", {"consensus", "pairwise_gossip", "push_sum"}), "computes none");
    expect_if(is_sampled && is_among("/algorithm/type", {"gt_sarah", "marina"}), "two gradients on one batch");
    expect_if(is_sampled && (needs_smoothness || at("/algorithm/type") == "dpdo"), "keeps an un-noised state");
    const bool hides_nodes = at("/algorithm/privacy/unit") == "node";
    const bool hides_clients = hides_nodes && at("/algorithm/type") == "fedavg";
    expect_if(hides_nodes && !at("/network/byzantine").is_null(), "assumes honest nodes");
    expect_if(hides_nodes && !hides_clients && at("/algorithm/privacy/mechanism") == "laplace", "for Gaussian noise");
    expect_if(hides_nodes && at("/network/activation/type") != "static", "its links go one way");
    expect_if(hides_clients && !at("/algorithm/aggregator").is_null(), "more than the clipping norm");
    expect_if(hides_clients && at("/algorithm/on_missing") == "last_received", "was not selected");
    expect_if(hides_clients && at("/algorithm/on_missing") == "retransmit", "could block the run");
    expect_if(hides_clients && !at("/network/medium").is_null(), "reach the server separately");
    expect_if(hides_clients && at("/stop/metric") == "bits", "the traffic reveals");
    expect_if(hides_clients, at("/algorithm/deadline").is_null() ? "depends on the clock" : "can make others late");

    const bool reads_single_answers =
        is_asynchronous || is_among("/algorithm/type", {"sign_sgd", "fednova", "federated_qsgd"}) ||
        !at("/algorithm/aggregator").is_null() || is_among("/algorithm/on_missing", {"last_received", "retransmit"});
    const bool is_summed = at("/network/medium/type") == "over_the_air";
    expect_if(is_summed && (reads_single_answers || at("/network/topology/type") != "server"), "individual messages");

    const bool links_change = is_among("/network/topology/type", {"contacts", "moving"});
    expect_if(links_change && is_among("/algorithm/allocation/type", {"gossip", "water_filling"}),
              "these links change over time");
    expect_if(links_change && at("/algorithm/type") == "device_delivery", "has no link to it");
    if (at("/network/link/packets/partial") == true) {
        const bool has_rounds = !is_asynchronous && scenario.contains("problem") && at("/problem/type") != "caching";
        expect_if(!has_rounds, "only round-based methods support it");
        expect_if(!has_rounds, "caching needs whole messages");
        for (const char* compressor : {"/algorithm/compressor/type", "/algorithm/server_compressor/type"})
            expect_if(is_among(compressor, {"qsgd", "sign", "low_rank", "layerwise", "power_sgd"}),
                      "packets that can be decoded independently");
        expect_if(is_among("/algorithm/type", {"quantized_dsgd", "federated_qsgd"}),
                  "packets that can be decoded independently");
        expect_if(has(dump_json(at("/network")), "noise"), "link noise would also reach");
        expect_if(!at("/network/byzantine").is_null(), "an attack would also change");
        expect_if(at("/algorithm/type") == "sign_sgd", "only if it sends its model");
        expect_if(hides_clients, "each client's whole reply");
    }

    const bool negotiates = is_among("/algorithm/allocation/type", {"gossip", "water_filling"});
    expect_if(negotiates && at("/algorithm/type") == "quantized_dsgd" &&
                  (has_churn || !at("/algorithm/deadline").is_null() || !at("/algorithm/wait_for").is_null()),
              "needs every node in every round");
    expect_if(at("/algorithm/type") == "federated_qsgd" && at("/algorithm/allocation/type") == "gossip",
              "gossip needs peers");
    expect_if(at("/algorithm/allocation") == "two_user" && at("/network/channel/users") != 2, "two_user needs 2 users");
    expect_if(
        is_among("/algorithm/allocation", {"two_user", "degraded"}) &&
            (is_among("/problem/placement/type", {"intervals", "array"}) || at("/problem/placement/cache").is_array()),
        "needs a central or decentralized placement");

    const auto is_given = [&](const char* pointer) { return !at(pointer).is_null(); };
    const bool is_private = is_given("/algorithm/privacy");
    const bool is_tree = at("/network/topology/type") == "tiers";
    const bool spreads = is_among("/algorithm/type", {"flooding", "rumour"});
    expect_if(spreads && has(dump_json(at("/network")), "noise"), "link noise is added to a model's vectors");
    expect_if(spreads && at("/network/node/churn/returns") == "reset", "cannot handle a node that loses its state");
    expect_if(is_summed && is_tree, "a tree has several");
    expect_if(is_tree && at("/algorithm/clients_per_round") > 1, "applies to each server");
    expect_if(at("/algorithm/wait_for") > 1 || is_directed, "could never be met");
    expect_if(is_summed && (is_given("/algorithm/wait_for") || is_given("/algorithm/on_late")), "individual messages");
    const bool polls = at("/algorithm/selection/type") == "power_of_choice";
    expect_if(polls && is_private, "report their losses without noise");
    expect_if(polls && is_tree, "algorithm.selection");
    expect_if(polls && is_summed, "individual messages");
    expect_if(hides_clients && is_given("/algorithm/selection"), "selected independently");
    expect_if(hides_clients && is_given("/algorithm/wait_for"), "would decide whether");
    expect_if(hides_clients && is_given("/algorithm/on_late"), "was not selected");
    const bool has_relays = is_given("/network/relays");
    expect_if(has_relays && is_private, "every node has data");
    expect_if(has_relays && at("/problem/type") == "average", "no initial value");
    expect_if(has_relays && is_given("/network/byzantine"), "no honest node with data");
    const bool shares_rows = at("/problem/partition/type") == "replicated";
    expect_if(shares_rows && (is_private || is_given("/network/byzantine")), "gives a row to several nodes");
    expect_if(is_given("/problem/holdout") && at("/problem/partition/type") != "iid", "too few rows");
    const bool caches_on_nodes = at("/problem/type") == "caching" && is_given("/network/topology");
    expect_if(caches_on_nodes && (is_summed || has(dump_json(at("/network")), "noise")), "caching needs exact bytes");
    expect_if(caches_on_nodes && at("/network/node/churn/returns") == "reset", "would lose its cache");
    expect_if(at("/algorithm/type") == "device_delivery", "the caches are too small");
    expect_if(at("/algorithm/type") == "feedback_delivery" && at("/network/channel/type") != "erasure_broadcast",
              "feedback_delivery needs one");
    expect_if(at("/algorithm/nu/type") == "cosine", "algorithm.nu: expected a positive step");
    const bool reduces = at("/algorithm/type") == "all_reduce_sgd";
    expect_if(reduces && !is_among("/network/topology/type", {"ring", "complete"}), "passes its sums around a ring");
    expect_if(reduces && at("/network/activation/type") != "static", "passes its sums around a ring");
    expect_if(reduces && at("/network/link/packets/partial") == true, "an all-reduce's partial sums");
    expect_if(is_among("/algorithm/type", {"scaffold", "fednova"}) && at("/algorithm/optimizer").is_object(),
              "its number of plain steps");
    const bool uses_power_sgd =
        at("/algorithm/compressor/type") == "power_sgd" || at("/algorithm/server_compressor/type") == "power_sgd";
    expect_if(uses_power_sgd && !is_among("/problem/type", {"softmax", "neural_net"}), "this model has none");
    return causes;
}

}  // namespace hearsay
