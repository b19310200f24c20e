#pragma once

#include "models/network/graph/topology.hpp"
#include "models/network/mixing/spectrum.hpp"

namespace hearsay {

void describe_topology(const Topology& topology, const Settings& settings, NamedValues& analysis);
void describe_mixing(const MixingFacts& facts, NamedValues& analysis);
/// Says so if mixing by W does not lead to the mean that the shares define.
void describe_imbalance(const MixingFacts& facts, bool optimizes, NamedValues& analysis);
/// Theorem 3.2's bounds on the number of pairwise exchanges that cut the relative error to 0.1 and to 0.01.
void describe_gossip(const Graph& graph, NamedValues& analysis);

}  // namespace hearsay
