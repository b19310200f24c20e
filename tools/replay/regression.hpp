#pragma once

#include "tools/runner/study.hpp"
#include "tools/statistics/expectations.hpp"

namespace hearsay {

struct CheckOptions {
    ScenarioEdits edits{};
    StudyOptions study{};
    bool update = false;         ///< records the fingerprints in the file, and does not test them
    bool golden_traces = false;  ///< an update also keeps a trace of each run beside the file
};

/// Runs a scenario in a temporary folder, and tests its `expect` and how its runs ended.
std::vector<Verdict> check_scenario(const std::string& path, Lab& lab, const CheckOptions& options);

struct CheckedFile {
    std::string path;
    std::vector<Verdict> verdicts;
    std::string error;  ///< if it could not be run
    double seconds;
};

std::string junit_report(const std::vector<CheckedFile>& files);

/// Rewrites a scenario's text so that `expect` has `entries` in place of the items that `is_replaced` picks.
/// Every other byte stays, comments included. The text must be a valid JSON object.
std::string replace_expectations(const std::string& text, const std::function<bool(const Json&)>& is_replaced,
                                 const std::vector<Json>& entries);

}  // namespace hearsay
