#pragma once

#include "sim/config/json.hpp"
#include "sim/numeric/random.hpp"
#include "tests/support.hpp"
#include "tools/scenario/catalog.hpp"

namespace hearsay {

/// Draws small scenarios from the registry's own descriptions. Values that must fit one another come from `fitted`.
class Generator {
public:
    Generator(const Registry& registry, std::uint64_t seed)
        : registry_(registry), random_(Streams(seed, "scenarios")()), nodes_(2 + 2 * random_.below(3)) {}

    Json scenario(const std::string& algorithm) {
        Json scenario{{"seed", random_.below(1000)},
                      {"precision", pick({"float32", "float64"})},
                      {"algorithm", component("algorithm", algorithm)},
                      {"record", {{"trace", pick({true, "payloads"})}}}};
        if (algorithm.ends_with("_delivery")) {
            scenario.update({{"network", {{"channel", component("channel")}}},
                             {"problem", component("problem", "caching")},
                             {"stop", {{"channel_uses", pick({300, 3000})}}}});
            vary_the_caching(scenario);
            if (algorithm == "feedback_delivery" && random_.chance(0.8)) use_one_level(scenario["network"]["channel"]);
            if (algorithm == "device_delivery" || (algorithm == "xor_delivery" && random_.chance(0.4)))
                move_caching_to_a_topology(scenario);
            return scenario;
        }
        const std::set<std::string> served{"scaffold", "ef21",           "diana",
                                           "marina",   "error_feedback", "sign_sgd",
                                           "ditto",    "async_sgd",      "hierarchical_fedavg"};
        const bool has_server = algorithm.starts_with("fed") || served.contains(algorithm);
        scenario["network"] =
            value("network", std::ranges::find(scenario_type().fields, "network", &Parameter::name)->type);
        scenario["network"]["topology"] = component("topology", has_server ? "server" : "");
        if (algorithm == "hierarchical_fedavg" && random_.chance(0.9)) scenario["network"]["topology"] = tree();
        if (!has_server && algorithm != "hierarchical_fedavg" && random_.chance(0.15))
            let_links_change(scenario["network"]);
        if (takes(algorithm, "period") && (links_change(scenario) || random_.chance(0.05)))
            scenario["algorithm"]["period"] = pick({"1ms", "4ms"});
        if (algorithm == "all_reduce_sgd" && random_.chance(0.9)) {
            scenario["network"]["topology"] = component("topology", pick({"ring", "complete"}));
            scenario["network"].erase("activation");
        }
        if (random_.chance(0.15)) cut_into_packets(scenario["network"]["link"]);
        if (random_.chance(0.3)) scenario["network"]["medium"] = component("medium");
        if (has_server && random_.chance(0.05)) scenario["network"]["medium"] = component("medium", "over_the_air");
        if (scenario["network"].contains("medium")) fit_the_medium(scenario["network"], has_server);
        if (has_server || !takes(algorithm, "deadline")) scenario["network"].erase("activation");
        if (algorithm == "flooding" || algorithm == "rumour") return spreading(scenario);
        const bool needs_matrices = has(dump_json(scenario["algorithm"]), "power_sgd") && random_.chance(0.9);
        scenario["problem"] = component("problem", needs_matrices ? "softmax" : "");
        scenario["stop"] = {{"rounds", 1 + random_.below(12)}, {"events", 20'000}};
        if (random_.chance(0.2)) scenario["stop"]["time"] = "9ms";
        if (random_.chance(0.05)) give_work_to_threads(scenario);
        if (takes(algorithm, "deadline") && random_.chance(0.25)) let_nodes_drift(scenario);
        if (random_.chance(has_own_privacy(algorithm) ? 0.6 : 0.2)) set_a_budget(scenario);
        if (random_.chance(0.05)) scenario["network"]["node_table"] = {{"path", "memory:nodes"}};
        if (random_.chance(0.15)) make_nodes_faulty(scenario);
        if (random_.chance(0.3)) stop_on_a_metric(scenario);
        if (random_.chance(0.2)) scenario["problem"]["shares"] = unequal_shares();
        if (scenario["problem"].contains("data") && random_.chance(0.1)) scenario["problem"]["validation"] = 0.2;
        vary_who_holds_data(scenario, has_server);
        if (takes(algorithm, "wait_for")) vary_the_waiting(scenario);
        if (random_.chance(0.1)) scenario["problem"]["simulated_dimension"] = pick({1, 500});
        return scenario;
    }

private:
    [[nodiscard]] bool takes(const std::string& algorithm, const char* key) const {
        const Parameters& parameters = registry_.find("algorithm", algorithm)->parameters;
        return std::ranges::find(parameters, key, &Parameter::name) != parameters.end();
    }

    static bool links_change(const Json& scenario) {
        return scenario["network"]["topology"]["type"] == "contacts" ||
               scenario["network"]["topology"]["type"] == "moving";
    }

    /// Contacts last a few milliseconds, as rounds do.
    void let_links_change(Json& network) {
        Matrix contacts;
        Matrix waypoints;
        for (std::uint32_t row = 0; row < 8 * nodes_; ++row) {
            const double start = 1e-3 * random_.below(40);
            const double node = row % nodes_;
            contacts.push_back(
                {start, start + 1e-3 * random_.below(12), node, static_cast<double>(random_.below(nodes_))});
            waypoints.push_back({node, 1e-3 * row, 10 * random_.uniform(), 10 * random_.uniform()});
        }
        const Json wandering{
            {"type", "random_waypoint"}, {"area", 10}, {"speed", {300, 2000}}, {"pause", pick({"0s", "1ms"})}};
        network["topology"] =
            pick({{{"type", "contacts"}, {"contacts", contacts}, {"directed", random_.chance(0.2)}},
                  {{"type", "moving"}, {"range", 5}, {"motion", {{"type", "waypoints"}, {"rows", waypoints}}}},
                  {{"type", "moving"}, {"range", 5}, {"motion", wandering}}});
        network["topology"]["nodes"] = nodes_;
    }

    void cut_into_packets(Json& link) {
        link["packets"] = {{"bits", pick({40, 1000})}, {"retries", random_.below(4)}, {"partial", random_.chance(0.5)}};
        if (random_.chance(0.8)) link["erasure"] = pick({0.02, 0.3});
        if (random_.chance(0.8)) link.erase("noise");
    }

    Json tree() {
        if (nodes_ == 4 && random_.chance(0.5)) return {{"type", "tiers"}, {"parents", {4, 4, 5, 6, 5, 6}}};
        return {{"type", "tiers"}, {"children", pick({{2, nodes_ / 2}, {1, 2, nodes_ / 2}, {nodes_, 1}})}};
    }

    Json spreading(Json& scenario) {
        scenario["stop"] = {{"events", 3000}};
        if (random_.chance(0.3)) scenario["stop"]["time"] = "9ms";
        if (random_.chance(0.9)) scenario["network"]["link"].erase("noise");
        scenario["algorithm"]["source"] = random_.below(2);
        return scenario;
    }

    void vary_who_holds_data(Json& scenario, bool has_server) {
        Json& problem = scenario["problem"];
        if (random_.chance(0.03)) problem["shares"] = "equal";
        if (problem.contains("data") && random_.chance(0.15)) problem["holdout"] = 0.3;
        if (random_.chance(0.1)) scenario["record"]["metrics"] = {"loss", "local_loss"};
        const bool has_free_size =
            !problem.value("shares", Json()).is_array() && !has(dump_json(problem), "replicated");
        if (!has_server && has_free_size && random_.chance(0.1))
            scenario["network"]["relays"] = {random_.below(nodes_)};
    }

    void vary_the_waiting(Json& scenario) {
        Json& algorithm = scenario["algorithm"];
        if (random_.chance(0.15)) algorithm["wait_for"] = 1 + random_.below(2);
        if ((algorithm.contains("wait_for") || algorithm.contains("deadline")) && random_.chance(0.5))
            algorithm["on_late"] = "next";
        if (!takes(algorithm["type"], "clients_per_round") || !random_.chance(0.4)) return;
        algorithm["clients_per_round"] = 1 + random_.below(2);
        algorithm["selection"] = component("selection");
    }

    /// Each user caches the packet of its own number, and each pair swaps.
    [[nodiscard]] Json array_of_pairs() const {
        Json rows;
        for (std::uint32_t packet = 0; packet < nodes_; ++packet) {
            Json& row = rows.emplace_back();
            for (std::uint32_t user = 0; user < nodes_; ++user)
                row.push_back(user == packet ? Json("*") : Json((1U << user) + (1U << packet)));
        }
        return {{"type", "array"}, {"rows", rows}};
    }

    void vary_the_caching(Json& scenario) {
        Json& problem = scenario["problem"];
        const bool has_scheme = scenario["algorithm"].contains("scheme");
        if (has_scheme && random_.chance(0.4)) scenario["network"]["channel"] = component("channel", "shared_link");
        if (random_.chance(0.5)) problem.update({{"demands", component("demands")}, {"files", 1 + random_.below(3)}});
        if (random_.chance(0.1) || (has_scheme && scenario["algorithm"]["scheme"]["type"] == "array"))
            problem["placement"] = array_of_pairs();
    }

    void use_one_level(Json& channel) {
        channel = component("channel", random_.chance(0.3) ? "markov_broadcast" : "erasure_broadcast");
        if (channel.contains("states")) channel["states"] = Matrix{{1}, {0.5 * random_.uniform()}};
    }

    void move_caching_to_a_topology(Json& scenario) {
        const bool has_server = scenario["algorithm"]["type"] == "xor_delivery";
        Json& network = scenario["network"] =
            value("network", std::ranges::find(scenario_type().fields, "network", &Parameter::name)->type);
        network["topology"] = component("topology", has_server ? "server" : "complete");
        if (!has_server && random_.chance(0.1)) let_links_change(network);
        if (random_.chance(0.15)) cut_into_packets(network["link"]);
        network.erase("activation");
        network.erase("weights");
        if (network.contains("medium")) fit_the_medium(network, has_server);
        if (!has_server && random_.chance(0.8))
            scenario["problem"]["placement"] = {{"type", "central"}, {"cache", pick({0.5, 0.6, 0.8})}};
        scenario["stop"] = {{"events", pick({40, 20'000})}};
    }

    void give_work_to_threads(Json& scenario) {
        scenario["problem"] = {{"type", "neural_net"}, {"layers", "mlp"}, {"batch", 8}};
        // The metrics of this net are worth threads too, and its batch takes two passes.
        if (scenario["seed"].get<int>() % 2 == 0)
            scenario["problem"].update(
                Json::parse(R"({"layers": [{"type": "dense", "units": 201}, "relu"], "batch": 45})"));
        scenario["problem"]["data"] =
            Json::parse(R"({"type": "idx", "images": "memory:images", "labels": "memory:labels"})");
        scenario["record"]["trace"] = true;
    }

    void let_nodes_drift(Json& scenario) {
        scenario["algorithm"]["deadline"] = pick({"1ms", "2ms", "6ms"});
        scenario["network"]["node"]["stragglers"] = {{"fraction", 0.3}, {"slowdown", pick({2, 20})}};
        if (takes(scenario["algorithm"]["type"], "catch_up") && random_.chance(0.6))
            scenario["algorithm"]["catch_up"] = random_.chance(0.4);
    }

    void fit_the_medium(Json& network, bool has_server) {
        Json& medium = network["medium"];
        if (medium["type"] == "over_the_air" && !has_server && random_.chance(0.9))
            medium = component("medium", "routed");
        if (medium["type"] == "routed") {
            medium["underlay"] = {{"type", pick({"ring", "star", "complete"})}, {"nodes", nodes_}};
            medium["hosts"] = "in_turn";
            medium["link"]["bandwidth"] = pick({"1Mbit/s", component("bandwidth")});
        }
        if (medium["type"] != "broadcast") return;
        for (const char* key :
             {"ccdf", "snr_db", "levels", "path_loss", "reference_distance", "fading", "interference"})
            medium.erase(key);
        medium["level_bits"] = pick({64, 4096});
        medium.update(pick({{{"ccdf", {0.9, 0.4}}}, {{"snr_db", 5}, {"levels", 3}}}));
        const bool has_positions =
            network["topology"]["type"] == "geometric" || network["topology"]["type"] == "moving";
        if (medium.contains("snr_db") && has_positions) medium["path_loss"] = 3;
        if (!medium.contains("snr_db") || random_.chance(0.4)) return;
        medium.update({{"interference", "sinr"}, {"fading", pick({"rayleigh", "none"})}, {"snr_db", 20}});
        if (random_.chance(0.8)) medium["access"] = pick({"tdma", "csma", {{"type", "aloha"}, {"probability", 0.2}}});
        if (has_server || has_positions) return;
        medium.update({{"path_loss", 2}, {"reference_distance", 2}});
        for (std::uint32_t node = 0; node < nodes_; ++node)
            network["positions"].push_back({node % 2, 3 * random_.uniform()});
    }

    void make_nodes_faulty(Json& scenario) {
        Json& faulty = scenario["network"]["byzantine"] = {{"attack", component("attack")}};
        faulty.update(pick({{{"nodes", {random_.below(nodes_)}}}, {{"fraction", 0.3}}}));
        if (takes(scenario["algorithm"]["type"], "aggregator"))
            scenario["algorithm"]["aggregator"] = component("aggregator");
    }

    static bool has_own_privacy(const std::string& algorithm) {
        return std::set<std::string>{"dna_dp", "pdop", "dpdo", "fedavg", "decor"}.contains(algorithm);
    }

    /// Multipliers are few, so that most prices are remembered.
    void set_a_budget(Json& scenario) {
        const std::string algorithm = scenario["algorithm"]["type"];
        Json& privacy =
            scenario["algorithm"]["privacy"] = {{"clip", 1}, {"mechanism", pick({"gaussian", "gaussian", "laplace"})}};
        const bool can_hide_nodes = algorithm == "fedavg" || algorithm == "decor";
        if (has_own_privacy(algorithm) && !can_hide_nodes && random_.chance(0.7)) {
            privacy.update(pick({{{"scale", 0.3}}, {{"scale", 3}}, {{"epsilon", 1}}}));
        } else {
            privacy.update({{"sampling", "poisson"}, {"adjacency", pick({"replace", "add_remove"})}});
            privacy.update(random_.chance(0.15) ? Json{{"epsilon", 1}} : Json{{"multiplier", 4}});
            if (random_.chance(0.1) && !has_own_privacy(algorithm)) privacy["releases"] = 4;
        }
        if (can_hide_nodes && random_.chance(0.7)) {
            privacy.update(
                {{"unit", "node"},
                 {"observer", algorithm == "fedavg" ? Json("models") : pick({"eavesdropper", "curious_node"})}});
            if (algorithm == "fedavg") scenario["stop"].erase("events");
        }
        if (random_.chance(0.5)) scenario["stop"].update({{"metric", "epsilon"}, {"above", pick({0.3, 3, 30})}});
    }

    void stop_on_a_metric(Json& scenario) {
        if (scenario["stop"].contains("metric")) return;
        scenario["stop"].update(pick({{{"metric", "loss"}, {"below", pick({0.5, 1.1, 5})}},
                                      {{"metric", "variance"}, {"above", 0}},
                                      {{"metric", "bits"}, {"above", 300}}}));
        if (random_.chance(0.7)) scenario["stop"]["every"] = pick({1, 2, "3ms"});
    }

    Json unequal_shares() {
        Json shares;
        while (shares.size() < nodes_) shares.push_back(pick({1, 2, 9}));
        return shares;
    }

    Json unequal_caches() {
        Json caches;
        while (caches.size() < nodes_) caches.push_back(pick({0, 0.2, 0.5, 1}));
        return caches;
    }

    Json pick(const std::vector<Json>& choices) { return choices[random_.below(choices.size())]; }

    Json component(const std::string& kind, std::string name = "") {
        const std::set<std::string> apart{"",       "file",    "server",   "tiers",    "caching",
                                          "matrix", "packets", "messages", "contacts", "moving"};
        while (name.empty()) {
            const Lines names = registry_.names(kind);
            name = names[random_.below(names.size())];
            const bool needs_owners = kind == "partition" && (name == "column" || name == "natural");
            if (apart.contains(name) || needs_owners || (kind == "placement" && name == "array")) name.clear();
        }
        Json object{{"type", name}};
        owner_ = name;
        object.update(fields(registry_.find(kind, name)->parameters));
        make_consistent(kind, object);
        return object;
    }

    /// Settles the keys of one component that exclude or bound one another.
    void make_consistent(const std::string& kind, Json& object) {
        if (object["type"] == "top_k" || object["type"] == "rand_k") {
            object.erase("k");
            if (!object.contains("fraction")) object["k"] = 1 + random_.below(2);
        }
        if (kind == "optimizer" && object.value("nesterov", false)) object["momentum"] = 0.5;
        for (const char* key : {"beta1", "beta2"}) {
            if (object["type"] == "adamw" && object.value(key, 0.0) == 1) object.erase(key);
        }
        if (object["type"] == "cosine") object["floor"] = pick({0, object["peak"].get<double>() / 10});
        if (!object.contains("optimizer")) return;
        object.erase("local_momentum");
        object.erase("weight_decay");
    }

    Json fields(const Parameters& parameters) {
        const std::set<std::string> left_out{
            "topology",   "channel",    "latency_matrix", "centers",   "values",     "curvatures",
            "shares",     "start",      "test_data",      "pmf",       "between",    "links",
            "demands",    "level",      "scale",          "ratio",     "smoothness", "gradient_step",
            "first_step", "one_way",    "catch_up",       "byzantine", "node_table", "privacy",
            "hosts",      "validation", "origin",         "relays",    "holdout",    "wait_for",
            "on_late",    "selection",  "positions",      "period",    "packets",    "simulated_dimension"};
        const std::set<std::string> kept{"dimension", "nodes",     "alpha", "alpha0", "epsilon",
                                         "ccdf",      "file_size", "link",  "unit"};
        const std::string owner = owner_;
        Json object = Json::object();
        for (const Parameter& parameter : parameters) {
            const bool is_required = parameter.fallback.empty() || kept.contains(parameter.name);
            owner_ = owner;
            if (is_required || (!left_out.contains(parameter.name) && random_.chance(0.35)))
                object[parameter.name] = value(parameter.name, parameter.type);
        }
        return object;
    }

    Json fitted(const std::string& key, const Type& type) {
        const bool is_list = type.form == Type::Form::list;
        if (key == "nodes" || key == "clients" || key == "files" || key == "users")
            return is_list ? Json{random_.below(nodes_)} : Json(nodes_);
        if (key == "rows" || key == "columns") return key == "rows" ? 2 : nodes_ / 2;
        if (key == "edges" || key == "steps")
            return key == "edges" ? Json::parse("[[0, 1], [1, 0]]") : Json::parse("[[[0, 1]], []]");
        if (key == "local_steps" && owner_ == "fednova") return pick({1, 3, Numbers(nodes_, 2)});
        if (key == "values" && owner_ == "steps") return Json::array({0.1, 0.01});
        if (key == "candidates") return pick({2, nodes_});
        if (key == "copies") return 2;
        if (key == "states" && is_list) return Matrix{{1, 0.9}, {0.5 * random_.uniform(), 0}};
        if (key == "transitions") return pick({Matrix{{0.9, 0.1}, {0.3, 0.7}}, Matrix{{0, 1}, {1, 0}}});
        if (key == "partition" && owner_ == "replicated") return "iid";
        if (key == "groups") return Json::parse("[[0], [1]]");
        if (key == "high") return type.form == Type::Form::time ? Json("6ms") : Json(1);
        if (key == "ccdf") return Matrix(nodes_, {0.3 + 0.7 * random_.uniform(), 0.3 * random_.uniform()});
        if ((key == "erasure" || key == "snr_db") && is_list) return Numbers(nodes_, random_.uniform());
        if (key == "cache" && owner_ == "decentralized")
            return random_.chance(0.4) ? unequal_caches() : pick({0, 0.1, 0.3, 0.6, 1});
        if (key == "caches") return std::vector<Matrix>(nodes_, {{0.3 * random_.uniform(), 0.5}});
        if (key == "allocation" && owner_ == "coded_delivery") return value("", type.parts[0]);
        if (key == "path") return owner_ == "throughput" ? "memory:throughput" : "memory:bandwidth";
        if (key == "column" && owner_ == "throughput") return pick({1, "rate"});
        if (key == "unit" && owner_ == "throughput") return "Mbit/s";
        if (key == "layers")
            return pick(
                {Json::parse(R"([{"type": "convolution", "filters": 2, "size": 3}, "max_pool", "relu"])"),
                 Json::parse(R"([{"type": "dense", "units": 3}, "relu"])"),
                 Json::parse(
                     R"([{"type": "dense", "units": 4}, {"type": "group_norm", "groups": 2}, "tanh", {"type": "dropout", "rate": 0.3}])")});
        if (key != "data") return nullptr;
        return owner_ == "logistic" ? Json{{"type", "libsvm"}, {"path", "memory:sparse"}}
                                    : Json{{"type", "idx"}, {"images", "memory:images"}, {"labels", "memory:labels"}};
    }

    Json value(const std::string& key, const Type& type) {
        if (Json given = fitted(key, type); !given.is_null()) return given;
        switch (type.form) {
            case Type::Form::number:
                return std::clamp(pick({0.01, 0.1, 0.3, 0.6, 1}).get<double>(), type.low, type.high);
            case Type::Form::integer:
                return std::min(std::max(type.low, 1.0) + random_.below(2), type.high);
            case Type::Form::boolean:
                return random_.chance(0.5);
            case Type::Form::choice:
                return type.choices[random_.below(type.choices.size())];
            case Type::Form::time:
                return pick({"200us", "1ms", "5ms"});
            case Type::Form::rate:
                return pick({"1Mbit/s", "1Gbit/s"});
            case Type::Form::size:
                return key == "file_size" ? "200B" : "3B";
            case Type::Form::list:
                return Json::array({value("", type.parts[0])});
            case Type::Form::object:
                return fields(type.fields);
            case Type::Form::component:
                return component(type.label);
            default:
                return value("", type.parts.at(random_.below(type.parts.size())));
        }
    }

    const Registry& registry_;
    Random random_;
    std::uint32_t nodes_;
    std::string owner_;
};

}  // namespace hearsay
