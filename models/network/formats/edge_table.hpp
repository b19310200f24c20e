#pragma once

#include "models/network/formats/graph_files.hpp"

namespace hearsay {

GraphFile parse_edge_table(std::string_view text, const std::string& file, const TableFormat& format);

/// Parses a whole number in the valid range for a node or edge count.
std::optional<std::size_t> node_number(std::string_view text);

}  // namespace hearsay
