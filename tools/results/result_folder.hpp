#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <vector>

#include "tools/results/run_result.hpp"
#include "tools/scenario/scenario.hpp"

namespace hearsay {

/// The contents of study.json: everything needed to summarize or bundle a result folder.
struct Manifest {
    /// The user-defined metrics that the study measures.
    [[nodiscard]] Lines user_metrics() const;

    Json study;  ///< the scenario's name, description, plots and expectations
    std::string command;
    std::vector<Point> trials{};
    std::vector<Point> points{};  ///< empty until tuning has ended
    Json tuning = Json::array();
    Json inputs{};                      ///< from StudyInputs::describe, stored as "recipe"; null if missing
    int behaviour = kBehaviourVersion;  ///< of the program that wrote it
    bool is_forcing = false;            ///< a study with --force has started but not finished
};

class ResultFolder {
public:
    explicit ResultFolder(std::filesystem::path path) : path_(std::move(path)) {}

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] std::optional<Manifest> read_manifest() const;
    void write(const Manifest& manifest) const;
    /// Atomically writes study.json unless it exists. If two studies start together, only one succeeds.
    [[nodiscard]] bool claim(const Manifest& manifest) const;
    /// Whether study.json still lists these runs.
    [[nodiscard]] bool lists(const std::vector<Point>& points) const;
    /// Whether writing this study would replace other results. With `continues`, `stop` may differ.
    [[nodiscard]] bool holds_other_results(const Manifest& manifest, bool continues) const;

    /// If the stored results differ only in user scripts, says which code changed and which runs depend on it.
    /// Otherwise returns an empty string.
    [[nodiscard]] std::string describe_changed_code(const Manifest& manifest) const;

    /// Renames the stored results of points with scripts and deletes their checkpoints, to prevent their reuse.
    /// `spared` has the run ids and checkpoint names that belong to other shards.
    void invalidate_scripted_runs(const std::set<std::string>& spared) const;

    /// A file that the scripts of these points' stored runs have read, and that has changed since.
    [[nodiscard]] std::optional<std::string> find_changed_script_file(const Manifest& manifest) const;
    /// All the files that those scripts have read during their runs.
    [[nodiscard]] Lines script_files(const Manifest& manifest) const;
    void write_script_files(const std::string& run_id, const Json& hashes) const;
    /// Empty if the run is missing or damaged, or was made with other data or another program.
    [[nodiscard]] std::optional<RunResult> read(const Point& point, std::size_t repeat) const;

private:
    std::filesystem::path path_;
};

std::string manifest_text(const Manifest& manifest);

/// The first keys of a run's entry in a summary.
Json name_run(const Point& point, std::size_t repeat);

// Run names differ in a folder from an earlier behaviour version, since the defaults have changed. To continue from
// such a checkpoint, a study repeats the run up to the saved event and compares the fingerprints.

/// Whether `stored` has an earlier behaviour version and the same inputs apart from `stop`. If the folder does not
/// record its inputs, the study-level keys are compared.
bool is_same_study_of_earlier_version(const Manifest& stored, const Json& study, const Json& inputs);

/// The name of this run's checkpoint in `stored`; empty if it has no such run.
std::optional<std::string> find_earlier_checkpoint(const Manifest& stored, const Point& point, std::size_t repeat);

/// Whether a report links to this file in plots/.
bool offers_plot_file(const std::string& page, const std::string& name);

/// The files that a finished study wrote, relative to its folder. Excludes checkpoints, runs of earlier studies and the
/// user's own files.
std::set<std::filesystem::path> list_result_files(const std::filesystem::path& folder, const Manifest& manifest);

}  // namespace hearsay
