#include "tools/runner/study.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "sim/base/interruption.hpp"
#include "sim/numeric/hash.hpp"
#include "tools/runner/tuning.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr std::string_view kHoldsOtherResults =
    "contains the results of another scenario, other data or code, or another build of hearsay: choose another --out, "
    "or "
    "add --force to replace them";

/// A sweep may list a value twice.
void require_distinct(const std::vector<Point>& points, const Scenario& scenario) {
    std::set<std::string> ids;
    for (const Point& point : points) {
        if (!ids.insert(point.run_id(0)).second)
            throw InputError(scenario.origin_of(point) +
                             ": these values are listed twice in `sweep` or `tune`: keep one");
    }
}

/// All of the user's own code that a run's results depend on.
std::string code_of(const Run& run) {
    const Json scripts = run.scripts();
    return run.source() + (scripts.empty() ? "" : dump_json(scripts));
}

std::string input_hashes(const Run& run) {
    std::string hashes;
    for (const InputFile& file : run.context().inputs.used()) hashes += hex(file.hash);
    return hashes;
}

Lines input_paths(const Run& run) {
    Lines paths;
    for (const InputFile& file : run.context().inputs.used()) paths.push_back(file.path);
    return paths;
}

bool is_tuned(const Point& point) { return !point.is_trial && !point.tuned.empty(); }

bool has_scripts(const Point& point) { return !point.scripts.empty(); }

void add_warnings(StudyOutcome& outcome, bool continues) {
    const auto warn_of_runs = [&](std::size_t runs, std::string_view what) {
        if (runs > 0) outcome.warnings.push_back(fmt::format("{} {}", counted(runs, "run"), what));
    };
    warn_of_runs(outcome.migrated,
                 "had a checkpoint of an earlier version, and ran again up to it with the same fingerprint");
    warn_of_runs(outcome.corrected,
                 "had a checkpoint of an earlier behaviour version whose fingerprint differs, because of a "
                 "correction. They were run from the start, and the old checkpoints and results are kept");
    const std::size_t from_start = outcome.simulated - outcome.continued - outcome.corrected;
    if (continues && from_start > 0) {
        outcome.warnings.push_back(
            fmt::format("{} of {} runs started from the beginning, because they had no checkpoint or write a trace",
                        from_start, outcome.simulated));
    }
    if (outcome.has_reused_scripts) {
        outcome.warnings.emplace_back(
            "finished runs were reused; if your code reads a library's objects or the environment, and those have "
            "changed, use force to run them again");
    }
}

std::string stem_of(const Point& point, const std::string& depends_on) {
    return fmt::format("{}{}-{:.12}", point.is_trial ? "trial-" : "", slug(point.variant), hex(hash_text(depends_on)));
}

std::string checkpoint_stem_of(const Scenario& scenario, const Point& point, const Run& run) {
    // Stored folders have this number in their checkpoints' names, so it must not change.
    constexpr int kNamingVersion = 3;
    Json endless = run.resolved();
    endless.erase("stop");
    const std::string depends_on =
        fmt::format("{} {} {}{}{}{}{}", kBehaviourVersion, kNamingVersion, point.label(), dump_json(point.tuned),
                    scenario.identity(endless), code_of(run), input_hashes(run));
    return stem_of(point, depends_on);
}

}  // namespace

Json identify(const Scenario& scenario, Point& point) {
    Json resolved = scenario.resolve(point);
    point.seed = resolved["seed"];
    point.stem = stem_of(point, point.label() + dump_json(point.tuned) + scenario.identity(resolved));
    return resolved;
}

Study::Study(const Scenario& scenario, Lab& lab, StudyOptions options)
    : scenario_(scenario),
      lab_(lab),
      options_(std::move(options)),
      references_(scenario),
      inputs_(scenario, lab),
      manifest_{scenario.study(), scenario.command(), list_trials(scenario)} {
    options_.checkpoints.saves |= options_.checkpoints.continues;
    if (options_.threads == 0) options_.threads = usable_processors();

    const InterruptionScope scope([&] { options_.poll({0, 0, false}); });
    if (manifest_.trials.empty()) manifest_.points = scenario.points();
    build(manifest_.trials.empty() ? manifest_.points : manifest_.trials);
    references_.check_plots();
    choose_folder();
}

