#include "models/learning/runtime/learning_world.hpp"

#include <fmt/format.h>
#include "models/coding/message_parts.hpp"
#include "models/learning/metrics/growth.hpp"
#include "models/learning/problems/relays.hpp"
#include "models/learning/runtime/conservation.hpp"
#include "models/learning/runtime/partial_delivery.hpp"
#include "models/network/mixing/graph_analysis.hpp"

namespace hearsay {
namespace {

Activation ring_activation(std::uint32_t nodes) {
    const auto links = [nodes](std::uint32_t /*round*/) {
        std::vector<Edge> edges;
        for (std::uint32_t node = 0; node < nodes && nodes > 1; ++node) edges.push_back({node, (node + 1) % nodes});
        return edges;
    };
    return {.edges = links, .one_way = true};
}

template <class Real>
RunFacts facts_of(const Problem<Real>& problem, const Network& network, const StopCondition& stop) {
    const std::size_t nodes = network.topology.workers();
    const auto smoothness = [&problem](bool for_any_sample) {
        const Smoothness bounds = problem.smoothness();
        return for_any_sample ? bounds.for_any_sample : bounds.for_this_data;
    };
    return {.is_private = network.context.is_private(),
            .nodes = nodes,
            .tiers = network.topology.tiers(),
            .dimension = problem.dimension,
            .shape = problem.shape,
            .has_common_start = problem.has_common_start(),
            .batches_in_pass = std::max<std::size_t>(problem.rows / nodes / problem.rows_per_gradient, 1),
            .rounds = stop.rounds == kNoRound ? 0 : stop.rounds,
            .start = [&problem]() -> Vector<double> { return problem.start(0).template cast<double>(); },
            .smoothness = smoothness};
}

template <class Real>
NodeServices<Real> make_services(Network& network, const StopCondition& stop) {
    RunContext& context = network.context;
    Byzantine byzantine(network.topology.workers(), context);  // first, since f leaves out the faulty nodes
    ProblemPtr<Real> problem = make_problem<Real>(network.topology, context);
    const RunFacts facts = facts_of(*problem, network, stop);
    return {network, stop, std::move(byzantine), facts, std::move(problem)};
}

}  // namespace

template <class Real>
LearningWorld<Real>::LearningWorld(RunContext& context)
    : RecordedWorld(context), services(make_services<Real>(network, stop)) {
    const SimulatedSize size = services.simulated_size;
    if (SummingMedium* medium = network.transport.summing_medium()) {
        medium->channel_uses = [size, dimension = services.setup.dimension](const Message& answer) {
            return size.scale(Bits{decoded_length(answer.payload, dimension)}).count;
        };
    }
    if (!size.is_real())
        services.cautions.push_back(
            fmt::format("had the simulated traffic of {} parameters", fmt::group_digits(size.simulated)));
    // Before a private algorithm tabulates its steps.
    if (const Settings key = services.algorithm["privacy"])
        key.require_memory(64 * static_cast<double>(services.setup.rounds), "accounting for this many rounds");
}

template <class Real>
void LearningWorld<Real>::configure_exchanges(bool catches_up) {
    constexpr std::size_t kMessageOverhead = 150;
    const bool resends = services.setup.conserved_sum != nullptr && network.transport.summing_medium() == nullptr;
    network.exchanges.configure(services.algorithm,
                                {resends ? OnMissing::retransmit : OnMissing::keep_own, catches_up,
                                 services.setup.scheduling.has_own_condition},
                                services.setup.dimension * sizeof(Real) + kMessageOverhead);
}

template <class Real>
void LearningWorld<Real>::configure_mixing() {
    const Numbers& shares = services.problem->claimed_shares();
    const Graph& graph = network.topology.graph;
    const Settings keys = services.scenario["network"];
    const NetworkTraits& traits = services.setup.network;
    MixingSequence& mixing = services.mixing.emplace(
        keys["weights"], graph, traits.uses_ring_alone ? ring_activation(graph.nodes()) : network.make_activation(),
        shares, traits.corrects_imbalance);
    if (!services.relative_shares.are_equal() && keeps_shares(mixing, graph, shares))
        services.conserved_weights = services.relative_shares;

    // No weights can balance one-way links that change from round to round.
    const bool has_default_weights = keys["weights"].type() == kDefaultWeights;
    const bool relies_on_balance = traits.uses_weights && !traits.corrects_imbalance;
    if (has_default_weights && relies_on_balance && mixing.period() != 1 && !keeps_shares(mixing, graph, shares))
        services.cautions.emplace_back("aimed at another optimum, since its one-way links change");
}

template <class Real>
void LearningWorld<Real>::configure(RoundDefinition rounds, ModelSource<Real> model_of, const MemoryUse& memory) {
    require_fit(services, services.problem->has_gradient);
    if (network.transport.allows_partial()) configure_partial_delivery(services);
    if (network.transport.summing_medium() != nullptr) require_fit_for_sums(services, services.buffers.are_sent());
    for (const std::uint32_t node : network.context.faulty_nodes) {
        if (services.byzantine.attack.flips_labels && !services.problem->flip_labels(node))
            services.scenario["network"]["byzantine"]["attack"].fail(
                "needs a problem with classes: choose another attack");
    }
    configure_privacy(services, *this);
    const MemoryTraits& kept = services.setup.memory;
    if (kept.worker_state + kept.fixed_state > 0) services.states.prepare(network.topology.graph.nodes());
    models_.emplace(services, rounds, std::move(model_of));
    record(rounds, models_->options(), *models_, services.setup.analysis.logs);
    services.reports.prepare(logs, services.setup.analysis.publishes);
    require_memory(services, memory, sizeof(Real), *recorder);
    network.transport.resend_phases(services.setup.network.reliable_kinds);
}

template <class Real>
void LearningWorld<Real>::allow_threads() {
    const Problem<Real>& problem = *services.problem;
    const bool pays = problem.work_per_row * static_cast<double>(problem.rows_per_gradient) >= kWorthATask;
    if (Workers* workers = pays ? services.workers() : nullptr)
        services.tasks.use_threads(*workers, network.topology.graph.nodes());
}

template <class Real>
NamedValues LearningWorld<Real>::analyze() {
    NamedValues analysis = RecordedWorld::analyze();
    describe_learning(services, recorder->rounds(), analysis);
    return analysis;
}

template <class Real>
void LearningWorld<Real>::visit_models(StateVisit& state) {
    services.tasks.join_all();
    RecordedWorld::visit_models(state);
    state.keep("models", *models_, "buffers", services.buffers, "reports", services.reports, "has_worked",
               services.has_worked);
    services.states.visit(state);
    if (services.mixing) state.keep("mixing", *services.mixing);
    if (services.privacy) state.keep("privacy", *services.privacy);
    if (services.setup.scheduling.visit_shared) services.setup.scheduling.visit_shared(state);
}

// A node's update is otherwise tested only when its compute time ends, which may be too late.
template <class Real>
Outcome LearningWorld<Real>::outcome_at_stop() {
    services.tasks.join_all();
    for (const NodeProgress* agent : recorder->nodes()) {
        if (!is_finite(models_->model_of(agent->node)) && !services.byzantine.is_faulty(agent->node))
            services.diverge(agent->node, agent->updates);
    }
    return {};
}

template <class Real>
Measurements LearningWorld<Real>::finish() {
    services.tasks.join_all();
    std::uint64_t digest = 0;
    for (const NodeProgress* agent : recorder->nodes()) {
        const Vector<Real>& x = models_->model_of(agent->node);
        if (is_finite(x)) digest = hash_words({digest, hash_values(span_of(x))});
    }
    const bool has_diverged = kernel_.outcome().value().status == Status::diverged;
    if (!has_diverged) kernel_.fingerprint().seal(digest);
    if (services.privacy && (has_diverged || has_ended_by_values())) services.privacy->note_adaptive_count();
    Measurements measured = RecordedWorld::finish();
    if (services.privacy) services.privacy->revise(measured.revised);
    return measured;
}

template <class Real>
void LearningWorld<Real>::remark(Measurements& measured) {
    if (has_blown_up(measured.rows[0], measured.last) || models_->has_unrecorded_loss_blown_up()) {
        kernel_.fail_afterwards({Status::diverged,
                                 "it blew up: the loss or the nodes' spread is finite, but has grown more than "
                                 "a millionfold; try a smaller step"});
    }
    // A budget, or a number of events, may end a run at its start on purpose.
    const bool has_run_out = end_time() >= stop.time || (stop.rounds > 0 && recorder->all_halted());
    if (has_run_out && !services.has_worked)
        kernel_.fail_afterwards({Status::stalled, "no node ever finished its work for a round"});

    if (kernel_.outcome().value().status != Status::diverged)
        remark_on_growth(schedule.spacing.records.by_time, measured);
    measured.cautions.insert(measured.cautions.end(), services.cautions.begin(), services.cautions.end());
    remark_on_conservation(services, measured);
    models_->remark(measured);
}

template <class Real>
void LearningWorld<Real>::require_proof(std::uint32_t node) const {
    const Settings key = services.algorithm["privacy"];
    if (!services.privacy) key.fail("missing: an audit needs a private run");
    if (const std::string obstacle = services.privacy->obstacle(); !obstacle.empty())
        key.fail(fmt::format("there is no bound to audit: {}", obstacle));
    if (node >= services.setup.nodes)
        throw InputError(fmt::format("--node: expected a node below {}", services.setup.nodes));
}

template <class Real>
bool LearningWorld<Real>::probe(const Probe& probe) {
    require_proof(probe.node);
    services.probe = probe;
    return probe.canary == Canary::original ||
           services.problem->plant(probe.node, probe.canary, services.privacy->terms.unit);
}

template <class Real>
Claim LearningWorld<Real>::claim(std::uint32_t node) const {
    require_proof(node);
    const PrivacyTerms& terms = services.privacy->terms;
    Claim claim = services.privacy->claim(node);
    claim.is_gaussian = terms.is_gaussian;
    claim.replaces = terms.replaces;
    claim.delta = terms.delta;
    return claim;
}

template <class Real>
double LearningWorld<Real>::work(double rounds) const {
    constexpr double kSetUp = 2e7;
    constexpr double kCallOfScript = 1e6;
    const Problem<Real>& problem = *services.problem;
    const double calls =
        services.scenario.scripted().empty() ? 0 : 100 + rounds * static_cast<double>(services.setup.nodes);
    return kSetUp + static_cast<double>(problem.rows) * problem.work_per_row + rounds * models_->work_of_round() +
           calls * kCallOfScript;
}

// A sealed fingerprint would cover the un-noised states too.
template <class Real>
std::uint64_t LearningWorld<Real>::view() {
    if (services.setup.privacy.hides_clients)
        return hash_values(span_of(models_->model_of(recorder->rounds().first_node)));
    kernel_.fingerprint().seal(0);
    return kernel_.fingerprint().current().payload;
}

template class LearningWorld<float>;
template class LearningWorld<double>;

}  // namespace hearsay
