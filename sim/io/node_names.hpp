#pragma once

#include <optional>

#include "sim/config/settings.hpp"

namespace hearsay {

/// The index of each graph node among the `names` from another file, ignoring case. Empty if that file does not use the
/// graph's names. Fails at `key` if it has only some of them, unless those are just numbers.
std::optional<std::vector<std::size_t>> find_nodes_among(const Lines& names, const Lines& nodes, const Settings& key);

}  // namespace hearsay
