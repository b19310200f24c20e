#include "models/learning/runtime/learning_world.hpp"

#include "models/network/runtime/selection.hpp"
#include "models/privacy/mechanisms/accountants.hpp"

namespace hearsay {
namespace {

bool timing_changes_counts(const RunEnvironment& environment, const RecordingSchedule& schedule) {
    const Network& network = environment.network;
    const Settings stop = environment.scenario["stop"];
    const bool stops_by_traffic = stop["metric"] && stop["metric"].text() != "epsilon";
    const bool may_miss_messages = network.exchanges.may_close_early() || network.transport.is_lossy();
    const bool reads_clock = stop["time"] || stop["events"] || schedule.spacing.records.by_time;
    return network.transport.is_asynchronous() || !selects_uniformly(environment.algorithm) || may_miss_messages ||
           reads_clock || stops_by_traffic;
}

template <class Real>
PrivacyFacts gather_facts(const RunEnvironment& environment, const Problem<Real>& problem,
                          const RecordingSchedule& schedule) {
    const Setup& setup = environment.setup;
    const Component& algorithm = *environment.algorithm.registry().find(kAlgorithm.name, environment.algorithm.type());
    PrivacyFacts facts{.rounds = setup.rounds,
                       .dimension = setup.dimension,
                       .initial_gradients = setup.initial_gradients,
                       .is_built_in = algorithm.is_built_in,
                       .timing_changes_counts = timing_changes_counts(environment, schedule),
                       .inferred = problem.inferred};
    for (std::uint32_t node = 0; node < setup.nodes; ++node) {
        const auto [blocks, batch] = problem.cycle(node);
        const std::size_t gradients = setup.gradients_per_round
                                          ? setup.gradients_per_round(node, problem.batches_in_pass(node))
                                          : setup.scheduling.local_steps;
        facts.nodes.push_back({problem.rows_of(node), {blocks, batch}, gradients * setup.answers_per_round()});
    }
    const Network& network = environment.network;
    // Under churn, whom the server asks depends on the clock.
    const bool is_fixed_by_seed = selects_uniformly(environment.algorithm) && !network.transport.is_asynchronous() &&
                                  !environment.availability().has_churn();
    if (is_fixed_by_seed && setup.tiers == 1 && setup.nodes_at_work() < setup.nodes) {
        facts.participants = [streams = selection_streams(network.context.seed()), clients = setup.nodes,
                              count = setup.nodes_at_work()](std::uint32_t round) {
            return streams({.round = round}).distinct_below(clients, count);
        };
    }
    return facts;
}

template <class Real>
void refuse_what_no_proof_covers(const NodeServices<Real>& services) {
    const Settings& scenario = services.scenario;
    if (services.problem->has_shared_rows)
        scenario["problem"]["partition"].fail(
            "gives a row to several nodes, and epsilon is for a row at one node: remove the copies, or "
            "algorithm.privacy");
    if (!services.relays.empty())
        scenario["network"]["relays"].fail(
            "the accounting assumes that every node has data: remove the relays, or algorithm.privacy");
    if (services.setup.scheduling.ends_run)
        services.algorithm["privacy"].fail(
            "the algorithm ends the run itself, at a time that could depend on the private data, which no epsilon "
            "covers: stop by rounds, time, bits or epsilon");
    if (const Settings callback = scenario["record"]["callback"])
        callback.fail(
            "could stop the run at a time that depends on the private data, which no epsilon covers: remove it");
}

template <class Real>
PrivacyRequest make_request(NodeServices<Real>& services, const RecordingSchedule& schedule) {
    const Setup& setup = services.setup;
    Problem<Real>& problem = *services.problem;
    PrivacyRequest request{.scenario = services.scenario,
                           .terms = PrivacyTerms(services.algorithm["privacy"]),
                           .facts = gather_facts(services, problem, schedule),
                           .state_noise = setup.privacy.state_noise,
                           .takes_gradients = setup.scheduling.needs_gradient,
                           .reuses_batches = setup.privacy.reuses_batches,
                           .clips = problem.clips,
                           .has_unclipped_term = problem.has_unclipped_term,
                           .has_buffers = services.buffers.exist(),
                           .has_churn = services.availability().has_churn(),
                           .has_faulty_nodes = services.byzantine.exist(),
                           .skips_rounds = services.network.exchanges.catches_up(),
                           .stops_by_values = !services.stop.metric.empty() && !services.stop.is_budget};
    if (setup.privacy.whole_node)
        request.whole_node = std::bind_front(setup.privacy.whole_node, std::cref(services), request.terms);
    request.use_cyclic_batches = [&problem](PrivacyFacts& facts, bool needs_smoothness) {
        problem.use_cyclic_batches();
        const Smoothness smoothness = needs_smoothness ? problem.smoothness() : Smoothness{};
        facts.public_smoothness = smoothness.for_any_sample;
        facts.seen_smoothness = smoothness.for_this_data;
    };
    return request;
}

}  // namespace

template <class Real>
void configure_privacy(NodeServices<Real>& services, RecordedWorld& world) {
    if (!services.setup.is_private) {
        if (services.setup.privacy.state_noise) services.problem->use_cyclic_batches();
        return;
    }
    refuse_what_no_proof_covers(services);
    services.privacy = make_mechanism(make_request(services, world.schedule));

    StopCondition& stop = world.stop;
    const bool has_budget = stop.metric == "epsilon" && services.scenario["stop"]["above"];
    if (!has_budget || !services.privacy->obstacle().empty()) return;
    require_rounds(services.scenario);
    stop.rounds = static_cast<std::uint32_t>(services.privacy->limit_to(stop.above));
    stop.metric.clear();
    stop.checks = {};
}

template void configure_privacy(NodeServices<float>&, RecordedWorld&);
template void configure_privacy(NodeServices<double>&, RecordedWorld&);

}  // namespace hearsay
