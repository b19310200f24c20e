#include <algorithm>
#include <fstream>
#include <iostream>

#include <CLI/CLI.hpp>

#include "sim/io/atomic_file.hpp"
#include "tools/cli/commands.hpp"
#include "tools/replay/regression.hpp"
#include "tools/report/report.hpp"
#include "tools/results/page_scenario.hpp"
#include "tools/runner/tuning.hpp"
#include "tools/statistics/summary_files.hpp"

namespace hearsay {
namespace {

constexpr const char* kUnknownArraySize =
    "PBS does not report the size of its job array, so this task runs the whole study: add --shard array/N to split it "
    "among N tasks";

struct StudyArguments {
    std::string path;
    Lines paths;
    ScenarioEdits edits;
    std::string out;
    std::string shard;
    std::string junit;
    CheckpointOptions checkpoints;
    unsigned threads = 0;
    AuditOptions audit;
    AccountantQuery query;
    bool json = false;
    bool trace = false;
    bool force = false;
    bool dry_run = false;
    bool update = false;
};

Scenario load_from_page(const StudyArguments& given, Lab& lab) {
    const PageScenario page = PageScenario::read(given.path);
    for (const auto& [name, bytes] : page.files) lab.store.memory[std::string(kMemoryPrefix) + name] = bytes;
    const std::filesystem::path folder = std::filesystem::absolute(given.path).parent_path();
    return {page.runnable(), {given.path, folder, {}}, given.edits, lab.registry};
}

Scenario load_scenario(const StudyArguments& given, const CliContext& cli) {
    Scenario scenario = PageScenario::is_page(given.path) ? load_from_page(given, cli.lab)
                                                          : Scenario::load(given.path, given.edits, cli.lab.registry);
    warn(scenario.warnings());
    return scenario;
}

int report_folder(const ResultFolder& folder, bool as_json) {
    constexpr std::size_t kNamed = 20;
    const StudySummary summary = gather(folder);
    if (!summary.points.empty()) {
        write_report(summary);
        warn(tuning_warnings(summary.manifest.tuning));
        if (as_json) std::cout << std::ifstream(folder.path() / "summary.json").rdbuf() << std::flush;
        if (!as_json)
            fmt::print("{}\nResults: {}\n", describe_results(summary), (folder.path() / "report.html").string());
    }
    if (summary.points.empty())
        print_stderr("Tuning has not chosen its winners yet: repeat the same `hearsay run` command.\n");
    if (!summary.missing.empty())
        print_stderr("{} runs are missing, or their result.json is damaged:\n", summary.missing.size());
    for (std::size_t at = 0; at < std::min(summary.missing.size(), kNamed + 1); ++at)
        print_stderr("  {}\n", at < kNamed ? summary.missing[at] : "…");
    return summary.points.empty() || !summary.missing.empty() || !summary.failures.empty() ? kFailed : 0;
}

void list_runs(const Study& study, bool as_json) {
    Json runs = Json::array();
    std::size_t missing = 0;
    bool is_tuned = false;
    study.list([&](const Point& point, std::size_t repeat, bool is_stored) {
        missing += is_stored ? 0 : 1;
        is_tuned = point.is_trial;
        if (as_json) runs.emplace_back(name_run(point, repeat))["done"] = is_stored;
        if (!as_json)
            fmt::print("{}  {}  {}\n", point.run_id(repeat), is_stored ? "done  " : "to run",
                       terminal_text(point.label() + (point.is_trial ? " " + dump_json(point.tuned) : "")));
    });
    if (as_json) fmt::print("{}\n", dump_json({{"version", kSummaryVersion}, {"runs", runs}}, 1));
    print_stderr("{} to run{}.\n", missing, is_tuned ? ", and then the repeats with the winners" : "");
}

int run_command(const StudyArguments& given, CliContext& cli) {
    const Scenario scenario = load_scenario(given, cli);
    const Shard shard = given.shard.empty() ? Shard::from_launcher() : Shard::parse(given.shard);
    if (given.shard.empty() && Shard::is_in_array_of_unknown_size()) warn({kUnknownArraySize});
    std::optional<ProgressBar> bar(std::in_place, given.checkpoints.saves || given.checkpoints.continues);
    const auto announce = [](const std::string& sentence) { print_stderr("{}\n", sentence); };
    Study study(
        scenario, cli.lab,
        {given.out, given.threads, given.trace, given.force, shard, std::ref(*bar), given.checkpoints, announce});
    if (given.dry_run) {
        list_runs(study, given.json);
        return 0;
    }
    const StudyOutcome outcome = study.run();
    bar.reset();
    warn(outcome.warnings);
    if (outcome.continued > 0)
        print_stderr("Continued {} of {} runs from their checkpoints.\n", outcome.continued, outcome.simulated);
    if (outcome.reused > 0) print_stderr("Ran {} and reused {} finished runs.\n", outcome.simulated, outcome.reused);
    if (given.shard.empty() && shard.count > 1 && outcome.simulated + outcome.reused == 0)
        warn(
            {"the job launcher made this process a shard, but the shard has no runs: if this process should run a "
             "whole study, add --shard 0/1"});
    if (outcome.awaited == 0) return report_folder(outcome.folder, given.json);
    print_stderr("Shard {}/{} is done; {} {} of other shards are missing. {}\n", outcome.shard.index, shard.count,
                 outcome.awaited, outcome.awaits_tuning ? "trials" : "runs",
                 outcome.awaits_tuning
                     ? "When all shards have finished, launch the same command again to run the repeats."
                     : "The last shard to finish writes the report. You can also write it with: hearsay report " +
                           shell_quote(outcome.folder.path().string()));
    return 0;
}

int analyze_command(const StudyArguments& given, CliContext& cli) {
    if (given.path.empty()) return answer_accountant_query(given.query, given.json);
    const Json summary = analyze(load_scenario(given, cli), cli.lab, given.json);
    if (given.json) fmt::print("{}\n", dump_json(summary, 1));
    for (const Json& run : given.json ? Json::array() : summary["runs"]) {
        const std::string label = Point{run["variant"], run["parameters"]}.label();
        fmt::print("{}\n{}", terminal_text(label.empty() ? summary["name"].get<std::string>() : label),
                   describe_analysis(values_from_json(run["analysis"])));
    }
    return 0;
}

/// The file itself, or the .json files in a folder, apart from those in result folders.
Lines scenario_files(const std::string& path) {
    if (!std::filesystem::is_directory(path)) return {path};
    Lines found;
    for (std::filesystem::recursive_directory_iterator entry(path); entry != end(entry); ++entry) {
        const bool is_result_folder =
            std::filesystem::exists(entry->path() / "study.json") && std::filesystem::exists(entry->path() / "runs");
        if (is_result_folder) entry.disable_recursion_pending();
        if (entry->path().extension() == ".json") found.push_back(entry->path());
    }
    if (found.empty())
        throw InputError(path + ": contains no .json file: give a scenario file or a folder of scenarios");
    std::ranges::sort(found);
    return found;
}

int check_command(const StudyArguments& given, CliContext& cli) {
    if (given.update && !given.edits.sets.empty())
        throw InputError("--update records the scenario as it is written: remove --set");
    Lines files;
    for (const std::string& path : given.paths) std::ranges::copy(scenario_files(path), std::back_inserter(files));
    std::vector<CheckedFile> checked;
    int status = 0;
    std::size_t passed = 0;
    for (const std::string& path : files) {
        CheckedFile& file = checked.emplace_back(CheckedFile{path, {}, "", 0});
        const auto start = std::chrono::steady_clock::now();
        try {
            ProgressBar bar;
            const StudyOptions study{.threads = given.threads, .poll = std::ref(bar)};
            file.verdicts = check_scenario(path, cli.lab, {given.edits, study, given.update, given.trace});
        } catch (const InputError& error) {
            file.error = error.what();
            print_stderr("hearsay: {}\n", file.error);
        }
        file.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        int result = std::ranges::all_of(file.verdicts, &Verdict::passed) ? 0 : kFailed;
        if (!file.error.empty()) result = kBadInput;
        status = std::max(status, result);
        passed += result == 0 ? 1 : 0;
        fmt::print("{} {} ({} checks{}, {:.1f} s)\n", result == 0 ? "ok    " : "FAILED", path, file.verdicts.size(),
                   given.update && file.error.empty() ? ", fingerprints recorded" : "", file.seconds);
        for (const Verdict& verdict : file.verdicts) {
            if (!verdict.passed) fmt::print("  expected {}\n  found {}\n", terminal_text(verdict.name), verdict.found);
        }
        std::fflush(stdout);
    }
    if (!given.junit.empty()) write_file(given.junit, junit_report(checked));
    fmt::print("{} passed, {} failed\n", passed, checked.size() - passed);
    return status;
}

int audit_command(const StudyArguments& given, CliContext& cli) {
    return audit_scenario(load_scenario(given, cli), cli.lab, given.audit, given.json);
}

}  // namespace

void add_study_commands(CLI::App& app, CliContext& cli) {
    const auto given = std::make_shared<StudyArguments>();
    const auto add = [&](const char* name, const char* description, int (*action)(const StudyArguments&, CliContext&)) {
        CLI::App* command = app.add_subcommand(name, description)->callback([given, action, &cli] {
            cli.status = action(*given, cli);
        });
        if (action == check_command) {
            command->add_option("PATH", given->paths, "Scenario files, or folders of them")->required();
        } else {
            command->add_option("SCENARIO", given->path, "A scenario file")->required();
            command->add_flag("--json", given->json, "Print the summary as JSON");
        }
        command->add_option("--set", given->edits.sets, "Override a scenario key, as dotted.key=VALUE; may be repeated")
            ->allow_extra_args(false);
        add_import_option(*command, cli);
        return command;
    };

    CLI::App* run = add("run", "Simulate a scenario, and write its results and report", run_command);
    add_usage_examples(
        *run, {"hearsay run first.json", "hearsay run first.json --set network.link.latency=50ms --out results/slow"});
    run->add_option("--out", given->out, "The result folder; results/NAME by default");
    add_threads_option(*run, given->threads);
    run->add_flag("--trace", given->trace, "Record each run's events in a trace file");
    run->add_flag("--dry-run", given->dry_run, "List the runs without running them");
    run->add_option("--shard", given->shard,
                    "Run one part of the study: K/N selects every N-th run, starting at run K. Set automatically under "
                    "mpirun, Slurm, SGE and LSF; under PBS, give array/N for N consecutive tasks");
    run->add_flag("--force", given->force,
                  "Overwrite results in the folder that came from a different scenario, data or code");
    run->add_flag("--checkpoint", given->checkpoints.saves,
                  "Save each run's state periodically, on interruption and at the end. Repeat the command to resume");
    run->add_option("--checkpoint-every", given->checkpoints.every_seconds,
                    "The time between checkpoints, in seconds; 60 by default")
        ->check(CLI::Range(0.0, 1e9))
        ->each([given](const std::string&) { given->checkpoints.saves = true; });
    run->add_flag("--continue", given->checkpoints.continues,
                  "Continue the runs from their checkpoints, to the same `stop` or a later one");

    CLI::App* theory = add("analyze", "Compute the theoretical results without simulating", analyze_command);
    add_usage_examples(
        *theory, {"hearsay analyze first.json", "hearsay analyze --epsilon 1 --rate 0.01 --steps 1000 --delta 1e-6"});
    add_accountant_options(*theory, *theory->get_option("SCENARIO")->required(false), given->query);

    CLI::App* check = add("check", "Run scenarios and test the expectations in their `expect` key", check_command);
    add_usage_examples(*check, {"hearsay check first.json", "hearsay check --update first.json"});
    add_threads_option(*check, given->threads);
    CLI::Option* update =
        check->add_flag("--update", given->update, "Write each run's fingerprint into the scenario's `expect`");
    check->add_flag("--trace", given->trace, "With --update: also save reference (golden) traces next to the scenario")
        ->needs(update);
    check->add_flag("--short", given->edits.shortened, "Apply each scenario's `short` overrides, if it has any");
    check->add_option("--junit", given->junit, "Write the results to this JUnit XML file");

    CLI::App* audit =
        add("audit", "Test empirically whether a private run leaks more than its reported epsilon", audit_command);
    add_usage_examples(*audit, {"hearsay audit private.json --node 3"});
    audit->add_option("--node", given->audit.node, "The node whose data is replaced; 0 by default");
    audit
        ->add_option("--trials", given->audit.trials,
                     "The number of runs on each data set in the distinguishing game; by default as many as fit in "
                     "about ten seconds")
        ->check(CLI::Range(0, 1'000'000));

    CLI::App* report = app.add_subcommand("report", "Rebuild the summary, plots and report of a result folder");
    add_usage_examples(*report, {"hearsay report results/first"});
    report->add_option("DIR", given->path, "A result folder")->required();
    report->add_flag("--json", given->json, "Print the summary as JSON");
    report->callback([given, &cli] { cli.status = report_folder(ResultFolder(given->path), given->json); });
}

}  // namespace hearsay
