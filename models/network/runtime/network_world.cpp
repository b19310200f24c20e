#include "models/network/runtime/network_world.hpp"
#include <fmt/format.h>

namespace hearsay {

NetworkWorld::NetworkWorld(Topology topology, RunContext& context, const MediumFactory& make_medium)
    : network(std::move(topology), context, kernel_, make_medium) {
    const Settings stop = context.scenario["stop"];
    if (stop["time"]) last_time_ = stop["time"].time();
    if (stop["events"]) last_event_ = stop["events"].count();
}

Matrix NetworkWorld::links(std::size_t limit) const {
    Matrix ends;
    if (network.topology.graph.is_implicit() || network.topology.graph.edge_count() > limit) return ends;
    for (const Edge& edge : network.topology.graph.edges())
        ends.push_back({static_cast<double>(edge.from), static_cast<double>(edge.to)});
    return ends;
}

void NetworkWorld::populate() {
    network.transport.start();
    spawn_agents();
    prepare_run();
}

RecordedWorld::RecordedWorld(RunContext& context)
    : NetworkWorld(read_topology(context), context), stop(context.scenario["stop"]), schedule(context, stop) {}

void RecordedWorld::record(RoundDefinition rounds, MetricOptions options, StateObserver& observer,
                           std::vector<LoggedNumber> logged) {
    logs.declare(std::move(logged), network.topology.graph.nodes(), network.context.scenario["algorithm"]);
    for (std::size_t slot = 0; slot < logs.numbers().size(); ++slot) {
        const Measure measure{[slot](Moment& at) { return at.logs[slot]; }, needs::kLogs};
        options.own_metrics.emplace_back(logs.numbers()[slot].name, measure);
    }
    if (network.topology.servers > 0) options.features.insert("root");
    if (network.transport.energy() != nullptr) options.features.insert("power");
    if (network.transport.medium().counts_channel_uses()) options.features.insert("channel");
    if (network.exchanges.may_close_early()) options.recorded.insert("late");
    recorder.emplace(network.context, network.transport, stop, schedule, rounds, options, observer, logs);
}

NamedValues RecordedWorld::analyze() {
    NamedValues analysis;
    network.describe(analysis);
    Lines logged;
    for (const LoggedNumber& number : logs.numbers()) logged.push_back(number.name);
    if (!logged.empty()) analysis.set("logged", logged);
    return analysis;
}

void RecordedWorld::begin() {
    recorder->start();
    // A budget may not pay for a single round.
    if (stop.rounds == 0) return kernel_.end({});
    kernel_.start();
    network.transport.start_links();
}

void RecordedWorld::visit_models(StateVisit& state) {
    NetworkWorld::visit_models(state);
    state.keep("recorder", *recorder, "logs", logs);
}

void RecordedWorld::end_by_protocol() {
    stopped_at_ = kernel_.now();
    kernel_.end({});
}

Time RecordedWorld::end_time() const {
    if (stopped_at_ || !recorder->all_halted()) return stopped_at_.value_or(kernel_.now());
    return std::ranges::max(recorder->nodes(), {}, &NodeProgress::updated_at)->updated_at;
}

Measurements RecordedWorld::finish() {
    const Time end = end_time();
    Measurements measured = recorder->finish(end);
    network.transport.medium().sum_up(end, measured.revised);
    const auto [slowest, fastest] = std::ranges::minmax(recorder->nodes(), {}, &NodeProgress::updates);
    remark_on_stop(stop, measured);
    remark(measured);
    remark_on_losses(network.transport.ledger().waits, network.exchanges.expects_late(), measured);
    if (const LinkEvents* links = network.transport.link_events(); links != nullptr && links->holds_messages()) {
        const Edge link = links->awaited_link();
        measured.notes.push_back(fmt::format(
            "At the end, a message from node {} to node {} was still waiting for their link to come up again.",
            link.from, link.to));
    }
    remark_on_recording(schedule, fastest->updates - slowest->updates, measured);
    return measured;
}

double RecordedWorld::progress() const {
    return std::max({static_cast<double>(recorder->nodes()[0]->updates) / std::max(stop.rounds, 1U),
                     kernel_.now().seconds() / stop.time.seconds(),
                     static_cast<double>(kernel_.events()) / static_cast<double>(stop.events)});
}

}  // namespace hearsay