void Study::build(std::vector<Point>& points) {
    for (Point& point : points) identify(scenario_, point);
    require_distinct(points, scenario_);
    const bool is_only_run = points.size() == 1 && points[0].repeats == 1 && !points[0].is_trial;
    for (Point& point : points) {
        auto run = std::make_unique<Run>(scenario_.resolve(point), scenario_.origin_of(point), lab_,
                                         options_of(point, 0, is_only_run ? options_.threads : 1));
        references_.check_point(point, run->world());
        inputs_.add(*run);
        point.scripts = run->scripts();
        input_paths_[point.stem] = input_paths(*run);
        std::string depends_on =
            fmt::format("{} {} {}{}", sources_hash(), kBehaviourVersion, code_of(*run), input_hashes(*run));
        if (point.is_trial) depends_on += describe_untuned(point);
        point.key = hex(hash_text(depends_on));
        point.checkpoint_stem = checkpoint_stem_of(scenario_, point, *run);
        only_run_ = is_only_run ? std::move(run) : nullptr;
        options_.poll({0, 0, point.is_trial});
    }
}

// Building the run also reveals errors in the test data before any trial starts.
std::string Study::describe_untuned(const Point& trial) {
    const Point point{trial.variant, trial.parameters, trial.tuned};
    const Json resolved = scenario_.resolve(point);
    const auto [files, is_new] = untuned_files_.try_emplace(point.label());
    if (is_new) {
        Run run(resolved, scenario_.origin_of(point), lab_, {});
        references_.check_point(point, run.world());
        inputs_.add(run);
        files->second = input_hashes(run);
    }
    return scenario_.identity(resolved) + files->second;
}

std::string Study::folder_conflict() const {
    if (const std::optional<std::string> own = inputs_.find_conflicting_file(*folder_))
        return *own + " is not hearsay's copy of your code, and would be replaced: move it, or choose another --out";
    if (options_.force) return "";
    const bool continues = options_.checkpoints.continues;
    const std::optional<Manifest> stored = folder_->read_manifest();
    if (continues && stored &&
        is_same_study_of_earlier_version(*stored, manifest_.study, inputs_.describe(folder_->path())))
        return "";
    if (!folder_->holds_other_results(manifest_, continues)) {
        const std::optional<std::string> changed = stored ? folder_->find_changed_script_file(*stored) : std::nullopt;
        if (!changed) return "";
        return *changed +
               ", which your code reads, has changed since the runs there were made. With --force, the runs "
               "that use your code will run again. Add it, or choose another --out";
    }
    if (const std::string changes = folder_->describe_changed_code(manifest_); !changes.empty())
        return changes + ". Add it, or choose another --out";
    return fmt::format("{}{}", kHoldsOtherResults,
                       continues ? ". With --continue only `stop` may change, and no file of Python components" : "");
}

void Study::choose_folder() {
    const std::string first =
        options_.out.empty() ? "results/" + slug(manifest_.study["name"].get<std::string>()) : options_.out.string();
    folder_.emplace(first);
    for (int number = 2;; ++number) {
        const std::string obstacle = folder_conflict();
        if (obstacle.empty()) break;
        if (!options_.out.empty()) throw InputError(fmt::format("{}: {}", first, obstacle));
        if (number == 2 && !obstacle.starts_with(kHoldsOtherResults))
            warnings_.push_back(fmt::format("{} is left as it is, since {}", first, obstacle));
        folder_.emplace(fmt::format("{}-{}", first, number));
    }
    manifest_.command = inputs_.command();
    manifest_.inputs = inputs_.describe(folder_->path());
    reruns_scripts_ = options_.force;
}

