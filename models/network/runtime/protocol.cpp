#include "models/network/runtime/protocol.hpp"

#include <fmt/format.h>

namespace hearsay {
namespace {

class ProtocolAgent final : public ReactiveAgent {
public:
    ProtocolAgent(RecordedWorld& world, std::uint32_t id, const Prototype<Protocol>& prototype, const Streams& streams)
        : ReactiveAgent(world, id), streams_(streams) {
        protocol_.copy(prototype, world.network.kernel.arena());
    }

    [[nodiscard]] NamedValues state() const override { return describe_state(*protocol_, updates + 1); }
    void visit(StateVisit& state) override {
        ReactiveAgent::visit(state);
        state.keep("draws", draws_, "algorithm", *protocol_);
    }

private:
    void react(const Event& event, bool has_forgotten) override {
        if (has_forgotten) protocol_->on_reset();
        Node view(*this, streams_, draws_);
        protocol_->dispatch(view, event);
    }

    const Streams& streams_;
    ArenaObject<Protocol> protocol_;
    std::uint32_t draws_ = 0;
};

class ProtocolWorld final : public RecordedWorld {
public:
    ProtocolWorld(Prototype<Protocol> prototype, RunContext& context)
        : RecordedWorld(context), prototype_(std::move(prototype)), streams_(context.seed(), "algorithm") {
        const Settings problem = context.scenario["problem"];
        if (problem) problem.fail(context.scenario["algorithm"].type() + " learns nothing: remove this");
        network.transport.serve_asynchronous_agents();
        record({.nodes = network.topology.graph.nodes(), .is_common = false, .drifts = true}, {}, observer_);
    }

private:
    void spawn_agents() override {
        for (std::uint32_t node = 0; node < network.topology.graph.nodes(); ++node)
            kernel_.spawn<ProtocolAgent>(*this, node, prototype_, streams_);
    }

    Prototype<Protocol> prototype_;
    Streams streams_;
    StateObserver observer_;
};

}  // namespace

Node::Node(ReactiveAgent& agent, const Streams& streams, std::uint32_t& draws)
    : NodeActions(agent), id(agent.node), now(network_.kernel.now()), streams_(streams), draws_(draws) {}

void Node::send(std::span<const double> values) {
    Message& message = *draft().message;
    message.payload.append(Element::control, values);
    message.bits += Bits{64 * values.size()};
}

std::span<const double> Node::received(std::size_t part) const {
    const Payload& payload = in_hand().message->payload;
    std::size_t number = 0;
    for (const Part* each = payload.begin(); each != payload.end(); each = each->next()) {
        if (number++ == part) return each->values<double>();
    }
    throw InputError(fmt::format("the algorithm reads part {} of a message that has {}", part, number));
}

std::unique_ptr<World> make_protocol_world(Prototype<Protocol> prototype, RunContext& context) {
    return std::make_unique<ProtocolWorld>(std::move(prototype), context);
}

}  // namespace hearsay
