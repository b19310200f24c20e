#include "models/network/mixing/graph_analysis.hpp"

#include <fmt/format.h>

#include "sim/numeric/elementary.hpp"

namespace hearsay {

void describe_topology(const Topology& topology, const Settings& settings, NamedValues& analysis) {
    analysis.set("nodes", static_cast<double>(topology.graph.nodes()));
    if (!topology.graph.is_implicit()) analysis.set("edges", static_cast<double>(topology.graph.edge_count()));
    const std::size_t parts = components(topology.graph).count;
    analysis.set("components", static_cast<double>(parts));
    for (const std::string& note : topology.notes) analysis.note(note);
    if (parts > 1) {
        analysis.note(fmt::format(
            "The graph is disconnected: it has {} {}components, so the nodes cannot all agree.{}", parts,
            topology.graph.directed() ? "strong " : "",
            settings["largest_component"] ? " Set network.topology.largest_component to keep the largest." : ""));
    }
}

void describe_mixing(const MixingFacts& facts, NamedValues& analysis) {
    analysis.set("spectral_gap", facts.spectral_gap.value_or(NAN));
    analysis.set("connectivity_window", facts.window ? static_cast<double>(*facts.window) : NAN);
    analysis.set("shares_stationary", facts.shares_stationary ? 1.0 : 0.0);
    if (facts.is_static && !facts.spectral_gap)
        analysis.note("The spectral gap is not given: this graph is too large for it to be computed.");
    if (facts.is_static || facts.rounds_examined == 0) return;
    if (facts.window) {
        analysis.note(fmt::format("The graph sequence is B-connected with B = {}, over the {} rounds examined.",
                                  *facts.window, facts.rounds_examined));
    } else {
        analysis.note(fmt::format("The {} rounds of the graph sequence that were examined do not connect all nodes.",
                                  facts.rounds_examined));
    }
}

void describe_imbalance(const MixingFacts& facts, bool optimizes, NamedValues& analysis) {
    if (!facts.rows_sum_to_one) {
        analysis.note("The rows of W do not sum to 1, so mixing scales the models. Use other weights, or push_sum.");
    } else if (!facts.shares_nearly_stationary) {
        analysis.note(fmt::format(
            "The shares r are not stationary under W, so the nodes {} {}, while the metrics are weighted by r. The "
            "weights metropolis_hastings keep r stationary, except on one-way links that change. push_sum does not "
            "need that.",
            optimizes ? "minimise" : "reach", facts.columns_sum_to_one ? "the plain mean" : "another weighted mean"));
    }
}

void describe_gossip(const Graph& graph, NamedValues& analysis) {
    const double eigenvalue = components(graph).count == 1 ? gossip_eigenvalue(graph).value_or(NAN) : NAN;
    analysis.set("gossip_eigenvalue", eigenvalue);
    const auto bounds = [&](double error) {
        const double c = std::isnan(eigenvalue) ? NAN : portable::log(error) / portable::log(eigenvalue);
        return Numbers{c / 2, 3 * c};
    };
    analysis.set("exchanges_to_tenth", bounds(0.1));
    analysis.set("exchanges_to_hundredth", bounds(0.01));
}

}  // namespace hearsay
