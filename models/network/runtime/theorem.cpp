#include "models/network/runtime/theorem.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "sim/config/json.hpp"
#include "sim/config/registry.hpp"

namespace hearsay {
namespace {

bool is_off(const Json& value) { return value.is_null() || value == false || value == 0 || value.empty(); }

/// A component's type, or a plain value.
std::string name_of(const Json& value) {
    const Json& name = value.is_object() && value.contains("type") ? value["type"] : value;
    return name.is_string() ? name.get<std::string>() : name.dump();
}

class FeatureSearch {
public:
    FeatureSearch(const Features& allowed, Lines& uncovered) : allowed_(allowed), uncovered_(uncovered) {}

    void visit(const std::string& key, const Json& value) {
        if (is_off(value)) return;
        const auto feature = std::ranges::find(allowed_, key, &Feature::key);
        const bool lists_keys_under = std::ranges::any_of(
            allowed_, [prefix = key + "."](const Feature& other) { return other.key.starts_with(prefix); });
        if (feature == allowed_.end() && !lists_keys_under) return note(key);
        const bool limits_values = feature != allowed_.end() && !feature->values.empty();
        if (!limits_values && !lists_keys_under) return;

        if (value.is_array()) {
            for (const Json& item : value) visit(key, item);
        } else if (limits_values && std::ranges::count(feature->values, name_of(value)) == 0) {
            note(fmt::format("{}={:.40}", key, name_of(value)));
        } else if (lists_keys_under && value.is_object()) {
            for (const auto& [name, part] : value.items()) {
                if (name != "type") visit(fmt::format("{}.{}", key, name), part);
            }
        }
    }

private:
    void note(const std::string& feature) {
        if (std::ranges::count(uncovered_, feature) == 0) uncovered_.push_back(feature);
    }

    const Features& allowed_;
    Lines& uncovered_;
};

}  // namespace

Features features_under(const std::string& parent, const Lines& keys) {
    Features features;
    for (const std::string& key : keys) features.push_back({fmt::format("{}.{}", parent, key)});
    return features;
}

Features operator+(Features first, const Features& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Features synchronous_network() {
    const Lines timing{"link.latency",  "link.bandwidth",     "link.header_bits", "link.reorder",
                       "node.compute",  "node.gradient_time", "node.sample_time", "node.uplink",
                       "node.downlink", "node.power",         "node.stragglers"};
    const Features graph{{"network.topology",
                          {"complete", "edges", "erdos_renyi", "exponential", "file", "geometric", "path",
                           "random_regular", "ring", "scale_free", "small_world", "star", "torus"}},
                         {"network.weights",
                          {"laplacian", "matrix", "metropolis", "metropolis_hastings", "push", "share_laplacian",
                           "share_pairwise", "uniform"}},
                         {"network.medium", {"links", "routed"}}};
    return graph + features_under("network.medium", {"underlay", "hosts", "link.latency", "link.bandwidth"}) +
           features_under("network", timing) + features_under("network", {"latency_matrix", "node_table"}) +
           features_under("network.overrides", timing) +
           features_under("network.overrides", {"nodes", "between", "links", "one_way"});
}

Theorem::Theorem(std::string name, const Settings& scenario, const Features& allowed) : name_(std::move(name)) {
    FeatureSearch search(allowed, uncovered_);
    for (const char* key : {"network", "problem", "algorithm"}) {
        if (scenario[key]) search.visit(key, Json::parse(scenario[key].dump()));
    }
    // A script under a key that may have any value, such as a latency, is not found above.
    for (const Component* script : scenario.scripted()) {
        if (script->kind == "distribution") uncovered_.push_back(fmt::format("the Python part {}", script->name));
    }
}

void Theorem::require(bool holds, std::string condition) {
    if (!holds) unmet_.push_back(std::move(condition));
}

bool Theorem::report(const std::string& promise, NamedValues& analysis) const {
    Lines reasons;
    if (!uncovered_.empty()) reasons.push_back(fmt::format("it does not cover {}", fmt::join(uncovered_, ", ")));
    if (!unmet_.empty()) reasons.push_back(fmt::format("it needs {}", fmt::join(unmet_, "; ")));
    analysis.note(applies() ? fmt::format("{} applies: {}.", name_, promise)
                            : fmt::format("{} does not apply: {}.", name_, fmt::join(reasons, ", and ")));
    return applies();
}

}  // namespace hearsay
