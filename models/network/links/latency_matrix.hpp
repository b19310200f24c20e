#pragma once

#include "models/network/graph/topology.hpp"

namespace hearsay {

struct SquareTable {
    Matrix rows;   ///< a missing entry is NaN
    Lines labels;  ///< empty if the table has none
};

SquareTable parse_square_table(std::string_view text, const std::string& file);

/// Gives the topology's links the latencies of `network.latency_matrix`.
void read_latency_matrix(const Settings& settings, Topology& topology, Inputs& inputs);

}  // namespace hearsay