void Study::claim_folder() {
    while (!folder_->claim(manifest_) && !folder_conflict().empty()) choose_folder();
    options_.shard.claim_index(folder_->path());
    inputs_.store(folder_->path());
    if (!options_.force) return;
    // An interrupted forced study has already invalidated the earlier runs, and resumes its own.
    const Manifest stored = folder_->read_manifest().value();
    const bool is_resumed = stored.is_forcing && !folder_->holds_other_results(manifest_, false) &&
                            !folder_->find_changed_script_file(stored);
    reruns_scripts_ = !is_resumed;
    manifest_.is_forcing = options_.shard.count == 1;
    // Shards need each other's trials to pick the winners, so trials are replaced one by one and never missing.
    const bool shares_trials = options_.shard.count > 1 && !manifest_.trials.empty();
    if (!is_resumed && !shares_trials) folder_->invalidate_scripted_runs(runs_of_other_shards());
}

std::set<std::string> Study::runs_of_other_shards() const {
    std::set<std::string> names;
    std::size_t number = 0;
    for (const Point& point : manifest_.points) {
        for (std::size_t repeat = 0; repeat < point.repeats; ++repeat) {
            if (!options_.shard.owns(number++)) names.insert({point.run_id(repeat), point.checkpoint_name(repeat)});
        }
    }
    return names;
}

RunOptions Study::options_of(const Point& point, std::size_t repeat, unsigned threads) const {
    RunOptions options{
        .threads = threads, .wanted = references_.request_for(point), .trace = options_.trace && !point.is_trial};
    options_.adjust(point, repeat, options);
    return options;
}

bool Study::is_stored(const Point& point, std::size_t repeat) const {
    const std::optional<RunResult> run = folder_->read(point, repeat);
    if (!run || run->version != kResultVersion || (reruns_scripts_ && has_scripts(point))) return false;
    const RunOptions options = options_of(point, repeat, 1);
    const bool needs_trace = options.trace || scenario_.resolve(point)["record"]["trace"] != false;
    if (needs_trace && run->trace.empty()) return false;
    const bool needs_checkpoint = options_.checkpoints.saves && run->is_ok();
    if (needs_checkpoint && !std::filesystem::exists(checkpoints_of(point, repeat).path())) return false;
    const auto is_there = [&](const std::string& file) { return std::filesystem::exists(folder_->path() / file); };
    const auto was_measured = [&](const std::string& metric) {
        return run->metrics.find(metric) != nullptr || std::ranges::count(run->wanted.metrics, metric) > 0;
    };
    const auto was_watched = [&](const Target& target) { return run->result_for(target) != nullptr; };
    return is_there(run->trace) && std::ranges::all_of(run->files, is_there) &&
           std::ranges::all_of(options.wanted.metrics, was_measured) &&
           std::ranges::all_of(options.wanted.targets, was_watched) &&
           std::ranges::includes(run->wanted.rounds, options.wanted.rounds);
}

CheckpointFiles Study::checkpoints_of(const Point& point, std::size_t repeat) const {
    return {folder_->path(), point.checkpoint_name(repeat)};
}

RunTask Study::task_of(const Point& point, std::size_t repeat, unsigned threads) const {
    Json resolved = scenario_.resolve(point);
    resolved["seed"] = point.seed + repeat;
    const auto earlier = earlier_version_ ? find_earlier_checkpoint(*earlier_version_, point, repeat) : std::nullopt;
    return {.resolved = std::move(resolved),
            .origin = scenario_.origin_of(point),
            .name = name_run(point, repeat),
            .key = point.key,
            .scripts = point.scripts,
            .inputs = input_paths_.at(point.stem),
            .options = options_of(point, repeat, threads),
            .stores_links = repeat == 0,
            .is_tuned = is_tuned(point),
            .checkpoints = options_.checkpoints,
            .may_resume = options_.checkpoints.saves && !(reruns_scripts_ && has_scripts(point)),
            .checkpoint_name = point.checkpoint_name(repeat),
            .earlier_checkpoint_name = earlier.value_or("")};
}

