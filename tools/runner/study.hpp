#pragma once

#include <functional>
#include <memory>

#include "sim/run/job_pool.hpp"
#include "tools/results/result_folder.hpp"
#include "tools/runner/references.hpp"
#include "tools/runner/run_task.hpp"
#include "tools/runner/shard.hpp"
#include "tools/runner/study_inputs.hpp"

namespace hearsay {

struct Progress {
    double done;  ///< finished runs, plus the completed fractions of those in progress
    std::size_t runs;
    bool is_tuning;
};

/// Performs `count` runs elsewhere, and stores their results in the folder. Returns how each began, or nothing for a
/// run that it leaves to the study.
using RunDelegate = std::function<std::vector<std::optional<RunStart>>(
    const std::filesystem::path& folder, std::size_t count, const std::function<RunTask(std::size_t)>& task_of)>;

struct StudyOptions {
    std::filesystem::path out{};  ///< if empty: results/NAME, or the first of NAME-2, NAME-3, ... without other results
    unsigned threads = 0;         ///< 0 means one for each usable processor
    bool trace = false;
    bool force = false;
    Shard shard{};
    /// Called on the caller's thread several times a second. It may throw, to stop the study.
    std::function<void(const Progress&)> poll = [](const Progress&) {};
    CheckpointOptions checkpoints{};
    /// Receives messages that should be shown immediately.
    std::function<void(const std::string&)> announce = [](const std::string&) {};
    /// Adjusts one run's options.
    std::function<void(const Point&, std::size_t repeat, RunOptions&)> adjust = [](auto&&...) {};
    RunDelegate delegate{};
};

struct StudyOutcome {
    ResultFolder folder;
    Shard shard{};
    std::size_t simulated = 0;
    std::size_t continued = 0;  ///< of those, from a checkpoint
    std::size_t migrated = 0;   ///< of those, the runs repeated up to a checkpoint of an earlier version
    std::size_t corrected = 0;  ///< runs whose fingerprint differs from their checkpoint of an earlier version
    std::size_t reused = 0;
    std::size_t awaited = 0;  ///< runs that other shards have yet to finish
    bool awaits_tuning = false;
    bool has_reused_scripts = false;  ///< a result key cannot cover all inputs of a script
    Lines warnings{};
};

/// Turns a scenario into runs, and runs those that are missing.
class Study {
public:
    /// Builds every point once, so that a mistake is found before anything runs.
    Study(const Scenario& scenario, Lab& lab, StudyOptions options);

    StudyOutcome run();
    /// Calls visit(point, repeat, is stored) for each of this shard's runs; if the study is tuned, for its trials.
    void list(const std::function<void(const Point&, std::size_t, bool)>& visit) const;

private:
    using Job = std::pair<const Point*, std::size_t>;

    void build(std::vector<Point>& points);
    /// The scenario and file hashes of the point that a trial tunes, including files that the trial does not read.
    std::string describe_untuned(const Point& trial);
    /// Why this study cannot use the chosen folder; empty if it can.
    [[nodiscard]] std::string folder_conflict() const;
    void choose_folder();
    void claim_folder();
    /// The run ids and checkpoint names that belong to other shards.
    [[nodiscard]] std::set<std::string> runs_of_other_shards() const;
    [[nodiscard]] RunOptions options_of(const Point& point, std::size_t repeat, unsigned threads) const;
    [[nodiscard]] bool is_stored(const Point& point, std::size_t repeat) const;
    [[nodiscard]] RunTask task_of(const Point& point, std::size_t repeat, unsigned threads = 1) const;
    [[nodiscard]] CheckpointFiles checkpoints_of(const Point& point, std::size_t repeat) const;
    void check_checkpoints(const std::vector<Point>& points) const;
    /// Removes the jobs that the delegate has done from `jobs`.
    JobTally run_elsewhere(std::vector<Job>& jobs);
    JobTally run_here(const std::vector<Job>& jobs);
    void run_missing(const std::vector<Point>& points, StudyOutcome& outcome);

    const Scenario& scenario_;
    Lab& lab_;
    StudyOptions options_;
    References references_;
    StudyInputs inputs_;
    Manifest manifest_;
    std::unique_ptr<Run> only_run_;  ///< a study of one run does not build it twice
    std::optional<ResultFolder> folder_;
    std::optional<Manifest> earlier_version_;  ///< the stored manifest, when continuing from an earlier version
    std::map<std::string, std::string> untuned_files_;  ///< by the label of a point
    std::map<std::string, Lines> input_paths_;          ///< by the stem of a point
    bool reruns_scripts_ = false;
    Lines warnings_;
};

/// Gives a point its seed and its stem. Returns its resolved scenario.
Json identify(const Scenario& scenario, Point& point);

/// The points to analyze without running. A tuned study uses the first values of each grid.
std::vector<Point> untuned_points(const Scenario& scenario);

/// The theoretical analysis without simulation, as a summary. Unless `every_repeat`, only each point's first run.
Json analyze(const Scenario& scenario, Lab& lab, bool every_repeat);

}  // namespace hearsay
