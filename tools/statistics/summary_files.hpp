#pragma once

#include "tools/statistics/study_summary.hpp"

namespace hearsay {

/// Fails unless `hearsay run` wrote the folder.
Manifest require_manifest(const ResultFolder& folder);

/// Summarizes the runs, and writes summary.json and metrics.csv to `destination` (by default the folder).
StudySummary gather(const ResultFolder& folder, std::filesystem::path destination = {});

}  // namespace hearsay
