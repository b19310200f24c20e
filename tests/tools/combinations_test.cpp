#include <cstdlib>

#include <fmt/format.h>

#include "sim/numeric/random.hpp"
#include "tests/support.hpp"
#include "tools/replay/replayer.hpp"
#include "tools/study/atomic_file.hpp"
#include "tools/study/scenario.hpp"

namespace hearsay {
namespace {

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
        if (algorithm == "coded_delivery") {
            scenario.update({{"network", {{"channel", component("channel")}}},
                             {"problem", component("problem", "caching")},
                             {"stop", {{"channel_uses", 3000}}}});
            return scenario;
        }
        const bool has_server = algorithm.starts_with("fed") || algorithm == "scaffold" || algorithm == "ef21";
        scenario["network"] =
            value("network", std::ranges::find(scenario_type().fields, "network", &Parameter::name)->type);
        scenario["network"]["topology"] = component("topology", has_server ? "server" : "");
        if (has_server || algorithm == "ad_psgd" || algorithm == "pairwise_gossip")
            scenario["network"].erase("activation");
        scenario["problem"] = component("problem");
        scenario["stop"] = {{"rounds", 1 + random_.below(12)}, {"events", 20'000}};
        if (random_.chance(0.2)) scenario["stop"]["time"] = "9ms";
        return scenario;
    }

private:
    Json pick(const std::vector<Json>& choices) { return choices[random_.below(choices.size())]; }

    Json component(const std::string& kind, std::string name = "") {
        const std::set<std::string> apart{"", "file", "server", "caching", "matrix"};
        while (name.empty()) {
            const Lines names = registry_.names(kind);
            name = names[random_.below(names.size())];
            if (apart.contains(name)) name.clear();
        }
        Json object{{"type", name}};
        owner_ = name;
        object.update(fields(registry_.find(kind, name)->parameters));
        return object;
    }

    Json fields(const Parameters& parameters) {
        const std::set<std::string> left_out{"topology",   "channel",    "latency_matrix", "centers",    "values",
                                             "curvatures", "shares",     "start",          "test_data",  "pmf",
                                             "between",    "links",      "demands",        "level",      "scale",
                                             "ratio",      "smoothness", "gradient_step",  "first_step", "one_way"};
        const std::set<std::string> kept{"dimension", "nodes", "alpha",     "alpha0",
                                         "epsilon",   "ccdf",  "file_size", "link"};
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
        if (key == "nodes" || key == "clients" || key == "files")
            return is_list ? Json{random_.below(nodes_)} : Json(nodes_);
        if (key == "rows" || key == "columns") return key == "rows" ? 2 : nodes_ / 2;
        if (key == "edges" || key == "steps")
            return key == "edges" ? Json::parse("[[0, 1], [1, 0]]") : Json::parse("[[[0, 1]], []]");
        if (key == "groups") return Json::parse("[[0], [1]]");
        if (key == "high") return type.form == Type::Form::time ? Json("6ms") : Json(1);
        if (key == "ccdf") return Matrix(nodes_, {0.3 + 0.7 * random_.uniform(), 0.3 * random_.uniform()});
        if ((key == "erasure" || key == "snr_db") && is_list) return Numbers(nodes_, random_.uniform());
        if (key == "caches") return std::vector<Matrix>(nodes_, {{0.3 * random_.uniform(), 0.5}});
        if (key == "allocation" && owner_ == "coded_delivery") return value("", type.parts[0]);
        if (key == "path") return "memory:bandwidth";
        if (key == "layers")
            return pick({Json::parse(R"([{"type": "convolution", "filters": 2, "size": 3}, "max_pool", "relu"])"),
                         Json::parse(R"([{"type": "dense", "units": 3}, "relu"])")});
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

void check_invariants(const Json& metrics, TraceFile& trace) {
    if (metrics.contains("messages")) {
        const auto count = [&](const char* name) { return metrics[name].get<double>(); };
        CHECK(count("messages") == count("delivered") + count("erased") + count("dropped") + count("in_flight"));
        CHECK((!metrics.value("epsilon", Json()).is_number() || count("epsilon") >= 0));
    }
    Time now;
    bool is_causal = true;
    trace.scan({}, [&](const EventRecord& event) {
        is_causal &= event.parent < event.number && event.time >= std::exchange(now, event.time);
    });
    CHECK(is_causal);
}

// HEARSAY_COMBINATIONS sets how many scenarios are drawn.
TEST_CASE("every combination is refused with a reason, or runs, repeats, replays and keeps its invariants") {
    const char* asked = std::getenv("HEARSAY_COMBINATIONS");
    const std::size_t count = asked != nullptr ? std::stoul(asked) : 1000;
    Lab lab;
    lab.store.memory = small_images();
    lab.store.memory["memory:bandwidth"] = "1\n1\n2\n4\n";
    for (int row = 0; row < 30; ++row)
        lab.store.memory["memory:sparse"] += fmt::format("{} {}:1 9:0.{}\n", row % 2, 1 + row % 7, row);
    const Lines algorithms = lab.registry.names("algorithm");
    const TemporaryFolder folder;
    std::map<std::string, std::size_t> endings;
    std::set<std::string> algorithms_run;
    for (std::size_t seed = 0; seed < count; ++seed) {
        const std::string& algorithm = algorithms[seed % algorithms.size()];
        const Json drawn = Generator(lab.registry, seed).scenario(algorithm);
        INFO(dump_json(drawn));
        const Json resolved = Scenario(drawn, {"drawn", ".", {}}, {}, lab.registry).resolve({});
        std::optional<Run> run;
        try {
            run.emplace(resolved, "drawn", lab, RunOptions());
        } catch (const InputError& error) {
            CHECK(has(error.what(), "drawn: "));
            ++endings["refused"];
            continue;
        }
        Json entry{{"id", "run"}};
        run->simulate_into(folder.path(), entry, [](double) {});
        ++endings[entry["status"]];
        algorithms_run.insert(algorithm);

        Run again(resolved, "drawn", lab, {.threads = 2});
        again.simulate([](double) {});
        CHECK(again.ending() == run->ending());

        TraceFile trace(folder.path() / entry["trace"].get<std::string>());
        Replayer replayer(trace, lab);
        replayer.run_to(~std::uint64_t{0});
        CHECK_NOTHROW(replayer.verify_ending());
        check_invariants(entry["metrics"], trace);
    }
    MESSAGE(fmt::format("{}", endings));
    CHECK(algorithms_run.size() == algorithms.size());
    CHECK(endings["ok"] > count / 2);
}

}  // namespace

}  // namespace hearsay
