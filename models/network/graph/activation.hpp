#pragma once

#include <functional>

#include "models/network/graph/topology.hpp"

namespace hearsay {

/// Which links are up in each round: a pure function of the round, which counts from 1.
struct Activation {
    std::function<std::vector<Edge>(std::uint32_t round)> edges{};  ///< empty if every link is always up
    std::size_t period = 1;                                         ///< 0 if the rounds are random
    bool one_way = false;                                           ///< edges are directed, even if the topology is not
};

constexpr Kind<Activation(const Settings&, const Graph&, const RunContext&)> kActivation{"activation"};

/// The model of Boyd, Ghosh, Prabhakar and Shah (2006): a uniform node, and a uniform neighbour of it if it has any.
std::optional<Edge> draw_gossip_edge(const Graph& graph, Random& random);

}  // namespace hearsay
