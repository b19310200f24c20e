#include "tools/scenario/path_keys.hpp"

#include <boost/algorithm/string.hpp>

#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

/// Appends `key` to a dotted path, without list indexes. It may have several parts: "network.links[0].bandwidth".
std::string append_key(std::string place, const std::string& key) {
    Lines parts;
    boost::split(parts, key, boost::is_any_of(".[]"));
    for (const std::string& part : parts) {
        if (!boost::all(part, boost::is_digit())) place += place.empty() ? part : "." + part;
    }
    return place;
}

void visit_strings(Json& value, const std::string& place, const PathKeys::Change& visit) {
    if (value.is_string()) visit(place, value.get_ref<std::string&>());
    if (!value.is_structured()) return;
    for (const auto& [key, child] : value.items()) visit_strings(child, append_key(place, key), visit);
}

}  // namespace

PathKeys PathKeys::stored_in(const Json& owner) {
    PathKeys keys;
    keys.keys_.reset();
    if (!owner.value("path_keys", Json()).is_array()) return keys;
    keys.keys_.emplace();
    for (const Json& key : owner["path_keys"]) keys.keys_->insert(value_text(key));
    return keys;
}

void PathKeys::learn(Json resolved, const std::set<std::string>& paths) {
    visit_strings(resolved, "", [&](const std::string& place, const std::string& text) {
        if (paths.contains(text)) keys_.value().insert(place);
    });
}

void PathKeys::change_paths(Json& scenario, const Change& change) const {
    visit_strings(scenario, "", [&](const std::string& place, std::string& text) {
        if (!keys_) return change(place, text);
        for (const std::string& key : *keys_) {
            if (place == key || place.ends_with("." + key)) return change(key, text);
        }
    });
}

}  // namespace hearsay
