#include "models/learning/robustness/byzantine.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

namespace hearsay {
namespace {

std::vector<std::uint32_t> choose_faulty(const Settings& settings, std::size_t nodes, const RunContext& context) {
    if (settings.one_of({"nodes", "fraction"}) == "nodes") {
        const Numbers listed = settings["nodes"].numbers();
        if (std::ranges::any_of(listed, [&](double node) { return node >= static_cast<double>(nodes); }))
            settings["nodes"].fail(fmt::format("expected nodes from 0 to {}; a server is always honest", nodes - 1));
        return {listed.begin(), listed.end()};
    }
    const double share = settings["fraction"].number();
    std::vector<std::uint32_t> chosen(nodes);
    std::iota(chosen.begin(), chosen.end(), 0);
    Streams(context.seed(settings), "faulty nodes")().shuffle(std::span(chosen));
    chosen.resize(
        static_cast<std::size_t>(share > 0 ? std::max(std::llround(share * static_cast<double>(nodes)), 1LL) : 0));
    return chosen;
}

}  // namespace

Byzantine::Byzantine(std::size_t nodes, RunContext& context) : noise(context.seed(), "attack") {
    const Settings settings = context.scenario["network"]["byzantine"];
    if (!settings) return;
    attack = settings["attack"].make(kAttack);
    for (const std::uint32_t node : choose_faulty(settings, nodes, context)) {
        is_faulty_.resize(nodes);
        is_faulty_[node] = true;
    }
    for (std::uint32_t node = 0; node < is_faulty_.size(); ++node) {
        if (is_faulty_[node]) context.faulty_nodes.push_back(node);
    }
    if (context.faulty_nodes.size() == nodes)
        settings.fail("leaves no honest node to measure: choose fewer faulty nodes");
}

Parameter byzantine_parameter() {
    return {
        "byzantine",
        type::object({{"nodes", type::list(type::integer(0)), "List of the faulty nodes", kOptional},
                      {"fraction", type::probability(),
                       "Fraction of nodes that are faulty, at random; at least one unless 0", kOptional},
                      {"attack", type::component("attack"), "What the faulty nodes send"},
                      own_seed()}),
        "Faulty nodes, which run the algorithm but send corrupted vectors. They are excluded from f and model metrics",
        kOptional};
}

void add_attacks(Registry& registry) {
    const Parameter scale{"scale", type::number(), "Strength of the attack"};
    registry.add(kAttack, "sign_flip", "Sends −scale · v in place of each vector v",
                 {{"scale", type::number(), "Multiplier of the negated vector", "1"}},
                 [](const Settings& settings) { return Attack{.own = -settings["scale"].number()}; });
    registry.add(kAttack, "gaussian", "Sends Gaussian noise in place of each vector",
                 {{"variance", type::non_negative(), "Noise variance per coordinate"}},
                 [](const Settings& settings) { return Attack{.noise = std::sqrt(settings["variance"].number())}; });
    registry.add(kAttack, "ipm",
                 "Inner product manipulation (Xie, Koyejo and Gupta, 2020): −scale times the mean of the honest "
                 "vectors in that aggregation",
                 {scale}, [](const Settings& settings) { return Attack{.mean = -settings["scale"].number()}; });
    registry.add(kAttack, "alie",
                 "A little is enough (Baruch, Baruch and Goldberg, 2019): the mean of the honest vectors plus scale "
                 "times their sample standard deviation",
                 {scale},
                 [](const Settings& settings) { return Attack{.mean = 1, .deviation = settings["scale"].number()}; });
    registry.add(kAttack, "label_flip", "Trains normally, but with each label y replaced by classes − 1 − y", {},
                 [](const Settings&) { return Attack{.own = 1, .flips_labels = true}; });
}

}  // namespace hearsay
