#pragma once

#include "tools/results/run_result.hpp"

namespace hearsay {

/// The format version of study.json and result.json.
constexpr int kResultVersion = 2;
/// The format version of summary.json and of the commands' JSON output.
constexpr int kSummaryVersion = 1;

/// Writes the .npy files first and runs/ID/result.json last, so a run with a result.json is complete.
void write_result(RunResult run, const std::string& key);

/// Empty if the run is missing or damaged, or has another key.
std::optional<RunResult> read_result(const std::filesystem::path& folder, const std::string& id,
                                     const std::string& key);

}  // namespace hearsay
