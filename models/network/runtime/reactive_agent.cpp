#include "models/network/runtime/reactive_agent.hpp"

#include <fmt/format.h>
#include <boost/container/small_vector.hpp>

namespace hearsay {

ReactiveAgent::ReactiveAgent(ReactiveGroup& group, std::uint32_t id)
    : group_(group), own_{.node = id}, first_link_(network().topology.graph.first_link(id)) {
    if (group.world.recorder->rounds().is_shared) {
        progress_ = &group.shared_progress();
    } else if (counts_rounds()) {
        group.world.recorder->enrol(own_);
    }
}

void ReactiveAgent::handle(const Event& event) {
    const EventKind kind = event.kind();
    if (has_finished_ || kind == events::kErasure || kind == events::kDrop) return;
    Availability& availability = network().availability();
    if (const std::optional<Time> back = availability.away_until(node(), event.time)) return postpone(event, *back);
    const bool starts_work = !carries_message(kind) && !events::is_link_change(kind);
    if (has_halted() && starts_work && !group_.take_resumed(node())) return group_.set_aside(event);
    react(event, availability.has_forgotten(node()));
}

void ReactiveAgent::prepare(const Event& /*event*/) const {
    if (has_finished_) return;
    network().topology.graph.prefetch(node(), first_link_);
    network().transport.medium().prefetch(first_link_);
    world().logs.prefetch(node());
}

void ReactiveAgent::postpone(const Event& event, Time until) const {
    if (until == Time::never()) return;
    Simulator& kernel = network().kernel;
    if (event.kind() == events::kTimer && event.signal.slot != 0) {
        kernel.postpone_timer(event, until);
    } else if (carries_message(event.kind())) {
        kernel.post(until, event.kind(), event.node, event.peer, *event.message, event.detail());
    } else {
        const std::uint32_t detail = events::is_link_change(event.kind()) ? kToldLater : event.detail();
        kernel.signal(until, event.kind(), event.node, event.round(), detail, event.peer);
    }
}

std::optional<std::string> ReactiveAgent::waiting() const {
    if (has_finished_ || has_halted()) return std::nullopt;
    std::string what = awaited();
    if (what.empty() && counts_rounds() && !is_done_) {
        const bool has_left = network().availability().away_until(node(), network().kernel.now()) == Time::never();
        if (has_left && group_.world.stop.rounds != kNoRound && group_.world.recorder->updates() > 0)
            what = "its return";
        else if (group_.has_stalled())
            what = "a message";
    }
    if (what.empty()) return std::nullopt;
    const bool is_server = node() >= network().topology.workers();
    return fmt::format("{} {} waits for {}", is_server ? "the server, node" : "node", node(), what);
}

void ReactiveAgent::visit(StateVisit& state) {
    state.keep("updated_at", own_.updated_at, "updates", own_.updates, "posted", posted_, "computations", computations_,
               "unspent_work", unspent_work_, "is_done", is_done_, "has_finished", has_finished_);
}

MessageBuilder NodeActions::draft() {
    if (draft_ == nullptr) {
        draft_cost_ = {};
        draft_ = &network_.kernel.messages().acquire(agent_.updates() + 1, 0);
    }
    return {draft_, &draft_cost_};
}

const ReceivedMessage& NodeActions::in_hand() const {
    if (delivered.message == nullptr) throw InputError("the algorithm reads a message outside its message handler");
    return delivered;
}

void NodeActions::post(std::uint32_t receiver, std::uint32_t kind) {
    const std::optional<std::uint32_t> link = network_.topology.graph.link(agent_.node(), receiver);
    if (!link)
        throw InputError(fmt::format("the algorithm posts from node {} to node {}, which is not its neighbour",
                                     agent_.node(), receiver));
    transmit({std::span(&receiver, 1), *link}, kind);
}

void NodeActions::broadcast(std::uint32_t kind, std::optional<std::uint32_t> except) {
    const std::span<const std::uint32_t> all = neighbours();
    const Graph& graph = network_.topology.graph;
    const std::uint32_t first_link = graph.first_link(agent_.node());
    const bool has_all_links = !network_.topology.contacts;
    if (!except && has_all_links) return transmit({all, first_link}, kind);
    boost::container::small_vector<std::uint32_t, 32> receivers;
    boost::container::small_vector<std::uint32_t, 32> links;
    for (std::uint32_t place = 0; place < all.size(); ++place) {
        if (all[place] == except) continue;
        receivers.push_back(all[place]);
        links.push_back(has_all_links ? first_link + place : graph.link(agent_.node(), all[place]).value());
    }
    transmit({{receivers.data(), receivers.size()}, 0, links.data()}, kind);
}

void NodeActions::transmit(const Recipients& recipients, std::uint32_t kind) {
    if (kind >= 32) throw InputError("a message's kind must be below 32");
    Message& message = *draft().message;
    message.phase = kind;
    message.serial = agent_.posted_++;
    seal(message);
    if (!recipients.nodes.empty() && network_.transport.send(agent_.node(), recipients, message))
        network_.transport.charge(message, draft_cost_, 1);
    network_.kernel.messages().release(std::exchange(draft_, nullptr));
}

void NodeActions::compute() {
    const Time now = network_.kernel.now();
    const Time end =
        now + network_.availability().compute_time(agent_.node(), ++agent_.computations_) + take_unspent_work();
    network_.transport.spend(agent_.node(), Effort::compute, now, end);
    network_.kernel.signal(end, events::kCompute, NodeId{agent_.node()}, agent_.updates() + 1);
}

TimerId NodeActions::set_timer(Time delay, std::uint32_t tag) {
    const Time now = network_.kernel.now();
    const Time work = delay < Time{} ? Time{} : take_unspent_work();
    network_.transport.spend(agent_.node(), Effort::compute, now, now + work);
    return network_.kernel.set_timer(delay + work, NodeId{agent_.node()}, agent_.updates() + 1, tag);
}

bool NodeActions::is_away(std::uint32_t neighbour) const {
    if (neighbour >= network_.topology.graph.nodes())
        throw InputError(fmt::format("the algorithm refers to node {}, which does not exist", neighbour));
    return network_.availability().is_away(neighbour);
}

TimerId NodeActions::watch_presence(std::uint32_t neighbour) {
    Availability& availability = network_.availability();
    const Time now = network_.kernel.now();
    const Time change = is_away(neighbour) ? availability.away_until(neighbour, now).value()
                                           : availability.next_departure(neighbour, now);
    if (change == Time::never()) return {};
    return network_.kernel.set_alarm(change, events::kTimer, NodeId{agent_.node()}, agent_.updates() + 1, 0,
                                     NodeId{neighbour});
}

bool NodeActions::count_update() {
    if (agent_.has_halted()) return false;
    NodeProgress& progress = *agent_.progress_;
    progress.updated_at = network_.kernel.now();
    agent_.unspent_work_ = take_unspent_work();
    // A message that has been begun is of the old round, and its draws must differ from that round's others.
    if (draft_ == nullptr) agent_.posted_ = 0;
    ++progress.updates;
    if (!agent_.counts_rounds()) return true;
    agent_.group_.note_update();
    Recorder& recorder = *world().recorder;
    recorder.note_update(progress.updates);
    recorder.count(progress, progress.updates);
    if (!agent_.has_halted()) return true;
    recorder.halt();
    NodeActions::mark_done();
    return false;
}

void NodeActions::mark_done() {
    if (!std::exchange(agent_.is_done_, true)) agent_.group_.note_done();
}

void NodeActions::finish() {
    mark_done();
    agent_.has_finished_ = true;
}

}  // namespace hearsay
