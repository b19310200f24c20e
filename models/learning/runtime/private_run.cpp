#include "models/learning/runtime/private_run.hpp"

#include <fmt/format.h>

#include "models/network/runtime/client_selection.hpp"
#include "models/privacy/mechanisms/gradient_noise.hpp"
#include "models/privacy/mechanisms/state_noise.hpp"
#include "sim/run/metric.hpp"

namespace hearsay {
namespace {

constexpr const char* kNeedsRounds = "missing: a private run needs it, since the budget is for a number of rounds";

bool stops_by_values(const RunEnvironment& environment) {
    return !environment.agenda.metric.empty() && !environment.agenda.stops_on_cost;
}

/// What puts the run outside the proofs for noise on the state; empty if nothing does.
std::string state_noise_obstacle(const RunEnvironment& environment) {
    if (stops_by_values(environment)) return "the time of stopping depends on un-noised states; remove stop.metric";
    if (environment.transport.availability().has_churn())
        return "the proof assumes that no node skips a round; remove network.node.churn";
    if (environment.byzantine.exist()) return "the proof assumes that every node is honest; remove network.byzantine";
    if (environment.exchanges->catches_up())
        return "the proof assumes that no node skips a round; remove algorithm.catch_up";
    return "";
}

bool timing_changes_counts(const RunEnvironment& environment) {
    const Settings stop = environment.context.scenario["stop"];
    const bool stops_by_traffic = stop["metric"] && stop["metric"].text() != "epsilon";
    return environment.setup.is_asynchronous || environment.exchanges->has_deadline() ||
           environment.transport.is_lossy() || stop["time"] || stop["events"] || stops_by_traffic ||
           environment.agenda.spacing.records.by_time;
}

template <class Real>
PrivacyFacts gather_facts(const RunEnvironment& environment, const Problem<Real>& problem) {
    const Setup& setup = environment.setup;
    PrivacyFacts facts{
        .rounds = setup.rounds,
        .dimension = setup.dimension,
        .initial_gradients = setup.initial_gradients,
        .is_built_in =
            environment.algorithm.registry().find(kAlgorithm.name, environment.algorithm.type())->is_built_in,
        .timing_changes_counts = timing_changes_counts(environment),
        .inferred = problem.inferred};
    for (std::uint32_t node = 0; node < setup.nodes; ++node) {
        const auto [blocks, batch] = problem.cycle(node);
        const std::size_t gradients = setup.gradients_per_round
                                          ? setup.gradients_per_round(node, problem.batches_in_pass(node))
                                          : setup.local_steps;
        facts.nodes.push_back({problem.rows_of(node), {blocks, batch}, gradients});
    }
    const ClientSelection selection(environment.context.seed(), setup.nodes, setup.clients_per_round);
    // Under churn, whom the server asks depends on the clock.
    if (!selection.are_for_all() && !setup.is_asynchronous && !environment.transport.availability().has_churn())
        facts.participants = std::bind_front(&ClientSelection::uniform, selection);
    return facts;
}

template <class Real>
std::unique_ptr<Mechanism> make_state_noise(const RunEnvironment& environment, const PrivacyTerms& terms,
                                            Problem<Real>& problem) {
    const PrivacyDesign& design = environment.setup.privacy.value();
    PrivacyFacts facts = gather_facts(environment, problem);
    problem.use_cyclic_batches();
    const Smoothness smoothness = design.needs_smoothness ? problem.smoothness() : Smoothness{};
    facts.public_smoothness = smoothness.for_any_sample;
    facts.seen_smoothness = smoothness.for_this_data;
    facts.obstacle = state_noise_obstacle(environment);
    if (!problem.clips || problem.has_unclipped_term) {
        facts.obstacle =
            "this problem does not clip each sample's gradient; use one with data, and without a regularizer or "
            "buffers";
    }
    return std::make_unique<StateNoise>(terms, design, facts);
}

/// For the mechanisms that refuse a run, where noise on the state gives it no figure.
template <class Real>
void require_provable(const RunEnvironment& environment, const Problem<Real>& problem) {
    const Settings& scenario = environment.context.scenario;
    if (!environment.setup.needs_gradient)
        environment.algorithm["privacy"].fail(
            "the noise goes on gradients, and this algorithm takes none: remove this");
    if (!problem.buffer_start.empty()) {
        scenario["problem"].fail(
            "its buffers, such as BatchNorm's running means, read the private rows without noise: use GroupNorm");
    }
    if (stops_by_values(environment)) {
        scenario["stop"]["metric"].fail(
            "the time of stopping would depend on the private data, which no epsilon covers: stop by rounds, time, "
            "bits or epsilon");
    }
}

template <class Real>
std::unique_ptr<Mechanism> make_gradient_noise(const RunEnvironment& environment, const PrivacyTerms& terms,
                                               const Problem<Real>& problem) {
    require_provable(environment, problem);
    if (!problem.clips) {
        environment.context.scenario["problem"].fail(
            "has no samples that can be drawn and clipped: use a problem or a model with data, or make a node the "
            "unit");
    }
    const PrivacyFacts facts = gather_facts(environment, problem);
    const auto is_sampled = [](const NodeFacts& node) { return node.cycle.batch < node.rows; };
    if (environment.setup.reuses_batches && std::ranges::any_of(facts.nodes, is_sampled)) {
        environment.context.scenario["problem"]["batch"].fail(fmt::format(
            R"({} takes two gradients on one batch, which the accounting for Poisson batches does not cover: use "full")",
            environment.algorithm.type()));
    }
    const std::optional<PrivacyDesign>& design = environment.setup.privacy;
    if (!design || !design->advance) return std::make_unique<GradientNoise>(terms, facts);
    if (!design->is_memoryless) {
        terms.key["sampling"].fail(
            "this variant keeps an un-noised state, through which a batch shows in later rounds, so sampling has no "
            "proof. Use cyclic, or else pdop, dna_dp's released or gradient, or dpdo's released with gamma 1");
    }
    if (const std::string obstacle = state_noise_obstacle(environment); !obstacle.empty())
        terms.key["sampling"].fail(obstacle);
    return std::make_unique<SampledStateNoise>(terms, *design, facts);
}

template <class Real>
std::unique_ptr<Mechanism> make_mechanism(const RunEnvironment& environment, Problem<Real>& problem) {
    const Setup& setup = environment.setup;
    const PrivacyTerms terms(environment.algorithm["privacy"]);
    const Settings rounds = environment.context.scenario["stop"]["rounds"];
    const bool has_cycles = setup.privacy && !terms.asks_for_sampling("poisson");
    const bool noises_state = has_cycles || (setup.privacy && setup.privacy->advance);
    if (!setup.privacy) terms.refuse({"smoothness"}, "this algorithm's guarantee needs none: remove it");
    if (!setup.privacy && terms.asks_for_sampling("cyclic"))
        terms.key["sampling"].fail("cyclic is for algorithms that declare a sensitivity: use poisson");
    if (terms.unit == PrivacyUnit::node && !setup.design_node_privacy)
        terms.key["unit"].fail("this algorithm has no proof for a whole node: use sample, or else fedavg or decor");
    if (noises_state && terms.observer == Adversary::models)
        terms.key["observer"].fail("this algorithm's own models have no noise, only its messages: use eavesdropper");
    if ((noises_state || terms.unit == PrivacyUnit::node) && !rounds) rounds.fail(kNeedsRounds);

    if (terms.unit == PrivacyUnit::sample)
        return has_cycles ? make_state_noise(environment, terms, problem)
                          : make_gradient_noise(environment, terms, problem);
    require_provable(environment, problem);
    if (environment.byzantine.exist())
        environment.context.scenario["network"]["byzantine"].fail(
            "the proof for a whole node assumes honest nodes: remove this");
    return std::make_unique<NodeNoise>(terms, setup.design_node_privacy(environment, terms),
                                       gather_facts(environment, problem));
}

}  // namespace

template <class Real>
void settle_privacy(RunEnvironment& environment, Problem<Real>& problem) {
    if (!environment.algorithm["privacy"]) {
        if (environment.setup.privacy) problem.use_cyclic_batches();
        return;
    }
    environment.privacy = make_mechanism(environment, problem);

    Agenda& agenda = environment.agenda;
    const Settings stop = environment.context.scenario["stop"];
    if (agenda.metric != "epsilon" || !stop["above"] || !environment.privacy->obstacle().empty()) return;
    if (!stop["rounds"]) stop["rounds"].fail(kNeedsRounds);
    agenda.rounds = static_cast<std::uint32_t>(environment.privacy->limit_to(agenda.above));
    agenda.metric.clear();
    agenda.checks = {};
}

template <class Real>
void add_privacy_noise(RunEnvironment& environment, const NoiseScale& noise, std::uint32_t round,
                       std::span<Real> values, std::span<const Real> mask) {
    Release release{noise.key.sender, round - std::size_t{1}, noise.part, noise.batch, noise.scale, {}, {}};
    if (environment.is_audited()) release.clean.assign(values.begin(), values.end());
    DrawKey key = noise.key;
    key.attempt = environment.probe.trial;
    Random random = environment.privacy_streams(key);
    environment.privacy->terms.is_gaussian ? random.add_normal(values, noise.scale)
                                           : random.add_laplace(values, noise.scale);
    if (!mask.empty()) kernels<Real>().add_scaled(values.data(), 1, mask.data(), mask.size());
    if (!environment.is_audited()) return;
    release.noisy.assign(values.begin(), values.end());
    for (const auto& listener : environment.release_listeners) listener(release);
    std::ranges::transform(release.noisy, values.data(), [](double value) { return static_cast<Real>(value); });
}

template void settle_privacy(RunEnvironment&, Problem<float>&);
template void settle_privacy(RunEnvironment&, Problem<double>&);
template void add_privacy_noise(RunEnvironment&, const NoiseScale&, std::uint32_t, std::span<float>,
                                std::span<const float>);
template void add_privacy_noise(RunEnvironment&, const NoiseScale&, std::uint32_t, std::span<double>,
                                std::span<const double>);

}  // namespace hearsay
