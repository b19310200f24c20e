#pragma once

#include <memory>

#include "models/network/runtime/prototype.hpp"
#include "models/network/runtime/reactive_agent.hpp"

namespace hearsay {

/// One event at a node of a protocol.
class Node final : public NodeActions {
public:
    Node(ReactiveAgent& agent, const Streams& streams, std::uint32_t& draws);

    /// Adds a part to the message that `post` will send. Each number takes 64 bits.
    void send(std::span<const double> values);
    void send(double value) { send({&value, 1}); }
    /// A part of the message in hand.
    [[nodiscard]] std::span<const double> received(std::size_t part = 0) const;
    /// A new stream, which depends on the seed, the node and the number of such calls so far.
    Random random() { return streams_({id, 0, draws_++}); }

    std::uint32_t id;
    Time now;

private:
    const Streams& streams_;
    std::uint32_t& draws_;
};

/// A protocol that learns nothing, as one node runs it. One object is built from the settings and copied to every node.
class Protocol : public Role, public EventHandlers<Node> {};

std::unique_ptr<World> make_protocol_world(Prototype<Protocol> prototype, RunContext& context);

template <class MyProtocol>
void add_protocol(Registry& registry, const char* name, const char* description, const Parameters& parameters) {
    registry.add(kAlgorithm, name, description, parameters, [](const Settings& settings, RunContext& context) {
        return make_protocol_world(Prototype<Protocol>::of(MyProtocol(settings)), context);
    });
}

}  // namespace hearsay