/// Rejects bad checkpoints before the folder is changed, by restoring one run of each point.
void Study::check_checkpoints(const std::vector<Point>& points) const {
    if (!options_.checkpoints.continues) return;
    for (const Point& point : points) {
        bool has_tried_one = false;
        for (std::size_t repeat = 0; repeat < point.repeats; ++repeat) {
            RunTask task = task_of(point, repeat);
            const std::optional<SavedRun> saved = task.find_checkpoint(folder_->path());
            if (!saved || saved->is_outdated() || std::exchange(has_tried_one, true)) continue;
            task.options.pins = saved->pins;
            Run run(task.resolved, task.origin, lab_, task.options);
            Checkpointer(run, checkpoints_of(point, repeat), 0, "").restore(*saved);
        }
    }
}

void Study::list(const std::function<void(const Point&, std::size_t, bool)>& visit) const {
    std::size_t number = 0;
    for (const Point& point : manifest_.points.empty() ? manifest_.trials : manifest_.points) {
        for (std::size_t repeat = 0; repeat < point.repeats; ++repeat) {
            check_interruption();
            if (options_.shard.owns(number++)) visit(point, repeat, is_stored(point, repeat));
        }
    }
}

JobTally Study::run_elsewhere(std::vector<Job>& jobs) {
    if (!options_.delegate || jobs.empty()) return {};
    only_run_.reset();
    const auto starts = options_.delegate(folder_->path(), jobs.size(), [&](std::size_t number) {
        return task_of(*jobs[number].first, jobs[number].second);
    });
    JobTally tally;
    std::vector<Job> left;
    for (std::size_t number = 0; number < jobs.size(); ++number) {
        if (const std::optional<RunStart> start = starts.at(number)) {
            ++tally[static_cast<std::size_t>(*start)];
        } else {
            left.push_back(jobs[number]);
        }
    }
    jobs = std::move(left);
    return tally;
}

JobTally Study::run_here(const std::vector<Job>& jobs) {
    if (jobs.empty()) return {};
    const auto workers = static_cast<unsigned>(std::min<std::size_t>(jobs.size(), options_.threads));
    const bool needs_processes =
        jobs.size() > 1 && std::ranges::any_of(jobs, has_scripts, [](Job job) -> const Point& { return *job.first; });
    const unsigned threads = needs_processes ? 1 : options_.threads / workers;
    const auto work = [&](std::size_t number, const std::function<void(double)>& poll) {
        const auto& [point, repeat] = jobs[number];
        std::unique_ptr<Run> built = only_run_ ? std::move(only_run_) : nullptr;  // other threads may read it
        const RunTask task = task_of(*point, repeat, threads);
        return static_cast<std::size_t>(task.perform(lab_, folder_->path(), poll, std::move(built)));
    };
    const auto watch = [&](double done) { options_.poll({done, jobs.size(), jobs[0].first->is_trial}); };
    return (needs_processes ? lab_.run_scripted_jobs : run_jobs)(jobs.size(), workers, work, watch);
}

void Study::run_missing(const std::vector<Point>& points, StudyOutcome& outcome) {
    std::vector<Job> jobs;
    list([&](const Point& point, std::size_t repeat, bool is_there) {
        outcome.reused += is_there ? 1 : 0;
        outcome.has_reused_scripts |= is_there && has_scripts(point);
        if (!is_there) jobs.emplace_back(&point, repeat);
    });
    const auto resumable = std::ranges::count_if(jobs, [&](Job job) {
        return options_.checkpoints.saves && task_of(*job.first, job.second).find_checkpoint(folder_->path());
    });
    if (resumable > 0 && !options_.checkpoints.continues)
        options_.announce(fmt::format("Resuming {} from checkpoints.", counted(resumable, "interrupted run")));
    outcome.simulated += jobs.size();
    JobTally remote = run_elsewhere(jobs);
    JobTally local = run_here(jobs);
    const auto count = [&](RunStart start) {
        return remote[static_cast<std::size_t>(start)] + local[static_cast<std::size_t>(start)];
    };
    outcome.continued += count(RunStart::continued) + count(RunStart::migrated);
    outcome.migrated += count(RunStart::migrated);
    outcome.corrected += count(RunStart::corrected);
    if (options_.shard.count == 1 && !folder_->lists(points)) {
        throw InputError(folder_->path().string() +
                         ": another study is now using this folder: give each study its own --out");
    }

    for (const Point& point : points) {
        for (std::size_t repeat = 0; repeat < point.repeats && options_.shard.count > 1; ++repeat)
            outcome.awaited += folder_->read(point, repeat) ? 0 : 1;
    }
}

