#include "models/caching/runtime/node_agents.hpp"

namespace hearsay {

void Outgoing::schedule() const {
    if (messages_.empty()) return;
    const Time present = shared_.transport.availability().away_until(node_, Time{}).value_or(Time{});
    if (present != Time::never()) shared_.kernel.signal(present, events::kActivation, NodeId{node_}, 1);
}

void Outgoing::send(Message& message, const Users& receivers) const {
    std::vector<std::uint32_t> links;
    for (const std::uint32_t receiver : receivers) links.push_back(graph_.link(node_, receiver).value());
    message.sender = node_;
    seal(message);
    shared_.transport.send(node_, {receivers, 0, links.data()}, message);
    shared_.kernel.messages().release(&message);
}

void NodeUser::start() {
    outgoing_.schedule();
    settle_if_complete();
}

void NodeUser::handle(const Event& event) {
    if (event.kind() == events::kActivation) return outgoing_.send_all(cache_);
    LinkUser::handle(event);
    if (event.kind() == events::kDelivery) delivered_();
}

}  // namespace hearsay
