#include "tools/results/result_folder.hpp"

namespace hearsay {
namespace {

/// The keys that determine the events, as an unordered object.
nlohmann::json without_stop(const Json& scenario) {
    nlohmann::json kept = scenario;
    for (const char* key : {"stop", "name", "description", "repeats", "plots", "table", "compare", "expect", "short"})
        kept.erase(key);
    const auto is_stop = [](const auto& change) { return change.first == "stop" || change.first.starts_with("stop."); };
    for (nlohmann::json& changes : kept["variants"])
        std::erase_if(changes.get_ref<nlohmann::json::object_t&>(), is_stop);
    return kept;
}

}  // namespace

bool is_same_study_of_earlier_version(const Manifest& stored, const Json& study, const Json& inputs) {
    if (stored.behaviour >= kBehaviourVersion) return false;
    if (stored.inputs.is_null()) return stored.study == study;
    return without_stop(stored.inputs.at("scenario")) == without_stop(inputs.at("scenario")) &&
           stored.inputs.at("files") == inputs.at("files");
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
