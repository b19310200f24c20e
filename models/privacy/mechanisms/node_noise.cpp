#include "models/privacy/mechanisms/node_noise.hpp"

#include <algorithm>

#include "sim/base/error.hpp"

namespace hearsay {

NodeNoise::NodeNoise(const PrivacyTerms& given, NodeDesign design, const PrivacyFacts& facts)
    : Mechanism(given),
      design_(std::move(design)),
      rounds_(facts.rounds),
      paid_rounds_(facts.rounds),
      multiplier_(terms.multiplier([this](double multiplier) { return design_.epsilon(multiplier, rounds_); })),
      scale_(multiplier_ * terms.clip * terms.unit_scale(facts.dimension)),
      latest_rounds_(design_.server ? 1 : facts.nodes.size()) {
    terms.refuse({"releases"},
                 "with a node as the unit, each round is one release: remove this key, and set stop.rounds");
    design_.guarantee.inferred = facts.inferred;
}

std::optional<NoiseScale> NodeNoise::begin_release(std::uint32_t node, std::uint32_t round,
                                                   std::optional<std::size_t> /*part*/) {
    const std::uint32_t before = std::exchange(latest_rounds_[design_.server ? 0 : node], round);
    ensure(before < round && round <= paid_rounds_, "a node releases once in each round that is paid for");
    return NoiseScale{{node, 0, round}, scale_, 0, round - std::size_t{1}};
}

double NodeNoise::spent() const { return spent_in(paid_rounds_); }

double NodeNoise::spent_in(std::size_t rounds) const {
    const std::size_t released = count_may_leak_ ? paid_rounds_ : std::ranges::max(latest_rounds_);
    return compute_epsilon(std::min(rounds, released));
}

// Discretisation error could otherwise give part of the run a slightly higher epsilon than the whole.
double NodeNoise::compute_epsilon(std::size_t rounds) const {
    return std::min(design_.epsilon(multiplier_, rounds), design_.epsilon(multiplier_, paid_rounds_));
}

std::size_t NodeNoise::limit_to(double budget) {
    const auto epsilon_of = [this](std::size_t rounds) { return design_.epsilon(multiplier_, rounds); };
    return paid_rounds_ = affordable_rounds(epsilon_of, rounds_, budget);
}

void NodeNoise::describe(NamedValues& analysis) const {
    analysis.set("epsilon", compute_epsilon(paid_rounds_));
    analysis.set("releases", static_cast<double>(paid_rounds_));
    analysis.set("multiplier", multiplier_);
    analysis.set("noise_scale", scale_);
    analysis.set("sampling_rate", design_.rate);
    describe_guarantee(terms, design_.guarantee, analysis);
    for (const std::string& note : design_.notes) analysis.note(note);
    note_paid_rounds(paid_rounds_, rounds_, analysis);
}

void NodeNoise::visit(StateVisit& state) {
    state.require_same("multiplier", multiplier_, "its noise was calibrated to another number of rounds");
    state.keep("latest_rounds", latest_rounds_);
}

Claim NodeNoise::claim(std::uint32_t node) const {
    const double bound = (terms.replaces ? 2 : 1) * terms.clip;
    Claim claim{design_.server.value_or(node), [bound](const Release&) { return bound; }, design_.rate};
    if (design_.pooling) claim.pooling = std::bind_front(design_.pooling, multiplier_, node);
    return claim;
}

}  // namespace hearsay
