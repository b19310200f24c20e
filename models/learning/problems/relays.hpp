#pragma once

#include "models/learning/problems/problem.hpp"
#include "models/network/graph/topology.hpp"

namespace hearsay {

/// The scenario's `network.relays`, ascending.
std::vector<std::uint32_t> read_relays(const Topology& topology, const RunContext& context);

/// The scenario's problem, for all nodes that are not servers. A relay has the share 0 and the gradient 0. In the
/// weights, it counts as a node of mean share.
template <class Real>
ProblemPtr<Real> make_problem(const Topology& topology, RunContext& context);

}  // namespace hearsay
