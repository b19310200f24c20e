#include <algorithm>

#include "tools/scenario/scenario.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

void set_if_absent(Json& object, const char* key, const Json& value) {
    if (!object.contains(key)) object[key] = value;
}

/// The settings of a file reader can appear anywhere in a scenario.
void restore_readers(Json& value) {
    if (!value.is_structured()) return;
    for (Json& child : value) restore_readers(child);
    if (!value.is_object()) return;
    const std::string type = value_text(value.value("type", Json()));
    if (type == "throughput") set_if_absent(value, "origin", 0);
    if (type == "csv") set_if_absent(value, "label", -1);
    if (value.contains("node_table")) set_if_absent(value["node_table"], "node_numbers", "positions");
    if (value.contains("churn") && value["churn"].contains("path")) {
        set_if_absent(value["churn"], "node_numbers", "positions");
        set_if_absent(value["churn"], "rows", "absences");
    }
}

void restore_algorithm(Json& algorithm, const Registry& registry) {
    const Component* component = registry.find("algorithm", value_text(algorithm.value("type", Json())));
    const auto takes = [&](const char* key) {
        return component != nullptr && std::ranges::count(component->parameters, key, &Parameter::name) > 0;
    };
    if (takes("on_missing")) set_if_absent(algorithm, "on_missing", "keep_own");
    if (takes("catch_up")) set_if_absent(algorithm, "catch_up", false);
    const Json compressor = algorithm.value(Json::json_pointer("/compressor/type"), Json());
    if (compressor == "qsgd" || compressor == "rand_k") set_if_absent(algorithm["compressor"], "contractive", false);
}

}  // namespace

Json with_defaults_of_version(Json resolved, int behaviour, const Registry& registry) {
    constexpr int kFirstWithNewDefaults = 3;
    if (behaviour >= kFirstWithNewDefaults) return resolved;
    restore_readers(resolved);
    restore_algorithm(resolved.at("algorithm"), registry);
    const Json::json_pointer weights("/network/weights/type");
    if (resolved.value(weights, Json()) == "metropolis_hastings") resolved[weights] = "metropolis";
    if (resolved.at("stop").contains("metric")) set_if_absent(resolved["stop"], "every", 10);
    if (resolved.at("problem").contains("validation")) resolved["problem"]["validation"] = 0;
    return resolved;
}

}  // namespace hearsay
