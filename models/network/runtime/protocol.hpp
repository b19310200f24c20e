#pragma once

#include "models/network/runtime/prototype.hpp"
#include "models/network/runtime/reactive_agent.hpp"

namespace hearsay {

/// One event at a node of a protocol.
class Node final : public NodeActions {
public:
    Node(ReactiveAgent& agent, const Streams& streams, std::uint32_t& draws);

    /// Adds a part to the message that `post` or `broadcast` will send. Each number takes 64 bits.
    void send(std::span<const double> values);
    void send(double value) { send({&value, 1}); }
    /// Makes that message longer by this many bits, whose contents do not matter.
    void send_bits(std::uint64_t bits) { draft().message->bits += Bits{bits}; }
    /// A part of the message in hand.
    [[nodiscard]] std::span<const double> received(std::size_t part = 0) const;
    [[nodiscard]] double scalar(std::size_t part = 0) const { return received(part)[0]; }
    /// A new stream, which depends on the seed, the node and the number of such calls so far.
    Random random() { return streams_({node, 0, draws_++}); }
    /// Sets this node's value of a number that the protocol has declared.
    void log(std::string_view name, double value);
    /// Ends the run as ok, after this handler.
    void end_run() { world().end_by_protocol(); }
    bool count_update() override;

    std::uint32_t t;  ///< one more than the number of its updates
    std::uint32_t node;
    Time now;

private:
    const Streams& streams_;
    std::uint32_t& draws_;
};

/// What a protocol's constructor may know about the run, and what it declares.
struct ProtocolSetup {
    const Graph& graph;
    const std::size_t nodes;
    const Settings scenario;
    const bool links_change;  ///< in time; `graph` has every link that may ever be up

    std::vector<LoggedNumber> logs{};
    std::uint32_t reliable_kinds = 0;  ///< a bit for each kind of message that is resent until it arrives
    bool needs_replies = false;        ///< every link must have its reverse
    bool handles_reset = false;        ///< its classes define `on_reset`
    LinkInterest link_interest = LinkInterest::none;  ///< `waits` if its classes define `on_link_up` or `on_link_down`
    RoleChoice role_of{};                             ///< if it has several classes
};

/// A protocol that learns nothing, as one node runs it. One object is built from (settings, setup) and copied to every
/// node.
class Protocol : public Role, public EventHandlers<Node> {};

std::unique_ptr<World> make_protocol_world(RunContext& context,
                                           const std::function<Roles<Protocol>(ProtocolSetup&)>& build);

template <class... Classes>
void add_protocol(Registry& registry, const char* name, const char* description, const Parameters& parameters) {
    registry.add(kAlgorithm, name, description, parameters, [](const Settings& settings, RunContext& context) {
        return make_protocol_world(context, [&](ProtocolSetup& setup) {
            setup.handles_reset = (!std::is_same_v<decltype(&Classes::on_reset), decltype(&Protocol::on_reset)> && ...);
            if ((defines_link_handlers<Classes, Protocol> || ...)) setup.link_interest = LinkInterest::waits;
            return Roles<Protocol>::of<Classes...>(settings, setup);
        });
    });
}

}  // namespace hearsay
