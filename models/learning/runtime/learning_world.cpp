#include "models/learning/runtime/learning_world.hpp"

#include <fmt/format.h>

#include "models/learning/metrics/conservation.hpp"
#include "models/learning/runtime/private_run.hpp"
#include "models/learning/runtime/validation.hpp"
#include "models/network/mixing/graph_analysis.hpp"

namespace hearsay {
namespace {

Exchanges::Defaults exchange_defaults(const RunEnvironment& environment) {
    const Setup& setup = environment.setup;
    const bool can_resend = !setup.is_asynchronous && environment.summing == nullptr;
    // The proofs for noise on the state assume that no round is skipped.
    const bool has_state_noise = setup.is_private && setup.privacy;
    return {.on_missing = setup.conserved_sum != nullptr && can_resend ? OnMissing::retransmit : OnMissing::keep_own,
            .catches_up = !setup.needs_server && !has_state_noise};
}

/// Whether the largest client's mean weight falls a tenth below its share, if the sampled shares are scaled to sum
/// to 1.
bool is_sampling_biased(const Numbers& shares, std::size_t clients_per_round) {
    if (clients_per_round == 0 || clients_per_round >= shares.size()) return false;
    const double largest = std::ranges::max(shares);
    const auto clients = static_cast<double>(shares.size());
    const auto sampled = static_cast<double>(clients_per_round);
    const double others = (sampled - 1) * (1 - largest) / (clients - 1);
    return sampled / clients / (largest + others) < 0.9;
}

}  // namespace

template <class Real>
LearningWorld<Real>::LearningWorld(const Settings& algorithm, RunContext& context)
    : services(algorithm, context, kernel_) {
    Setup& setup = services.setup;
    setup.dimension = services.problem->dimension;
    if (services.summing != nullptr) services.summing->dimension = setup.dimension;
    setup.batches_in_pass =
        std::max<std::size_t>(services.problem->rows / setup.nodes / services.problem->rows_per_gradient, 1);
    setup.start = [this]() -> Vector<double> { return services.problem->start(0).template cast<double>(); };
    setup.smoothness = [this](bool for_any_sample) {
        const Smoothness bounds = services.problem->smoothness();
        return for_any_sample ? bounds.for_any_sample : bounds.for_this_data;
    };
    // Before a private algorithm tabulates its steps.
    if (const Settings key = algorithm["privacy"])
        key.require_memory(64 * static_cast<double>(setup.rounds), "accounting for this many rounds");
    last_time_ = services.agenda.time;
    last_event_ = services.agenda.events;
}

template <class Real>
void LearningWorld<Real>::settle(StateSize state) {
    const Setup& setup = services.setup;
    services.exchanges.emplace(services.algorithm, exchange_defaults(services), services.topology.graph, kernel_,
                               services.transport, setup.dimension * sizeof(Real) + 150);
    require_fit(services, services.problem->has_gradient);
    if (setup.is_asynchronous && services.buffers.are_sent())
        services.context.scenario["problem"]["buffers"].fail(R"(can be sent in rounds only: use "local")");
    if (services.summing != nullptr) require_sums_to_suffice(services, services.buffers.are_sent());
    if (services.byzantine.exist()) settle_attack();
    services.relative_shares = NodeWeights(services.problem->claimed_shares());
    if (!setup.needs_server && !setup.is_asynchronous) settle_mixing();
    if (setup.rescales_shares && is_sampling_biased(services.problem->claimed_shares(), setup.clients_per_round))
        services.cautions.emplace_back("aimed at another optimum, since sampling underweights large clients");
    settle_privacy(services, *services.problem);
    services.recorder.emplace(services);
    require_memory(services, state, sizeof(Real), services.recorder->columns());
    services.transport.resend_phases(setup.reliable_kinds);
}

template <class Real>
void LearningWorld<Real>::settle_mixing() {
    const Graph& graph = services.topology.graph;
    const Numbers& shares = services.problem->claimed_shares();
    services.mixing.emplace(services.context.scenario["network"], graph, shares, services.context,
                            services.setup.corrects_imbalance);
    if (!services.relative_shares.are_equal() && keeps_shares(*services.mixing, graph, shares))
        services.conserved_weights = services.relative_shares;
    // No weights can balance one-way links that change from round to round.
    const bool has_default_weights = services.context.scenario["network"]["weights"].type() == kDefaultWeights;
    const bool relies_on_balance = services.setup.uses_weights && !services.setup.corrects_imbalance;
    if (has_default_weights && relies_on_balance && services.mixing->period() != 1 &&
        !keeps_shares(*services.mixing, graph, shares))
        services.cautions.emplace_back("aimed at another optimum, since its one-way links change");
}

template <class Real>
void LearningWorld<Real>::settle_attack() {
    const Settings key = services.context.scenario["network"]["byzantine"]["attack"];
    const Attack& attack = services.byzantine.attack;
    if (attack.is_omniscient() && services.setup.is_asynchronous)
        key.fail(
            "needs the honest vectors of a round, and this algorithm has none: use sign_flip, gaussian or label_flip");
    for (const std::uint32_t node : services.context.faulty_nodes) {
        if (attack.flips_labels && !services.problem->flip_labels(node))
            key.fail("needs a problem with classes: choose another");
    }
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
        services.context.scenario.scripted().empty() ? 0 : 100 + rounds * static_cast<double>(services.setup.nodes);
    return kSetUp + static_cast<double>(problem.rows) * problem.work_per_row +
           rounds * services.recorder->work_of_round() + calls * kCallOfScript;
}

// A sealed fingerprint would cover the un-noised states too.
template <class Real>
std::uint64_t LearningWorld<Real>::view() {
    if (services.setup.hides_clients) return hash_values(span_of(services.recorder->agents()[0]->model()));
    kernel_.fingerprint().seal(0);
    return kernel_.fingerprint().current().payload;
}

template <class Real>
NamedValues LearningWorld<Real>::analyze() {
    const Problem<Real>& problem = *services.problem;
    const Settings& scenario = services.context.scenario;
    NamedValues analysis;
    for (const std::string& reading : services.context.inputs.readings()) analysis.note(reading);
    describe_topology(services.topology, scenario["network"]["topology"], analysis);
    services.transport.medium().describe(analysis);
    analysis.set("dimension", static_cast<double>(services.setup.dimension));
    if (problem.rows > 0) {
        analysis.set("test_rows", static_cast<double>(problem.test_rows - problem.validation_rows));
        analysis.set("validation_rows", static_cast<double>(problem.validation_rows));
    }
    if (problem.classifies && problem.rows > 0 && !problem.has_test_data)
        analysis.note("There is no problem.test_data, so accuracy is on the training rows.");
    const bool resends = services.exchanges->on_missing() == OnMissing::retransmit;
    const bool loses_messages = (services.transport.is_lossy() && !resends) || services.exchanges->has_deadline() ||
                                services.availability().has_churn();
    const auto curvature = [&] {
        const double least = problem.strong_convexity;
        return std::pair(least, least > 0 ? problem.smoothness().for_this_data.value_or(0) : 0);
    };
    Conditions conditions{services.topology.graph,
                          {},
                          loses_messages,
                          problem.is_convex,
                          problem.is_smooth,
                          curvature,
                          services.relative_shares.are_equal()};
    if (services.mixing && services.setup.uses_weights) {
        conditions.mixing = examine(*services.mixing, services.topology.graph, problem.claimed_shares());
        describe_mixing(conditions.mixing, analysis);
        if (!services.setup.corrects_imbalance) describe_imbalance(conditions.mixing, problem.has_gradient, analysis);
    } else if (scenario["network"]["weights"].type() != kDefaultWeights) {
        analysis.note(fmt::format("{} does not use network.weights.", services.algorithm.type()));
    }
    if (const std::vector<std::uint32_t>& faulty = services.context.faulty_nodes; !faulty.empty()) {
        analysis.set("faulty_nodes", Numbers(faulty.begin(), faulty.end()));
        analysis.note(
            fmt::format("{} of {} nodes are faulty. The loss and the models' metrics are of the others, and no theorem "
                        "for honest nodes applies.",
                        faulty.size(), services.setup.nodes));
    }
    if (services.buffers.exist()) analysis.note(services.buffers.describe(services.topology.servers));
    describe_conservation(services, analysis);
    if (services.setup.analyze) services.setup.analyze(conditions, analysis);
    for (const std::string& note : services.setup.notes) analysis.note(note);
    if (services.privacy) services.privacy->describe(analysis);
    const auto sees_private_values = [](const Component* part) {
        return part->kind == "problem" || part->kind == "compressor";
    };
    if (services.privacy && std::ranges::any_of(scenario.scripted(), sees_private_values)) {
        analysis.note(
            "Epsilon assumes that your model, objective or compressor keeps nothing from one call to the next, as a "
            "global or a buffer that is not persistent would.");
    }
    return analysis;
}

template <class Real>
void LearningWorld<Real>::populate() {
    constexpr double kWorthATask = 1e5;  // multiplications; handing over costs a few microseconds
    const Problem<Real>& problem = *services.problem;
    const bool needs_interpreter = !services.context.scenario.scripted().empty();
    const bool may_overlap = !needs_interpreter && !services.setup.is_asynchronous && !services.is_audited();
    const bool pays = problem.work_per_row * static_cast<double>(problem.rows_per_gradient) >= kWorthATask;
    if (services.context.threads > 1 && may_overlap && pays)
        services.tasks.use_threads(services.context.threads, services.topology.graph.nodes());
    services.transport.start();
    spawn_agents();
    services.recorder->prepare();
}

template <class Real>
void LearningWorld<Real>::begin() {
    services.recorder->start();
    services.agenda.rounds > 0 ? kernel_.start() : kernel_.end({});  // a budget may not pay for one round
}

template <class Real>
void LearningWorld<Real>::visit_models(StateVisit& state) {
    services.tasks.join_all();
    state.keep("ledger", services.ledger, "transport", services.transport, "exchanges", *services.exchanges, "recorder",
               *services.recorder, "buffers", services.buffers, "has_worked", services.has_worked);
    if (services.mixing) state.keep("mixing", *services.mixing);
    if (services.privacy) state.keep("privacy", *services.privacy);
    if (services.setup.visit_shared) services.setup.visit_shared(state);
}

// A node's update is otherwise tested only when its compute time ends, which may be too late.
template <class Real>
Outcome LearningWorld<Real>::outcome_at_stop() {
    services.tasks.join_all();
    for (const NodeAgent<Real>* agent : services.recorder->agents()) {
        if (!is_finite(agent->model()) && !services.byzantine.is_faulty(agent->node))
            services.diverge(agent->node, agent->updates);
    }
    return {};
}

template <class Real>
Measurements LearningWorld<Real>::finish() {
    services.tasks.join_all();
    Time last_update;
    std::uint64_t digest = 0;
    for (const NodeAgent<Real>* agent : services.recorder->agents()) {
        last_update = std::max(last_update, agent->updated_at);
        if (is_finite(agent->model())) digest = hash_words({digest, hash_values(span_of(agent->model()))});
    }
    const bool has_diverged = kernel_.outcome().value().status == Status::diverged;
    if (!has_diverged) kernel_.fingerprint().seal(digest);
    if (has_diverged && services.privacy) services.privacy->note_divergence();
    Measurements measured =
        services.recorder->finish(services.recorder->all_halted() ? last_update : stopped_at_.value_or(kernel_.now()));
    if (services.privacy) services.privacy->revise(measured.revised);
    return measured;
}

template <class Real>
double LearningWorld<Real>::progress() const {
    const Agenda& agenda = services.agenda;
    return std::max({static_cast<double>(services.recorder->agents()[0]->updates) / std::max(agenda.rounds, 1U),
                     kernel_.now().seconds() / agenda.time.seconds(),
                     static_cast<double>(kernel_.events()) / static_cast<double>(agenda.events)});
}

template <class Real>
Matrix LearningWorld<Real>::links(std::size_t limit) const {
    Matrix ends;
    if (services.topology.graph.edge_count() > limit) return ends;
    for (const Edge& edge : services.topology.graph.edges())
        ends.push_back({static_cast<double>(edge.from), static_cast<double>(edge.to)});
    return ends;
}

template class LearningWorld<float>;
template class LearningWorld<double>;

}  // namespace hearsay
