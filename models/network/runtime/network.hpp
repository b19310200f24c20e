#pragma once

#include "models/network/runtime/exchange.hpp"

namespace hearsay {

/// The simulated network of one run: its graph, its nodes and all that happens to a message. Every protocol runs on it.
struct Network {
    /// Without `make_medium`, the medium is the scenario's.
    Network(Topology shape, RunContext& context, Simulator& kernel, const MediumFactory& make_medium = {});

    Availability& availability() { return transport.availability(); }
    /// Starts work of this length now. Returns when it ends, which is earlier if the node leaves.
    Time work_for(std::uint32_t node, Time span) {
        const Time end = availability().end_of_work(node, span);
        if (transport.energy() != nullptr && !availability().is_away(node))
            transport.spend(node, Effort::compute, kernel.now(), end);
        return end;
    }
    /// Which links each round has: the scenario's `activation`, among the links that are up at the round's time.
    [[nodiscard]] Activation make_activation() const;
    /// Adds what is known of the graph and the medium to an analysis.
    void describe(NamedValues& analysis) const;
    void visit(StateVisit& state) { state.keep("transport", transport, "exchanges", exchanges); }

    RunContext& context;
    Simulator& kernel;
    Topology topology;
    Transport transport;
    Exchanges exchanges;
};

/// Fails at the key that allows partial delivery, if any does.
void refuse_partial_delivery(const Settings& network, std::string_view reason);

/// The scenario's `network.topology`.
Topology read_topology(RunContext& context);

}  // namespace hearsay
