#include "models/learning/runtime/validation.hpp"

#include <fmt/format.h>

#include "sim/config/limits.hpp"
#include "sim/run/job_pool.hpp"

namespace hearsay {

void require_server(const RunEnvironment& environment, bool runs_on_tiers) {
    if (environment.network.topology.servers > 1 && !runs_on_tiers) {
        environment.scenario["network"]["topology"].fail(
            environment.algorithm.type() +
            " has no rule for the intermediate nodes of a tree: use the topology server or hierarchical_fedavg, or "
            "give your own algorithm an EdgeServer");
    }
    if (environment.network.topology.servers > 0) return;
    environment.scenario["network"]["topology"].fail(
        fmt::format(R"({} needs a server: use {{"type": "server", "clients": N}})", environment.algorithm.type()));
}

void require_peers(const RunEnvironment& environment) {
    if (environment.network.topology.servers == 0) return;
    environment.scenario["network"]["topology"].fail(
        environment.algorithm.type() + " has no server: choose a topology of peers, such as ring or star");
}

void require_static_activation(const RunEnvironment& environment) {
    const Settings activation = environment.scenario["network"]["activation"];
    if (activation.type() != "static")
        activation.fail(environment.algorithm.type() + " chooses its own partners: remove the activation");
}

void require_ring(const RunEnvironment& environment) {
    const Settings network = environment.scenario["network"];
    const Topology& topology = environment.network.topology;
    const std::string ring = environment.algorithm.type() + " passes its sums around a ring";
    const std::uint32_t nodes = topology.graph.nodes();
    if (topology.contacts) network["topology"].fail(ring + ", whose links must stay up: use ring or complete");
    if (network["activation"].type() != "static")
        network["activation"].fail(ring + ", whose links must stay up: remove the activation");
    if (2 * (nodes - 1) > limits::kExchanges)
        network["topology"].fail(fmt::format("{} of at most {} nodes: use fewer", ring, limits::kExchanges / 2 + 1));
    for (std::uint32_t node = 0; node < nodes && nodes > 1; ++node) {
        if (topology.graph.link(node, (node + 1) % nodes)) continue;
        network["topology"].fail(
            fmt::format("{}, and node {} has no link to node {}: use ring or complete. The medium routed can carry "
                        "these messages over another graph",
                        ring, node, (node + 1) % nodes));
    }
    if (environment.setup.scheduling.has_own_condition || environment.setup.scheduling.is_row_wise)
        environment.algorithm.fail(ring + ", which cannot be combined with `is_enough` or `row_wise`: remove them");
}

void require_fit(const RunEnvironment& environment, bool has_gradient) {
    const Settings& scenario = environment.scenario;
    const Settings network = scenario["network"];
    const Setup& setup = environment.setup;
    const std::string& name = environment.algorithm.type();
    if (setup.network.needs_replies && environment.network.topology.graph.directed())
        network["topology"].fail(name + " needs replies: use an undirected topology");
    if (setup.scheduling.needs_gradient && !has_gradient)
        scenario["problem"].fail("has no gradient, which " + name + " needs: use consensus, or another problem");

    if (setup.scheduling.needs_common_start && !setup.has_common_start)
        scenario["problem"]["start"].fail(
            name + " takes the same steps at all nodes, so they need the same initial model: give one row");
    const bool stops_by_time_alone = environment.stop.rounds == kNoRound && !scenario["stop"]["events"] &&
                                     scenario["stop"]["time"] && environment.network.exchanges.period() == Time{};
    if (stops_by_time_alone && setup.scheduling.uses_compute_time &&
        environment.availability().computes_in_no_time(setup.scheduling.needs_gradient))
        network["node"]["compute"].fail("is 0, so the clock may never reach stop.time: raise it, or add stop.rounds");
}

void require_fit_for_sums(const RunEnvironment& environment, bool sends_buffers) {
    const Settings& scenario = environment.scenario;
    const Settings medium = scenario["network"]["medium"];
    const std::string only_sums = medium.type() + " gives the server only the sum of the replies";
    if (const char* reason = environment.setup.network.reads_single_answers) {
        medium.fail(
            fmt::format("{}, and {} needs individual messages, since {}: use broadcast, or a method such as fedavg",
                        only_sums, environment.algorithm.type(), reason));
    }
    if (const Settings aggregator = environment.algorithm["aggregator"]; aggregator && aggregator.type() != "mean")
        aggregator.fail(fmt::format("needs individual messages, and {}: remove it", only_sums));
    if (environment.network.exchanges.on_missing() != OnMissing::keep_own)
        environment.algorithm["on_missing"].fail(
            fmt::format("needs individual messages, and {}: use keep_own", only_sums));
    const Exchanges& exchanges = environment.network.exchanges;
    if (exchanges.expects_late()) {
        const Settings key = environment.algorithm[exchanges.keeps_late() ? "on_late" : "wait_for"];
        (key ? key : environment.algorithm)
            .fail(fmt::format("needs individual messages to count or keep, and {}: use only a deadline", only_sums));
    }
    if (sends_buffers)
        scenario["problem"]["buffers"].fail("are sent as individual messages, and " + only_sums + R"(: use "local")");
}

void require_memory(const RunEnvironment& environment, const MemoryUse& use, std::size_t value_bytes,
                    const Recorder& recorder) {
    const Settings& scenario = environment.scenario;
    const Setup& setup = environment.setup;
    const auto nodes = static_cast<double>(setup.nodes);
    const auto dimension = static_cast<double>(setup.dimension);
    const auto working = static_cast<double>(setup.nodes_at_work());
    const Graph& graph = environment.network.topology.graph;
    const bool counts_pairs = !graph.is_implicit() || setup.memory.link_vectors > 0;
    const auto links = static_cast<double>(counts_pairs ? graph.link_count() : 0);
    const double at_work = 1 + use.messages * static_cast<double>(setup.memory.message_vectors);
    const auto on_demand = static_cast<double>(use.state.empty_vectors + setup.memory.scratch_vectors +
                                               (setup.analysis.publishes ? 1 : 0));
    constexpr double kVectorsOfAThread = 4;  // for a step's gradient and for a metric's, each with a partial sum
    const unsigned threads = std::min(environment.network.context.threads, usable_processors());
    const double vectors = kVectorsOfAThread * (threads - 1) + at_work * working +
                           on_demand * (use.fills_state_everywhere ? nodes : working) +
                           static_cast<double>(setup.memory.link_vectors) * links;
    // Under sampling, each round may bring new nodes to work.
    const double workers = setup.rounds > 0 ? std::min(nodes, working * static_cast<double>(setup.rounds)) : nodes;
    const double kept =
        static_cast<double>(setup.memory.worker_state) * workers + static_cast<double>(setup.memory.fixed_state);
    double bytes = (vectors * dimension + kept) * static_cast<double>(value_bytes) +
                   static_cast<double>(use.state.bytes) * nodes + 300.0 * environment.network.topology.graph.nodes() +
                   60 * links;
    scenario["network"]["topology"].require_memory(bytes, "these nodes, with this method and a model of this size,");

    bytes +=
        9 * static_cast<double>(recorder.metrics().recorded.members.size()) * recorder.schedule().expected_points();
    scenario["record"]["every"].require_memory(bytes, "the run, with this many recorded points,");
    if (!scenario["record"]["states"].flag()) return;
    const auto snapshots = static_cast<double>(1 + recorder.schedule().wanted_rounds.size());
    bytes += snapshots * recorder.rounds().nodes * (8 * dimension + 40);
    scenario["record"]["states"].require_memory(bytes, "the run, with a copy of every node's state,");
}

}  // namespace hearsay
