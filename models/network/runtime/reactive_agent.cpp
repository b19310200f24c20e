#include "models/network/runtime/reactive_agent.hpp"

#include <fmt/format.h>

namespace hearsay {

ReactiveAgent::ReactiveAgent(RecordedWorld& world, std::uint32_t id) : NodeProgress{.node = id}, world(world) {
    if (counts_rounds()) world.recorder->enrol(*this);
}

void ReactiveAgent::handle(const Event& event) {
    const EventKind kind = event.kind();
    const bool is_loss_notice = kind == events::kErasure || kind == events::kDrop;
    if (is_loss_notice || (has_halted() && !carries_message(kind))) return;

    Availability& availability = world.network.availability();
    const std::optional<Time> back = availability.away_until(node, event.time);
    if (!back) return react(event, availability.has_forgotten(node));
    if (*back == Time::never()) return;
    Simulator& kernel = world.network.kernel;
    if (kind == events::kTimer) {
        kernel.postpone_timer(event, *back);
    } else if (carries_message(kind)) {
        kernel.post(*back, kind, event.node, event.peer, *event.message, event.detail());
    } else {
        kernel.signal(*back, kind, event.node, event.round(), event.detail());
    }
}

void ReactiveAgent::visit(StateVisit& state) {
    state.keep("updated_at", updated_at, "updates", updates, "posted", posted_, "computations", computations_,
               "unspent_work", unspent_work_);
}

MessageBuilder NodeActions::draft() {
    if (draft_ == nullptr) {
        draft_cost_ = {};
        draft_ = &network_.kernel.messages().acquire(agent_.updates + 1, 0);
    }
    return {draft_, &draft_cost_};
}

const ReceivedMessage& NodeActions::in_hand() const {
    if (delivered.message == nullptr) throw InputError("the algorithm reads a message outside its message handler");
    return delivered;
}

void NodeActions::post(std::uint32_t receiver, std::uint32_t kind) {
    const std::optional<std::uint32_t> link = network_.topology.graph.link(agent_.node, receiver);
    if (!link)
        throw InputError(fmt::format("the algorithm posts from node {} to node {}, which is not its neighbour",
                                     agent_.node, receiver));
    if (kind >= 32) throw InputError("a message's kind must be below 32");
    Message& message = *draft().message;
    message.phase = kind;
    message.serial = agent_.posted_++;
    seal(message);
    if (network_.transport.send(agent_.node, {std::span(&receiver, 1), *link}, message))
        network_.transport.charge(message, draft_cost_, 1);
    network_.kernel.messages().release(std::exchange(draft_, nullptr));
}

void NodeActions::compute() {
    if (agent_.has_halted()) return;
    const Time now = network_.kernel.now();
    const Time end =
        now + network_.availability().compute_time(agent_.node, ++agent_.computations_) + take_unspent_work();
    network_.transport.spend(agent_.node, Effort::compute, now, end);
    network_.kernel.signal(end, events::kCompute, NodeId{agent_.node}, agent_.updates + 1);
}

TimerId NodeActions::set_timer(Time delay, std::uint32_t tag) {
    if (agent_.has_halted()) return {};
    const Time now = network_.kernel.now();
    const Time work = delay < Time{} ? Time{} : take_unspent_work();
    network_.transport.spend(agent_.node, Effort::compute, now, now + work);
    return network_.kernel.set_timer(delay + work, NodeId{agent_.node}, agent_.updates + 1, tag);
}

TimerId NodeActions::watch_presence(std::uint32_t neighbour) {
    Availability& availability = network_.availability();
    const Time now = network_.kernel.now();
    const Time change = availability.away_until(neighbour, now).value_or(availability.next_departure(neighbour, now));
    if (change == Time::never()) return {};
    return network_.kernel.set_alarm(change, events::kTimer, NodeId{agent_.node}, agent_.updates + 1, 0,
                                     NodeId{neighbour});
}

bool NodeActions::count_update() {
    if (agent_.has_halted()) return false;
    agent_.updated_at = network_.kernel.now();
    agent_.unspent_work_ = take_unspent_work();
    agent_.posted_ = 0;
    ++agent_.updates;
    if (!agent_.counts_rounds()) return true;
    Recorder& recorder = *agent_.world.recorder;
    recorder.note_update(agent_.updates);
    recorder.count(agent_, agent_.updates);
    if (agent_.has_halted()) recorder.halt();
    return !agent_.has_halted();
}

}  // namespace hearsay
