#include "models/network/runtime/protocol.hpp"

#include <fmt/format.h>

#include "models/network/runtime/protocol_watch.hpp"

namespace hearsay {
namespace {

class ProtocolAgent final : public ReactiveAgent {
public:
    ProtocolAgent(ReactiveGroup& group, std::uint32_t id, const Prototype<Protocol>& prototype, const Streams& streams,
                  ProtocolWatch& watch)
        : ReactiveAgent(group, id), streams_(streams), watch_(watch) {
        protocol_.copy(prototype, network().kernel.arena());
    }

    [[nodiscard]] NamedValues state() const override { return describe_state(*protocol_, updates() + 1); }
    void visit(StateVisit& state) override {
        ReactiveAgent::visit(state);
        state.keep("draws", draws_, "algorithm", *protocol_);
    }

private:
    void react(const Event& event, bool has_forgotten) override {
        if (has_forgotten) protocol_->on_reset();
        Node view(*this, streams_, draws_);
        protocol_->dispatch(view, event);
        watch_.note_handler();
    }
    [[nodiscard]] std::string awaited() const override { return protocol_->waits_for(); }

    const Streams& streams_;
    ProtocolWatch& watch_;
    ArenaObject<Protocol> protocol_;
    std::uint32_t draws_ = 0;
};

/// Fails for the keys that only learning reads.
void refuse_learning_keys(const Settings& scenario) {
    const Settings network = scenario["network"];
    const std::string reason =
        scenario["algorithm"].type() + " is not a learning algorithm and has no model: remove this key";
    for (const Settings& key :
         {scenario["problem"], network["byzantine"], network["relays"], scenario["record"]["samples"]}) {
        if (key) key.fail(reason);
    }
    if (scenario["record"]["states"].flag()) scenario["record"]["states"].fail(reason);
    if (network["activation"].type() != "static")
        network["activation"].fail("changes the links by round, and this protocol has no common rounds: remove it");
}

void require_fit(const ProtocolSetup& setup, Network& network) {
    const Settings keys = setup.scenario["network"];
    const std::string& name = setup.scenario["algorithm"].type();
    if (setup.needs_replies && setup.graph.directed())
        keys["topology"].fail(name + " needs replies: use an undirected topology");
    if (network.transport.summing_medium() != nullptr)
        keys["medium"].fail(fmt::format("gives only sums, and {} needs individual messages: use another medium", name));
    if (network.transport.is_noisy())
        keys.fail(
            fmt::format("link noise is added to a model's vectors, and {} has none: remove it, or use erasure", name));
    const std::optional<Churn>& churn = network.availability().churn();
    if (!setup.handles_reset && churn && churn->resets())
        keys["node"]["churn"]["returns"].fail(
            name + " cannot handle a node that loses its state, since it has no on_reset: remove this key");
}

class ProtocolWorld final : public RecordedWorld {
public:
    ProtocolWorld(RunContext& context, const std::function<Roles<Protocol>(ProtocolSetup&)>& build)
        : RecordedWorld(context),
          group_(*this),
          watch_(*this),
          setup_{network.topology.graph, network.topology.graph.nodes(), context.scenario,
                 network.topology.contacts != nullptr},
          roles_(build(setup_)),
          streams_(context.seed(), "algorithm") {
        require_fit(setup_, network);
        network.transport.resend_phases(setup_.reliable_kinds);
        group_.tell_of_links(setup_.link_interest);
        schedule.record_by_time();
        record({.nodes = setup_.graph.nodes(), .is_common = false, .drifts = true}, {}, observer_, setup_.logs);
    }

private:
    void spawn_agents() override {
        for (std::uint32_t node = 0; node < setup_.nodes; ++node)
            kernel_.spawn<ProtocolAgent>(group_, node, roles_.at(node, setup_.role_of), streams_, watch_);
    }
    void remark(Measurements& measured) override { group_.remark(measured); }
    void visit_models(StateVisit& state) override {
        RecordedWorld::visit_models(state);
        state.keep("group", group_, "watch", watch_);
    }

    ReactiveGroup group_;
    ProtocolWatch watch_;
    ProtocolSetup setup_;
    Roles<Protocol> roles_;
    Streams streams_;
    StateObserver observer_;
};

}  // namespace

Node::Node(ReactiveAgent& agent, const Streams& streams, std::uint32_t& draws)
    : NodeActions(agent),
      t(agent.updates() + 1),
      node(agent.node()),
      now(network_.kernel.now()),
      streams_(streams),
      draws_(draws) {}

bool Node::count_update() {
    const bool goes_on = NodeActions::count_update();
    t = agent_.updates() + 1;
    return goes_on;
}

void Node::log(std::string_view name, double value) {
    const std::size_t slot = world().logs.slot_of(name);
    if (!std::isfinite(value))
        throw InputError(fmt::format(R"(the protocol logs {} as "{}": log only finite numbers)", value, name));
    world().logs.set(slot, node, value);
}

void Node::send(std::span<const double> values) {
    if (values.empty()) throw InputError("the protocol sends a vector with no values");
    if (std::ranges::any_of(values, [](double value) { return std::isnan(value); }))
        throw InputError("the protocol sends a NaN");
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
    throw InputError(fmt::format("the protocol reads part {} of a message that has {}", part, number));
}

std::unique_ptr<World> make_protocol_world(RunContext& context,
                                           const std::function<Roles<Protocol>(ProtocolSetup&)>& build) {
    refuse_learning_keys(context.scenario);
    return std::make_unique<ProtocolWorld>(context, build);
}

}  // namespace hearsay
