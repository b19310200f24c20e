#include "models/privacy/mechanisms/accountants.hpp"

#include <fmt/format.h>
#include "models/privacy/mechanisms/gradient_noise.hpp"
#include "models/privacy/mechanisms/state_noise.hpp"

namespace hearsay {
namespace {

/// What puts the run outside the proofs for noise on the state; empty if nothing does.
std::string state_noise_obstacle(const PrivacyRequest& request) {
    if (request.stops_by_values) return "the time of stopping depends on un-noised states; remove stop.metric";
    if (request.has_churn) return "the proof assumes that no node skips a round; remove network.node.churn";
    if (request.has_faulty_nodes) return "the proof assumes that every node is honest; remove network.byzantine";
    if (request.skips_rounds) return "the proof assumes that no node skips a round; remove algorithm.catch_up";
    return "";
}

void require_state_noise_terms(const PrivacyRequest& request) {
    if (request.terms.observer == Adversary::models)
        request.terms.key["observer"].fail(
            "this algorithm's own models have no noise, only its messages: use eavesdropper");
    require_rounds(request.scenario);
}

/// With cyclic batches a run outside the proof gets no epsilon. The other accountants refuse it.
void require_provable(const PrivacyRequest& request) {
    if (!request.takes_gradients)
        request.terms.key.fail("the noise is added to gradients, and this algorithm computes none: remove this key");
    if (request.has_buffers) {
        request.scenario["problem"].fail(
            "its buffers, such as BatchNorm's running means, read the private rows without noise: use GroupNorm");
    }
    if (request.stops_by_values) {
        request.scenario["stop"]["metric"].fail(
            "the time of stopping would depend on the private data, which no epsilon covers: stop by rounds, time, "
            "bits or epsilon");
    }
}

void require_poisson_batches(const PrivacyRequest& request) {
    require_provable(request);
    const Settings problem = request.scenario["problem"];
    if (!request.clips) {
        problem.fail(
            "has no samples that can be drawn and clipped: use a problem or a model with data, or set privacy.unit to "
            "node");
    }
    const auto is_sampled = [](const NodeFacts& node) { return node.cycle.batch < node.rows; };
    if (request.reuses_batches && std::ranges::any_of(request.facts.nodes, is_sampled)) {
        problem["batch"].fail(fmt::format(
            R"({} takes two gradients on one batch, which the accounting for Poisson batches does not cover: use "full")",
            request.scenario["algorithm"].type()));
    }
}

std::unique_ptr<Mechanism> account_whole_node(const PrivacyRequest& request) {
    if (request.terms.unit != PrivacyUnit::node) return nullptr;
    if (!request.whole_node)
        request.terms.key["unit"].fail(
            "this algorithm has no proof for a whole node: use sample, or else fedavg or decor");
    require_rounds(request.scenario);
    require_provable(request);
    if (request.has_faulty_nodes)
        request.scenario["network"]["byzantine"].fail(
            "the proof for a whole node assumes honest nodes: remove this key");
    return std::make_unique<NodeNoise>(request.terms, request.whole_node(), request.facts);
}

std::unique_ptr<Mechanism> account_cyclic_state(const PrivacyRequest& request) {
    if (!request.state_noise || request.terms.asks_for_sampling("poisson")) return nullptr;
    require_state_noise_terms(request);
    PrivacyFacts facts = request.facts;
    request.use_cyclic_batches(facts, request.state_noise->needs_smoothness);
    facts.obstacle = state_noise_obstacle(request);
    if (!request.clips || request.has_unclipped_term) {
        facts.obstacle =
            "this problem does not clip each sample's gradient; use one with data, and without a regularizer or "
            "buffers";
    }
    return std::make_unique<StateNoise>(request.terms, *request.state_noise, facts);
}

std::unique_ptr<Mechanism> account_sampled_state(const PrivacyRequest& request) {
    if (!request.state_noise || !request.state_noise->advance) return nullptr;
    require_state_noise_terms(request);
    require_poisson_batches(request);
    const Settings sampling = request.terms.key["sampling"];
    if (!request.state_noise->is_memoryless) {
        sampling.fail(
            "this variant keeps an un-noised state, through which a batch affects later rounds, so sampling has no "
            "proof. Use cyclic, or else pdop, dna_dp's released or gradient, or dpdo's released with gamma 1");
    }
    if (const std::string obstacle = state_noise_obstacle(request); !obstacle.empty()) sampling.fail(obstacle);
    return std::make_unique<SampledStateNoise>(request.terms, *request.state_noise, request.facts);
}

std::unique_ptr<Mechanism> account_sampled_gradients(const PrivacyRequest& request) {
    require_poisson_batches(request);
    return std::make_unique<GradientNoise>(request.terms, request.facts);
}

}  // namespace

void require_rounds(const Settings& scenario) {
    const Settings rounds = scenario["stop"]["rounds"];
    if (!rounds) rounds.fail("missing: a private run needs this key, since the budget is for a number of rounds");
}

std::unique_ptr<Mechanism> make_mechanism(const PrivacyRequest& request) {
    const PrivacyTerms& terms = request.terms;
    if (!request.state_noise) {
        terms.refuse({"smoothness"}, "this algorithm's guarantee needs none: remove it");
        if (terms.asks_for_sampling("cyclic"))
            terms.key["sampling"].fail("cyclic is for algorithms that declare a sensitivity: use poisson");
    }
    for (const Component& component : request.scenario.registry().components()) {
        if (component.kind != kAccountant.name) continue;
        std::unique_ptr<Mechanism> mechanism = (*component.factory(kAccountant))(request);
        if (!mechanism) continue;
        request.scenario.note_use(component);
        return mechanism;
    }
    terms.key.fail("no accountant has a proof for this run: remove this key");
}

void add_accountants(Registry& registry) {
    registry.add(kAccountant, "whole_node",
                 "Used if privacy.unit is node: the algorithm's own proof for a node's whole data", {},
                 account_whole_node);
    registry.add(kAccountant, "cyclic_state",
                 "Used for noise on the state with cyclic batches: the algorithm's sensitivity bounds", {},
                 account_cyclic_state);
    registry.add(kAccountant, "sampled_state",
                 "Used for noise on the state with Poisson batches: those bounds, amplified by sampling", {},
                 account_sampled_state);
    registry.add(kAccountant, "sampled_gradients",
                 "Used for all other private runs: noise on clipped gradients of Poisson batches, as in DP-SGD", {},
                 account_sampled_gradients);
}

}  // namespace hearsay
