#include "models/privacy/mechanisms/terms.hpp"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/privacy/composition/accountant.hpp"
#include "models/privacy/mechanisms/design.hpp"

namespace hearsay {
namespace {

constexpr std::array kObserverNames{"eavesdropper", "curious_node", "models"};

bool is_choice(const Settings& key, std::string_view choice) { return key && key.text() == choice; }

const char* what_is_covered(Adversary observer) {
    switch (observer) {
        case Adversary::eavesdropper:
            return "all messages, lost ones too";
        case Adversary::curious_node:
            return "all messages, lost ones too, all that one other node knows";
        default:
            return "the models";
    }
}

}  // namespace

Parameter privacy_parameter(DefaultNoise noise) {
    const Parameters amount{
        {"mechanism", type::choice({"laplace", "gaussian"}), "Distribution of the noise",
         noise == DefaultNoise::laplace ? R"("laplace")" : R"("gaussian")"},
        {"clip", type::positive(), "Clipping norm C for each sample's gradient, or for a node's update"},
        {"delta", type::between(0, 0.5), "Delta at which epsilon is reported; 0 needs laplace", "1e-5"},
        {"smoothness", type::positive(), "Lipschitz constant K of one sample's gradient; derived if possible",
         kOptional},
        {"epsilon", type::between(1e-6, 1e9), "Privacy budget of the whole run; calibrates the noise", kOptional},
        {"level", type::positive(), "Noise level (the thesis's normalised epsilon); not a guarantee", kOptional},
        {"scale", type::schedule(), "Laplace scale or standard deviation by round, for cyclic batches", kOptional},
        {"multiplier", type::between(1e-9, 1e9),
         "Noise multiplier z: standard deviation / C, or Laplace scale / (C √d)", kOptional}};
    const Parameters guarantee{
        {"sampling", type::choice({"poisson", "cyclic"}),
         "Batch sampling; poisson by default, but cyclic if the algorithm declares a sensitivity", kOptional},
        {"adjacency", type::choice({"replace", "add_remove"}), "How neighbouring data sets differ; replace by default",
         kOptional},
        {"unit", type::choice({"sample", "node"}), "Unit of data that is protected; sample by default", kOptional},
        {"observer", type::choice({kObserverNames.begin(), kObserverNames.end()}),
         "Adversary that the guarantee holds against; eavesdropper by default", kOptional},
        {"releases", type::integer(1, 1e12), "Maximum number of gradients per node; later ones are zero", kOptional}};
    return {"privacy", type::object(amount + guarantee),
            "Differential privacy; give one of epsilon, multiplier, scale and level", kOptional};
}

PrivacyTerms::PrivacyTerms(const Settings& privacy)
    : key(privacy),
      is_gaussian(key["mechanism"].text() == "gaussian"),
      clip(key["clip"].number()),
      delta(key["delta"].number()),
      replaces(!is_choice(key["adjacency"], "add_remove")) {
    if (is_gaussian && delta == 0)
        key["delta"].fail("Gaussian noise gives no guarantee at 0: raise it, or use laplace");
    if (is_choice(key["unit"], "node")) unit = PrivacyUnit::node;
    if (is_choice(key["observer"], "curious_node")) observer = Adversary::curious_node;
    if (is_choice(key["observer"], "models")) observer = Adversary::models;
}

void PrivacyTerms::refuse(std::initializer_list<const char*> keys, std::string_view reason) const {
    for (const char* name : keys) {
        if (key[name]) key[name].fail(reason);
    }
}

bool PrivacyTerms::asks_for_sampling(std::string_view kind) const { return is_choice(key["sampling"], kind); }

double PrivacyTerms::multiplier(const std::function<double(double)>& epsilon_at) const {
    refuse({"scale", "level"}, "is for noise on the state, with cyclic batches: give epsilon or multiplier");
    if (key.one_of({"epsilon", "multiplier"}) == "multiplier") return key["multiplier"].number();
    const double found = min_multiplier(epsilon_at, key["epsilon"].number());
    if (!std::isfinite(found)) key["epsilon"].fail("the accountant cannot prove so small a value here: raise it");
    return found;
}

SampledNoise PrivacyTerms::at_multiplier(double multiplier) const { return {is_gaussian, multiplier, replaces, delta}; }

// Laplace noise is calibrated to the L1 distance, which is at most √d times the L2 distance.
double PrivacyTerms::unit_scale(std::size_t dimension) const {
    return is_gaussian ? 1 : std::sqrt(static_cast<double>(dimension));
}

void describe_guarantee(const PrivacyTerms& terms, const Guarantee& guarantee, NamedValues& analysis) {
    const bool is_sample = terms.unit == PrivacyUnit::sample;
    const char* unit = is_sample ? "sample" : "node";
    analysis.set("delta", terms.delta);
    analysis.set("unit", unit);
    analysis.set("adjacency", fmt::format("{} one {}{}", terms.replaces ? "replace" : "add or remove", unit,
                                          guarantee.inferred.empty() ? "" : ", keeping the inferred shape"));
    analysis.set("observer", kObserverNames.at(static_cast<std::size_t>(terms.observer)));
    analysis.set("accountant", guarantee.accountant);
    analysis.note(fmt::format(
        "Epsilon holds at delta = {} when {} is {}{}, and all others stay at their nodes. The shards' sizes and the "
        "shares are public, and stay as they are. Accountant: {}, for {}.",
        terms.delta, is_sample ? "one sample of one node" : "all the data of one node",
        terms.replaces ? "replaced" : "added or removed", guarantee.condition, guarantee.accountant, guarantee.method));
    if (!guarantee.inferred.empty()) {
        analysis.note(fmt::format(
            "Epsilon holds only among data sets that give the same {}: these were inferred from the private rows, and "
            "affect the messages. To remove this restriction, declare `features` and `classes` on the data, and "
            "encode, fill in and scale the rows beforehand, with public constants.",
            fmt::join(guarantee.inferred, ", ")));
    }
    analysis.note(fmt::format(
        "Epsilon covers {}, and functions of them. It does not cover un-noised states, the metrics that read them or "
        "the private rows, or tuning on the same data. Seeded simulation noise is not for deployment.",
        what_is_covered(terms.observer)));
}

}  // namespace hearsay
