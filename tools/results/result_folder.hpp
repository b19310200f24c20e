#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <vector>

#include "tools/results/result_file.hpp"
#include "tools/scenario/scenario.hpp"

namespace hearsay {

/// study.json: all that is needed to gather a result folder, and to pack it.
struct Manifest {
    /// The metrics that the user has written, of those that the study measures.
    [[nodiscard]] Lines own_metrics() const;

    Json study;  ///< the scenario's name, description, plots and expectations
    std::string command;
    std::vector<Point> trials{};
    std::vector<Point> points{};  ///< empty until tuning has ended
    Json tuning = Json::array();
    Json recipe{};                      ///< as StudyInputs::describe gives it; null if the folder has none
    int behaviour = kBehaviourVersion;  ///< of the program that wrote it
    bool is_forcing = false;            ///< a study with --force has begun, and has not come to its end
};

class ResultFolder {
public:
    explicit ResultFolder(std::filesystem::path path) : path_(std::move(path)) {}

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] std::optional<Manifest> read_manifest() const;
    void write(const Manifest& manifest) const;
    /// Writes study.json unless there is one, in one step: of two studies that start together, one alone succeeds.
    [[nodiscard]] bool claim(const Manifest& manifest) const;
    /// Whether study.json still lists these runs.
    [[nodiscard]] bool lists(const std::vector<Point>& points) const;
    /// Whether writing this study here would replace other results. Those that it `continues` are not other.
    [[nodiscard]] bool holds_other_results(const Manifest& manifest, bool continues) const;

    /// If those other results differ in nothing but the users' scripts: whose code has changed, and which runs depend
    /// on it. Otherwise empty.
    [[nodiscard]] std::string describe_changed_code(const Manifest& manifest) const;

    /// Sets aside the stored runs of the listed points with scripts, and deletes their checkpoints, so that none is
    /// used again. `spared` has the ids and checkpoint names that another shard sees to.
    void retire_scripted_runs(const std::set<std::string>& spared) const;

    /// A file that the scripts of these points' stored runs have read, and that has changed since.
    [[nodiscard]] std::optional<std::string> find_changed_script_file(const Manifest& manifest) const;
    /// All the files that those scripts have read during their runs.
    [[nodiscard]] Lines script_files(const Manifest& manifest) const;
    void write_script_files(const std::string& run_id, const Json& hashes) const;
    /// Empty if the run is missing or damaged, or stems from other data or another program.
    [[nodiscard]] std::optional<RunResult> read(const Point& point, std::size_t repeat) const;

private:
    std::filesystem::path path_;
};

std::string manifest_text(const Manifest& manifest);

/// The first keys of a run's entry in a summary.
Json name_run(const Point& point, std::size_t repeat);

}  // namespace hearsay
