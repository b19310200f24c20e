#include "models/learning/runtime/private_run.hpp"

#include <fmt/format.h>

#include "models/network/exchange/client_selection.hpp"
#include "models/privacy/gradient_noise.hpp"
#include "models/privacy/state_noise.hpp"
#include "sim/run/metric.hpp"

namespace hearsay {
namespace {

constexpr const char* kNeedsRounds = "missing: a private run needs it, since the budget is for a number of rounds";

bool stops_by_values(const Stage& stage) { return !stage.agenda.metric.empty() && !stage.agenda.stops_on_cost; }

/// What puts the run outside the proofs for noise on the state; empty if nothing does.
std::string state_noise_obstacle(const Stage& stage) {
    if (stops_by_values(stage)) return "the time of stopping depends on un-noised states; remove stop.metric";
    if (stage.courier.presence().has_churn())
        return "the proof assumes that no node skips a round; remove network.node.churn";
    if (stage.byzantine.exist()) return "the proof assumes that every node is honest; remove network.byzantine";
    if (stage.exchanges->catches_up()) return "the proof assumes that no node skips a round; remove algorithm.catch_up";
    return "";
}

bool timing_changes_counts(const Stage& stage) {
    const Settings stop = stage.context.scenario["stop"];
    const bool stops_by_traffic = stop["metric"] && stop["metric"].text() != "epsilon";
    return stage.setup.is_asynchronous || stage.exchanges->has_deadline() || stage.courier.is_lossy() || stop["time"] ||
           stop["events"] || stops_by_traffic || stage.agenda.spacing.records.by_time;
}

template <class Real>
PrivacyFacts gather_facts(const Stage& stage, const Problem<Real>& problem) {
    const Setup& setup = stage.setup;
    PrivacyFacts facts{
        .rounds = setup.rounds,
        .dimension = setup.dimension,
        .initial_gradients = setup.initial_gradients,
        .is_built_in = stage.algorithm.registry().find(kAlgorithm.name, stage.algorithm.type())->is_built_in,
        .timing_changes_counts = timing_changes_counts(stage),
        .inferred = problem.inferred};
    for (std::uint32_t node = 0; node < setup.nodes; ++node) {
        const auto [blocks, batch] = problem.cycle(node);
        const std::size_t gradients = setup.gradients_per_round
                                          ? setup.gradients_per_round(node, problem.batches_in_pass(node))
                                          : setup.local_steps;
        facts.nodes.push_back({problem.rows_of(node), {blocks, batch}, gradients});
    }
    const Invitations invitations(stage.context.seed(), setup.nodes, setup.clients_per_round);
    // Under churn, whom the server asks depends on the clock.
    if (!invitations.are_for_all() && !setup.is_asynchronous && !stage.courier.presence().has_churn())
        facts.participants = std::bind_front(&Invitations::uniform, invitations);
    return facts;
}

template <class Real>
std::unique_ptr<Mechanism> make_state_noise(const Stage& stage, const PrivacyTerms& terms, Problem<Real>& problem) {
    const PrivacyDesign& design = stage.setup.privacy.value();
    PrivacyFacts facts = gather_facts(stage, problem);
    problem.use_cyclic_batches();
    const Smoothness smoothness = design.needs_smoothness ? problem.smoothness() : Smoothness{};
    facts.public_smoothness = smoothness.for_any_sample;
    facts.seen_smoothness = smoothness.for_this_data;
    facts.obstacle = state_noise_obstacle(stage);
    if (!problem.clips || problem.has_unclipped_term) {
        facts.obstacle =
            "this problem does not clip each sample's gradient; use one with data, and without a regularizer or "
            "buffers";
    }
    return std::make_unique<StateNoise>(terms, design, facts);
}

/// For the mechanisms that refuse a run, where noise on the state gives it no figure.
template <class Real>
void require_provable(const Stage& stage, const Problem<Real>& problem) {
    const Settings& scenario = stage.context.scenario;
    if (!stage.setup.needs_gradient)
        stage.algorithm["privacy"].fail("the noise goes on gradients, and this algorithm takes none: remove this");
    if (!problem.buffer_start.empty()) {
        scenario["problem"].fail(
            "its buffers, such as BatchNorm's running means, read the private rows without noise: use GroupNorm");
    }
    if (stops_by_values(stage)) {
        scenario["stop"]["metric"].fail(
            "the time of stopping would depend on the private data, which no epsilon covers: stop by rounds, time, "
            "bits or epsilon");
    }
}

template <class Real>
std::unique_ptr<Mechanism> make_gradient_noise(const Stage& stage, const PrivacyTerms& terms,
                                               const Problem<Real>& problem) {
    require_provable(stage, problem);
    if (!problem.clips) {
        stage.context.scenario["problem"].fail(
            "has no samples that can be drawn and clipped: use a problem or a model with data, or make a node the "
            "unit");
    }
    const PrivacyFacts facts = gather_facts(stage, problem);
    const auto is_sampled = [](const NodeFacts& node) { return node.cycle.batch < node.rows; };
    if (stage.setup.reuses_batches && std::ranges::any_of(facts.nodes, is_sampled)) {
        stage.context.scenario["problem"]["batch"].fail(fmt::format(
            R"({} takes two gradients on one batch, which the accounting for Poisson batches does not cover: use "full")",
            stage.algorithm.type()));
    }
    const std::optional<PrivacyDesign>& design = stage.setup.privacy;
    if (!design || !design->advance) return std::make_unique<GradientNoise>(terms, facts);
    if (!design->is_memoryless) {
        terms.key["sampling"].fail(
            "this variant keeps an un-noised state, through which a batch shows in later rounds, so sampling has no "
            "proof. Use cyclic, or else pdop, dna_dp's released or gradient, or dpdo's released with gamma 1");
    }
    if (const std::string obstacle = state_noise_obstacle(stage); !obstacle.empty())
        terms.key["sampling"].fail(obstacle);
    return std::make_unique<SampledStateNoise>(terms, *design, facts);
}

template <class Real>
std::unique_ptr<Mechanism> make_mechanism(const Stage& stage, Problem<Real>& problem) {
    const Setup& setup = stage.setup;
    const PrivacyTerms terms(stage.algorithm["privacy"]);
    const Settings rounds = stage.context.scenario["stop"]["rounds"];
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
        return has_cycles ? make_state_noise(stage, terms, problem) : make_gradient_noise(stage, terms, problem);
    require_provable(stage, problem);
    if (stage.byzantine.exist())
        stage.context.scenario["network"]["byzantine"].fail(
            "the proof for a whole node assumes honest nodes: remove this");
    return std::make_unique<NodeNoise>(terms, setup.design_node_privacy(stage, terms), gather_facts(stage, problem));
}

}  // namespace

template <class Real>
void settle_privacy(Stage& stage, Problem<Real>& problem) {
    if (!stage.algorithm["privacy"]) {
        if (stage.setup.privacy) problem.use_cyclic_batches();
        return;
    }
    stage.privacy = make_mechanism(stage, problem);

    Agenda& agenda = stage.agenda;
    const Settings stop = stage.context.scenario["stop"];
    if (agenda.metric != "epsilon" || !stop["above"] || !stage.privacy->obstacle().empty()) return;
    if (!stop["rounds"]) stop["rounds"].fail(kNeedsRounds);
    agenda.rounds = static_cast<std::uint32_t>(stage.privacy->limit_to(agenda.above));
    agenda.metric.clear();
    agenda.checks = {};
}

template <class Real>
void add_dose(Stage& stage, const Dose& dose, std::uint32_t round, std::span<Real> values, std::span<const Real> mask) {
    Release release{dose.key.sender, round - std::size_t{1}, dose.part, dose.batch, dose.scale, {}, {}};
    if (stage.is_audited()) release.clean.assign(values.begin(), values.end());
    DrawKey key = dose.key;
    key.attempt = stage.probe.trial;
    Random random = stage.privacy_streams(key);
    stage.privacy->terms.is_gaussian ? random.add_normal(values, dose.scale) : random.add_laplace(values, dose.scale);
    if (!mask.empty()) kernels<Real>().add_scaled(values.data(), 1, mask.data(), mask.size());
    if (!stage.is_audited()) return;
    release.noisy.assign(values.begin(), values.end());
    for (const auto& listener : stage.release_listeners) listener(release);
    std::ranges::transform(release.noisy, values.data(), [](double value) { return static_cast<Real>(value); });
}

template void settle_privacy(Stage&, Problem<float>&);
template void settle_privacy(Stage&, Problem<double>&);
template void add_dose(Stage&, const Dose&, std::uint32_t, std::span<float>, std::span<const float>);
template void add_dose(Stage&, const Dose&, std::uint32_t, std::span<double>, std::span<const double>);

}  // namespace hearsay
