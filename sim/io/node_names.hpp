#pragma once

#include <optional>

#include "sim/config/settings.hpp"

namespace hearsay {

/// For each of a graph's named nodes, its place among the names in another file, in any letter case. Empty if that file
/// does not go by the graph's names. Fails at `key` if it has some of them and not others, unless those are mere
/// numbers.
std::optional<std::vector<std::size_t>> find_nodes_among(const Lines& names, const Lines& nodes, const Settings& key);

}  // namespace hearsay
