#include "models/network/transport/link_events.hpp"

namespace hearsay {

LinkEvents::LinkEvents(const Topology& topology, Simulator& kernel)
    : plan_(*topology.contacts),
      kernel_(kernel),
      is_directed_(topology.graph.directed()),
      neighbours_(topology.graph.nodes(), is_directed_) {}

void LinkEvents::start() { schedule_next(); }

// The changes of one instant are all in one batch.
const NeighbourLists& LinkEvents::current() {
    const std::vector<LinkChange>& changes = batch_.changes;
    for (; applied_ < changes.size() && changes[applied_].time <= kernel_.now(); ++applied_)
        neighbours_.apply(changes[applied_]);
    return neighbours_;
}

void LinkEvents::schedule_next() {
    if (scheduled_ == batch_.changes.size() && batch_.end != Time::never()) {
        current();
        try {
            batch_ = plan_.changes_from(batch_.end);
        } catch (const MotionLimit& limit) {
            return kernel_.end({Status::stalled, limit.what()});
        }
        scheduled_ = applied_ = 0;
    }
    const bool has_change = scheduled_ < batch_.changes.size();
    is_pending_ = has_change || batch_.end != Time::never();
    update_background();
    if (!is_pending_) return;
    prefetch();
    const std::uint64_t cause = kernel_.attribute_to(0);  // no event causes the motion
    if (has_change) {
        const auto& [time, edge, is_up] = batch_.changes[scheduled_++];
        kernel_.signal(time, is_up ? events::kLinkUp : events::kLinkDown, NodeId{edge.from}, 0, 0, NodeId{edge.to});
    } else {
        kernel_.signal(batch_.end - Time{1}, events::kLinkUp, NodeId{0}, 0);
    }
    kernel_.attribute_to(cause);
}

// The kernel prefetches for the events in its queue, which has only one of these.
void LinkEvents::prefetch() const {
    constexpr std::size_t kAhead = 6;
    if (scheduled_ + kAhead >= batch_.changes.size()) return;
    const Edge edge = batch_.changes[scheduled_ + kAhead].edge;
    neighbours_.prefetch(edge);
    if (!tells_agents_) return;
    for (const std::uint32_t node : {edge.from, edge.to}) prefetch_bytes(kernel_.agents()[node], 192);
}

void LinkEvents::update_background() {
    kernel_.set_background_events(is_pending_ && !agents_wait_ && held_.empty() ? 1 : 0);
}

void LinkEvents::handle(const Event& event) {
    const auto tell = [&](NodeId node, NodeId peer) {
        Event own = event;
        std::tie(own.node, own.peer) = std::pair(node, peer);
        if (tells_agents_ && !kernel_.outcome()) kernel_.agents()[index(node)]->handle(own);
    };
    if (event.detail() == kToldLater) return tell(event.node, event.peer);
    if (event.peer != NodeId::none) {
        if (event.kind() == events::kLinkUp && !held_.empty()) {
            release(index(event.node), index(event.peer));
            if (!is_directed_) release(index(event.peer), index(event.node));
        }
        tell(event.node, event.peer);
        if (!is_directed_) tell(event.peer, event.node);
    }
    schedule_next();
}

void LinkEvents::hold_until_up(const Event& nack) {
    MessagePool::hold(nack.message);
    held_[{index(nack.node), index(nack.peer)}].push_back(nack);
    update_background();
}

void LinkEvents::release(std::uint32_t from, std::uint32_t to) {
    const auto waiting = held_.extract({from, to});
    if (waiting.empty()) return;
    for (const Event& nack : waiting.mapped()) {
        kernel_.post(kernel_.now(), events::kNack, nack.node, nack.peer, *nack.message, nack.detail());
        kernel_.messages().release(nack.message);
    }
}

void LinkEvents::visit(StateVisit& state) {
    state.keep("is_pending", is_pending_, "batch", batch_, "scheduled", scheduled_, "applied", applied_, "neighbours",
               neighbours_, "held", held_);
    update_background();
}

}  // namespace hearsay
