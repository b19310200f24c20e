#include "models/learning/runtime/learning_world.hpp"

#include <fmt/format.h>

#include "models/learning/metrics/conservation.hpp"
#include "models/learning/runtime/private_run.hpp"
#include "models/learning/runtime/validation.hpp"
#include "models/network/mixing/graph_analysis.hpp"

namespace hearsay {
namespace {

Exchanges::Defaults exchange_defaults(const Stage& stage) {
    const Setup& setup = stage.setup;
    const bool can_resend = !setup.is_asynchronous && stage.summing == nullptr;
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
    : session(algorithm, context, kernel_) {
    Setup& setup = session.setup;
    setup.dimension = session.problem->dimension;
    if (session.summing != nullptr) session.summing->dimension = setup.dimension;
    setup.batches_in_pass =
        std::max<std::size_t>(session.problem->rows / setup.nodes / session.problem->rows_per_gradient, 1);
    setup.start = [this]() -> Vector<double> { return session.problem->start(0).template cast<double>(); };
    setup.smoothness = [this](bool for_any_sample) {
        const Smoothness bounds = session.problem->smoothness();
        return for_any_sample ? bounds.for_any_sample : bounds.for_this_data;
    };
    // Before a private algorithm tabulates its steps.
    if (const Settings key = algorithm["privacy"])
        key.require_memory(64 * static_cast<double>(setup.rounds), "accounting for this many rounds");
    last_time_ = session.agenda.time;
    last_event_ = session.agenda.events;
}

template <class Real>
void LearningWorld<Real>::settle(StateSize state) {
    const Setup& setup = session.setup;
    session.exchanges.emplace(session.algorithm, exchange_defaults(session), session.topology.graph, kernel_,
                              session.courier, setup.dimension * sizeof(Real) + 150);
    require_fit(session, session.problem->has_gradient);
    if (setup.is_asynchronous && session.buffers.are_sent())
        session.context.scenario["problem"]["buffers"].fail(R"(can be sent in rounds only: use "local")");
    if (session.summing != nullptr) require_sums_to_suffice(session, session.buffers.are_sent());
    if (session.byzantine.exist()) settle_attack();
    session.relative_shares = NodeWeights(session.problem->claimed_shares());
    if (!setup.needs_server && !setup.is_asynchronous) settle_mixing();
    if (setup.rescales_shares && is_sampling_biased(session.problem->claimed_shares(), setup.clients_per_round))
        session.cautions.emplace_back("aimed at another optimum, since sampling underweights large clients");
    settle_privacy(session, *session.problem);
    session.recorder.emplace(session);
    require_memory(session, state, sizeof(Real), session.recorder->columns());
    session.courier.resend_phases(setup.reliable_kinds);
}

template <class Real>
void LearningWorld<Real>::settle_mixing() {
    const Graph& graph = session.topology.graph;
    const Numbers& shares = session.problem->claimed_shares();
    session.mixing.emplace(session.context.scenario["network"], graph, shares, session.context,
                           session.setup.corrects_imbalance);
    if (!session.relative_shares.are_equal() && keeps_shares(*session.mixing, graph, shares))
        session.conserved_weights = session.relative_shares;
    // No weights can balance one-way links that change from round to round.
    const bool has_default_weights = session.context.scenario["network"]["weights"].type() == kDefaultWeights;
    const bool relies_on_balance = session.setup.uses_weights && !session.setup.corrects_imbalance;
    if (has_default_weights && relies_on_balance && session.mixing->period() != 1 &&
        !keeps_shares(*session.mixing, graph, shares))
        session.cautions.emplace_back("aimed at another optimum, since its one-way links change");
}

template <class Real>
void LearningWorld<Real>::settle_attack() {
    const Settings key = session.context.scenario["network"]["byzantine"]["attack"];
    const Attack& attack = session.byzantine.attack;
    if (attack.is_omniscient() && session.setup.is_asynchronous)
        key.fail(
            "needs the honest vectors of a round, and this algorithm has none: use sign_flip, gaussian or label_flip");
    for (const std::uint32_t node : session.context.faulty_nodes) {
        if (attack.flips_labels && !session.problem->flip_labels(node))
            key.fail("needs a problem with classes: choose another");
    }
}

template <class Real>
void LearningWorld<Real>::require_proof(std::uint32_t node) const {
    const Settings key = session.algorithm["privacy"];
    if (!session.privacy) key.fail("missing: an audit needs a private run");
    if (const std::string obstacle = session.privacy->obstacle(); !obstacle.empty())
        key.fail(fmt::format("there is no bound to audit: {}", obstacle));
    if (node >= session.setup.nodes)
        throw InputError(fmt::format("--node: expected a node below {}", session.setup.nodes));
}

template <class Real>
bool LearningWorld<Real>::probe(const Probe& probe) {
    require_proof(probe.node);
    session.probe = probe;
    return probe.canary == Canary::original ||
           session.problem->plant(probe.node, probe.canary, session.privacy->terms.unit);
}

template <class Real>
Claim LearningWorld<Real>::claim(std::uint32_t node) const {
    require_proof(node);
    const PrivacyTerms& terms = session.privacy->terms;
    Claim claim = session.privacy->claim(node);
    claim.is_gaussian = terms.is_gaussian;
    claim.replaces = terms.replaces;
    claim.delta = terms.delta;
    return claim;
}

template <class Real>
double LearningWorld<Real>::work(double rounds) const {
    constexpr double kSetUp = 2e7;
    constexpr double kCallOfScript = 1e6;
    const Problem<Real>& problem = *session.problem;
    const double calls =
        session.context.scenario.scripted().empty() ? 0 : 100 + rounds * static_cast<double>(session.setup.nodes);
    return kSetUp + static_cast<double>(problem.rows) * problem.work_per_row +
           rounds * session.recorder->work_of_round() + calls * kCallOfScript;
}

// A sealed fingerprint would cover the un-noised states too.
template <class Real>
std::uint64_t LearningWorld<Real>::view() {
    if (session.setup.hides_clients) return hash_values(span_of(session.recorder->agents()[0]->model()));
    kernel_.fingerprint().seal(0);
    return kernel_.fingerprint().current().payload;
}

template <class Real>
Figures LearningWorld<Real>::analyze() {
    const Problem<Real>& problem = *session.problem;
    const Settings& scenario = session.context.scenario;
    Figures analysis;
    for (const std::string& reading : session.context.inputs.readings()) analysis.note(reading);
    describe_topology(session.topology, scenario["network"]["topology"], analysis);
    session.courier.medium().describe(analysis);
    analysis.set("dimension", static_cast<double>(session.setup.dimension));
    if (problem.rows > 0) {
        analysis.set("test_rows", static_cast<double>(problem.test_rows - problem.validation_rows));
        analysis.set("validation_rows", static_cast<double>(problem.validation_rows));
    }
    if (problem.classifies && problem.rows > 0 && !problem.has_test_data)
        analysis.note("There is no problem.test_data, so accuracy is on the training rows.");
    const bool resends = session.exchanges->on_missing() == OnMissing::retransmit;
    const bool loses_messages =
        (session.courier.is_lossy() && !resends) || session.exchanges->has_deadline() || session.presence().has_churn();
    const auto curvature = [&] {
        const double least = problem.strong_convexity;
        return std::pair(least, least > 0 ? problem.smoothness().for_this_data.value_or(0) : 0);
    };
    Conditions conditions{session.topology.graph,
                          {},
                          loses_messages,
                          problem.is_convex,
                          problem.is_smooth,
                          curvature,
                          session.relative_shares.are_equal()};
    if (session.mixing && session.setup.uses_weights) {
        conditions.mixing = examine(*session.mixing, session.topology.graph, problem.claimed_shares());
        describe_mixing(conditions.mixing, analysis);
        if (!session.setup.corrects_imbalance) describe_imbalance(conditions.mixing, problem.has_gradient, analysis);
    } else if (scenario["network"]["weights"].type() != kDefaultWeights) {
        analysis.note(fmt::format("{} does not use network.weights.", session.algorithm.type()));
    }
    if (const std::vector<std::uint32_t>& faulty = session.context.faulty_nodes; !faulty.empty()) {
        analysis.set("faulty_nodes", Numbers(faulty.begin(), faulty.end()));
        analysis.note(
            fmt::format("{} of {} nodes are faulty. The loss and the models' metrics are of the others, and no theorem "
                        "for honest nodes applies.",
                        faulty.size(), session.setup.nodes));
    }
    if (session.buffers.exist()) analysis.note(session.buffers.describe(session.topology.has_server));
    describe_conservation(session, analysis);
    if (session.setup.analyze) session.setup.analyze(conditions, analysis);
    for (const std::string& note : session.setup.notes) analysis.note(note);
    if (session.privacy) session.privacy->describe(analysis);
    const auto sees_private_values = [](const Component* part) {
        return part->kind == "problem" || part->kind == "compressor";
    };
    if (session.privacy && std::ranges::any_of(scenario.scripted(), sees_private_values)) {
        analysis.note(
            "Epsilon assumes that your model, objective or compressor keeps nothing from one call to the next, as a "
            "global or a buffer that is not persistent would.");
    }
    return analysis;
}

template <class Real>
void LearningWorld<Real>::populate() {
    constexpr double kWorthATask = 1e5;  // multiplications; handing over costs a few microseconds
    const Problem<Real>& problem = *session.problem;
    const bool needs_interpreter = !session.context.scenario.scripted().empty();
    const bool may_overlap = !needs_interpreter && !session.setup.is_asynchronous && !session.is_audited();
    const bool pays = problem.work_per_row * static_cast<double>(problem.rows_per_gradient) >= kWorthATask;
    if (session.context.threads > 1 && may_overlap && pays)
        session.tasks.use_threads(session.context.threads, session.topology.graph.nodes());
    session.courier.start();
    spawn_agents();
    session.recorder->prepare();
}

template <class Real>
void LearningWorld<Real>::begin() {
    session.recorder->start();
    session.agenda.rounds > 0 ? kernel_.start() : kernel_.end({});  // a budget may not pay for one round
}

template <class Real>
void LearningWorld<Real>::visit_models(StateVisit& state) {
    session.tasks.join_all();
    state.keep(session.ledger, session.courier, *session.exchanges, *session.recorder, session.buffers,
               session.has_worked);
    if (session.mixing) state.keep(*session.mixing);
    if (session.privacy) state.keep(*session.privacy);
    if (session.setup.visit_shared) session.setup.visit_shared(state);
}

// A node's update is otherwise tested only when its compute time ends, which may be too late.
template <class Real>
Outcome LearningWorld<Real>::outcome_at_stop() {
    session.tasks.join_all();
    for (const NodeAgent<Real>* agent : session.recorder->agents()) {
        if (!is_finite(agent->model()) && !session.byzantine.is_faulty(agent->node))
            session.diverge(agent->node, agent->updates);
    }
    return {};
}

template <class Real>
Measurements LearningWorld<Real>::finish() {
    session.tasks.join_all();
    Time last_update;
    std::uint64_t digest = 0;
    for (const NodeAgent<Real>* agent : session.recorder->agents()) {
        last_update = std::max(last_update, agent->updated_at);
        if (is_finite(agent->model())) digest = hash_words({digest, hash_values(span_of(agent->model()))});
    }
    const bool has_diverged = kernel_.outcome().value().status == Status::diverged;
    if (!has_diverged) kernel_.fingerprint().seal(digest);
    if (has_diverged && session.privacy) session.privacy->note_divergence();
    Measurements measured =
        session.recorder->finish(session.recorder->all_halted() ? last_update : stopped_at_.value_or(kernel_.now()));
    if (session.privacy) session.privacy->revise(measured.revised);
    return measured;
}

template <class Real>
double LearningWorld<Real>::progress() const {
    const Agenda& agenda = session.agenda;
    return std::max({static_cast<double>(session.recorder->agents()[0]->updates) / std::max(agenda.rounds, 1U),
                     kernel_.now().seconds() / agenda.time.seconds(),
                     static_cast<double>(kernel_.events()) / static_cast<double>(agenda.events)});
}

template <class Real>
Matrix LearningWorld<Real>::links(std::size_t limit) const {
    Matrix ends;
    if (session.topology.graph.edge_count() > limit) return ends;
    for (const Edge& edge : session.topology.graph.edges())
        ends.push_back({static_cast<double>(edge.from), static_cast<double>(edge.to)});
    return ends;
}

template class LearningWorld<float>;
template class LearningWorld<double>;

}  // namespace hearsay
