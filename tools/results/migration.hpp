#pragma once

#include "tools/results/result_folder.hpp"

namespace hearsay {

// Run names differ in a folder from an earlier behaviour version, since the defaults have changed. To continue from
// such a checkpoint, a study repeats the run up to the saved event and compares the fingerprints.

/// Whether `stored` has an earlier behaviour version and the same inputs apart from `stop`. If the folder does not
/// record its inputs, the study-level keys are compared.
bool is_same_study_of_earlier_version(const Manifest& stored, const Json& study, const Json& inputs);

/// The name of this run's checkpoint in `stored`; empty if it has no such run.
std::optional<std::string> find_earlier_checkpoint(const Manifest& stored, const Point& point, std::size_t repeat);

}  // namespace hearsay
