#include "models/learning/runtime/validation.hpp"

#include <fmt/format.h>

namespace hearsay {

void require_fit(const RunEnvironment& environment, bool has_gradient) {
    const Settings& scenario = environment.context.scenario;
    const Settings network = scenario["network"];
    const Setup& setup = environment.setup;
    const std::string& name = environment.algorithm.type();
    if (setup.needs_server && !environment.topology.servers)
        network["topology"].fail(fmt::format(R"({} needs a server: use {{"type": "server", "clients": N}})", name));
    if (!setup.needs_server && environment.topology.servers)
        network["topology"].fail(name + " has no server: choose a topology of peers, such as ring or star");
    if (setup.needs_replies && environment.topology.graph.directed())
        network["topology"].fail(name + " needs replies: use an undirected topology");
    if ((setup.needs_server || setup.is_asynchronous) && network["activation"].type() != "static")
        network["activation"].fail(name + " chooses its own partners: remove the activation");
    if (setup.needs_gradient && !has_gradient)
        scenario["problem"].fail(
            fmt::format("has no gradient, which {} needs: use consensus, or another problem", name));

    const bool stops_by_time_alone =
        environment.agenda.rounds == kNoRound && !scenario["stop"]["events"] && scenario["stop"]["time"];
    if (stops_by_time_alone && setup.uses_compute_time &&
        environment.transport.availability().computes_in_no_time(setup.needs_gradient))
        network["node"]["compute"].fail("is 0, so the clock may never reach stop.time: raise it, or add stop.rounds");
}

void require_sums_to_suffice(const RunEnvironment& environment, bool sends_buffers) {
    const Settings& scenario = environment.context.scenario;
    const Settings medium = scenario["network"]["medium"];
    const std::string only_sums = medium.type() + " gives the server only the sum of the answers";
    const char* reason = environment.setup.is_asynchronous ? "it takes each answer when that comes"
                                                           : environment.setup.reads_single_answers;
    if (reason != nullptr) {
        medium.fail(fmt::format("{}, and {} needs single messages, since {}: use broadcast, or a method such as fedavg",
                                only_sums, environment.algorithm.type(), reason));
    }
    if (const Settings aggregator = environment.algorithm["aggregator"]; aggregator && aggregator.type() != "mean")
        aggregator.fail(fmt::format("needs single messages, and {}: remove it", only_sums));
    if (environment.exchanges->on_missing() != OnMissing::keep_own)
        environment.algorithm["on_missing"].fail(fmt::format("needs single messages, and {}: use keep_own", only_sums));
    if (sends_buffers)
        scenario["problem"]["buffers"].fail(
            fmt::format(R"(travel as single messages, and {}: use "local")", only_sums));
}

void require_memory(const RunEnvironment& environment, StateSize state, std::size_t value_bytes, std::size_t columns) {
    const Settings& scenario = environment.context.scenario;
    const Setup& setup = environment.setup;
    const auto nodes = static_cast<double>(setup.nodes);
    const auto dimension = static_cast<double>(setup.dimension);
    const double working = setup.clients_per_round > 0 ? static_cast<double>(setup.clients_per_round) : nodes;
    const auto links = static_cast<double>(environment.topology.graph.link_count());
    // A peer has its model, and up to three messages: its last, its next, and one that a slow neighbour has not read.
    const auto in_message = static_cast<double>(setup.message_vectors);
    const double at_work = setup.needs_server ? 1 + in_message : 1 + 3 * in_message;
    const auto on_demand = static_cast<double>(state.empty_vectors + setup.scratch_vectors);
    const double vectors = at_work * working + on_demand * (setup.is_asynchronous ? working : nodes) +
                           static_cast<double>(setup.link_vectors) * links;
    double bytes = vectors * dimension * static_cast<double>(value_bytes) + static_cast<double>(state.bytes) * nodes +
                   300.0 * environment.topology.graph.nodes() + 60 * links;
    scenario["network"]["topology"].require_memory(bytes, "these nodes, with this method and a model of this size,");

    bytes += 9 * static_cast<double>(columns) * environment.agenda.expected_points();
    scenario["record"]["every"].require_memory(bytes, "the run, with this many recorded points,");
    if (!scenario["record"]["states"].flag()) return;
    const auto snapshots = static_cast<double>(1 + environment.agenda.wanted_rounds.size());
    bytes += snapshots * (setup.needs_server ? 1 : nodes) * (8 * dimension + 40);
    scenario["record"]["states"].require_memory(bytes, "the run, with a copy of every node's state,");
}

}  // namespace hearsay
