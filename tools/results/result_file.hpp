#pragma once

#include "tools/results/run_result.hpp"

namespace hearsay {

/// Of study.json and result.json.
constexpr int kResultVersion = 2;
/// Of summary.json, and of what commands print as JSON.
constexpr int kSummaryVersion = 1;

/// Writes runs/ID/result.json, and before it the .npy files that it names: a run that has it is whole.
void write_result(RunResult run, const std::string& key);

/// Empty if the run is missing or damaged, or has another key.
std::optional<RunResult> read_result(const std::filesystem::path& folder, const std::string& id,
                                     const std::string& key);

}  // namespace hearsay
