#pragma once

#include "models/network/formats/graph_files.hpp"

namespace hearsay {

/// A table with an edge in each row. `file` names the text in errors.
GraphFile parse_edge_table(std::string_view text, const std::string& file, const TableFormat& format);

/// The whole number in the text, if it may count nodes or edges.
std::optional<std::size_t> node_number(std::string_view text);

}  // namespace hearsay