StudyOutcome Study::run() {
    const InterruptionScope scope([&] { options_.poll({0, 0, false}); });
    if (options_.checkpoints.continues) {
        std::optional<Manifest> stored = folder_->read_manifest();
        if (stored && stored->behaviour < kBehaviourVersion) earlier_version_ = std::move(stored);
    }
    check_checkpoints(manifest_.trials);
    claim_folder();
    StudyOutcome outcome{.folder = folder_.value(), .shard = options_.shard, .warnings = warnings_};
    if (!manifest_.trials.empty()) {
        const std::optional<Manifest> old = folder_->read_manifest();
        const bool is_listed = old && folder_->lists(manifest_.trials) && old->trials.size() == manifest_.trials.size();
        if (!is_listed || manifest_.is_forcing) folder_->write(manifest_);
        run_missing(manifest_.trials, outcome);
        outcome.awaits_tuning = outcome.awaited > 0;
        if (outcome.awaits_tuning) return outcome;
        manifest_.points = choose_winners(scenario_, outcome.folder, manifest_);
        build(manifest_.points);
        manifest_.command = inputs_.command();  // tune.set may have hidden a file or a script
        manifest_.inputs = inputs_.describe(folder_->path());
        inputs_.store(folder_->path());
        const auto id = [](const Point& point) { return point.run_id(0); };
        const bool had_winners = old && !old->points.empty();
        if (!options_.force && had_winners && !std::ranges::equal(old->points, manifest_.points, {}, id, id)) {
            outcome.warnings.emplace_back(
                "the winners have changed, and the summary now shows the new ones; the earlier runs stay in runs/");
        }
    }
    check_checkpoints(manifest_.points);
    folder_->write(manifest_);
    run_missing(manifest_.points, outcome);
    if (std::exchange(manifest_.is_forcing, false)) folder_->write(manifest_);
    add_warnings(outcome, options_.checkpoints.continues);
    if (const auto file = options_.delegate ? folder_->find_changed_script_file(manifest_) : std::nullopt) {
        outcome.warnings.push_back(*file +
                                   ", which your code reads, was different on a worker, so the results may differ "
                                   "from a local run's: give every machine the same file");
    }
    return outcome;
}

std::vector<Point> untuned_points(const Scenario& scenario) {
    std::vector<Point> points = scenario.points();
    const std::vector<Point> trials = list_trials(scenario);
    auto trial = trials.begin();
    for (Point& point : points) {
        trial = std::find_if(trial, trials.end(), [&](const Point& next) { return next.label() == point.label(); });
        if (trial != trials.end()) point.tuned = trial->tuned;
    }
    return points;
}

Json analyze(const Scenario& scenario, Lab& lab, bool every_repeat) {
    Json runs = Json::array();
    for (Point& point : untuned_points(scenario)) {
        Json resolved = identify(scenario, point);
        for (std::size_t repeat = 0; repeat < (every_repeat ? point.repeats : 1); ++repeat) {
            resolved["seed"] = point.seed + repeat;
            Run run(resolved, scenario.origin_of(point), lab, {.simulates = false});
            NamedValues analysis = run.world().analyze();
            if (is_tuned(point)) note_private_tuning(resolved, analysis);
            runs.emplace_back(name_run(point, repeat))["analysis"] = to_json(analysis);
        }
    }
    return {{"version", kSummaryVersion}, {"name", scenario.study()["name"]}, {"runs", runs}};
}

}  // namespace hearsay
