#pragma once

#include "tools/results/result_folder.hpp"

namespace hearsay {

// A folder from an earlier behaviour version names its runs otherwise, since the defaults have changed. A study that
// goes on from its checkpoints makes each run again up to the saved event, and compares the fingerprints.

/// Whether `stored` is of an earlier behaviour version, and is the study of this recipe apart from its stop. A folder
/// without a recipe is known by the study's own keys.
bool is_same_study_of_earlier_version(const Manifest& stored, const Json& study, const Json& recipe);

/// What the checkpoint of this run was called there; empty if it had no such run.
std::optional<std::string> find_earlier_checkpoint(const Manifest& stored, const Point& point, std::size_t repeat);

}  // namespace hearsay
