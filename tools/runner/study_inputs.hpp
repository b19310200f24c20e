#pragma once

#include <map>

#include "tools/results/result_folder.hpp"
#include "tools/runner/run.hpp"
#include "tools/scenario/path_keys.hpp"
#include "tools/scenario/scenario.hpp"

namespace hearsay {

/// What a study is made from: its scenario, the files that its runs read, and the users' scripts.
class StudyInputs {
public:
    StudyInputs(const Scenario& scenario, const Lab& lab) : scenario_(scenario), lab_(lab) {}

    void add(const Run& run);
    /// The command that runs the study, from where it was started.
    [[nodiscard]] std::string command() const;
    /// The inputs as stored in study.json, with paths relative to the result folder.
    [[nodiscard]] Json describe(const std::filesystem::path& folder) const;
    /// Copies what would otherwise be lost or edited: the scripts into code/, and data given in memory into inputs/.
    void store(const std::filesystem::path& folder) const;
    /// A file that `store` would overwrite, and that no study wrote.
    [[nodiscard]] std::optional<std::string> find_conflicting_file(const ResultFolder& folder) const;

private:
    [[nodiscard]] std::map<std::string, std::string> code() const;

    const Scenario& scenario_;
    const Lab& lab_;
    std::map<std::string, InputFile> files_;  ///< by path
    PathKeys path_keys_;
    std::vector<const Component*> scripted_;
};

}  // namespace hearsay
