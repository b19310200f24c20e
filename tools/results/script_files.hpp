#pragma once

#include <optional>

#include "sim/config/json.hpp"

namespace hearsay {

// The files that users' scripts open themselves. They are known only once a run has read them.

/// An object with the hash of each file, by path. A file that is missing has an empty hash.
Json hash_files(const Lines& paths);

/// The path of a file in `hashes` whose contents have changed.
std::optional<std::string> find_changed_file(const Json& hashes);

}  // namespace hearsay
