#include "tools/study/migration.hpp"

#include "tools/study/text.hpp"

namespace hearsay {
namespace {

/// The keys that decide the events, without their order.
nlohmann::json without_stop(const Json& scenario) {
    nlohmann::json kept = scenario;
    for (const char* key : {"stop", "name", "description", "repeats", "plots", "table", "expect", "short"})
        kept.erase(key);
    const auto is_stop = [](const auto& change) { return change.first == "stop" || change.first.starts_with("stop."); };
    for (nlohmann::json& changes : kept["variants"])
        std::erase_if(changes.get_ref<nlohmann::json::object_t&>(), is_stop);
    return kept;
}

}  // namespace

bool is_same_study_of_earlier_version(const Manifest& stored, const Json& study, const Json& recipe) {
    if (stored.behaviour >= kBehaviourVersion) return false;
    if (stored.recipe.is_null()) return stored.study == study;
    return without_stop(stored.recipe.at("scenario")) == without_stop(recipe.at("scenario")) &&
           stored.recipe.at("files") == recipe.at("files");
}

Json with_defaults_of_version(Json resolved, int behaviour, const Registry& registry) {
    constexpr int kFirstWithNewDefaults = 3;
    if (behaviour >= kFirstWithNewDefaults) return resolved;
    const auto at = [&](const char* pointer) { return resolved.value(Json::json_pointer(pointer), Json()); };
    const auto add = [&](const char* pointer, const Json& value) {
        if (at(pointer).is_null()) resolved[Json::json_pointer(pointer)] = value;
    };
    const Component* algorithm = registry.find("algorithm", value_text(at("/algorithm/type")));
    const bool can_catch_up =
        algorithm != nullptr && std::ranges::count(algorithm->parameters, "catch_up", &Parameter::name) > 0;
    if (can_catch_up) add("/algorithm/catch_up", false);
    if (at("/algorithm/compressor/type") == "qsgd" || at("/algorithm/compressor/type") == "rand_k")
        add("/algorithm/compressor/contractive", false);
    if (!at("/stop/metric").is_null()) add("/stop/every", 10);
    if (!at("/network/node_table").is_null()) add("/network/node_table/node_numbers", "positions");
    if (at("/network/node/churn/type") == "file") add("/network/node/churn/node_numbers", "positions");
    return resolved;
}

std::optional<std::string> find_earlier_checkpoint(const Manifest& stored, const Point& point, std::size_t repeat) {
    for (const Point& earlier : point.is_trial ? stored.trials : stored.points) {
        const bool is_same =
            earlier.label() == point.label() && earlier.tuned == point.tuned && earlier.seed == point.seed;
        if (is_same) return earlier.checkpoint_name(repeat);
    }
    return std::nullopt;
}

}  // namespace hearsay
