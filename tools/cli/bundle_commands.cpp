#include <CLI/CLI.hpp>

#include "sim/base/interruption.hpp"
#include "tools/bundle/bundle.hpp"
#include "tools/cli/commands.hpp"
#include "tools/report/report.hpp"
#include "tools/statistics/summary_files.hpp"

namespace hearsay {
namespace {

struct BundleArguments {
    std::string folder;
    std::string out;
    unsigned threads = 0;
    bool force = false;
    bool trusts_code = false;
};

void bundle_command(const BundleArguments& given) {
    ProgressBar bar;
    const InterruptionScope scope([&] { bar({0, 0, false}); });
    const std::string name =
        std::filesystem::weakly_canonical(std::filesystem::absolute(given.folder) / "x").parent_path().filename();
    const std::string zip = given.out.empty() ? name + ".zip" : given.out;
    for (const std::string& line : write_bundle(ResultFolder(given.folder), zip, given.force))
        fmt::print("{}\n", terminal_text(line));
    fmt::print("Wrote {}. To reproduce the study, unpack the file and run `hearsay repeat FOLDER`.\n", zip);
}

/// Finds a folder without runs, since reused runs would verify nothing.
std::string unused_folder(const BundleArguments& given) {
    const std::string first =
        given.out.empty() ? (std::filesystem::path(given.folder) / "repeated").string() : given.out;
    std::string folder = first;
    for (int number = 2; std::filesystem::exists(folder + "/runs"); ++number) {
        if (!given.out.empty()) throw InputError(first + ": already contains runs: choose another --out");
        folder = fmt::format("{}-{}", first, number);
    }
    return folder;
}

int repeat_command(const BundleArguments& given, CliContext& cli) {
    constexpr std::size_t kNamed = 20;
    const Bundle bundle(given.folder);
    if (!bundle.modules().empty() && !given.trusts_code) {
        throw InputError(
            bundle.code_folder().string() +
            ": the study needs this Python code, which runs with all your permissions: read it, and add --trust-code");
    }
    for (const std::string& module : bundle.modules()) {
        print_stderr("Importing {} from the bundle's code.\n", terminal_text(module));
        import_module(cli, module, bundle.code_folder());
    }
    const Scenario scenario =
        Scenario::load(bundle.scenario_file(), {.behaviour = bundle.behaviour()}, cli.lab.registry);
    std::optional<ProgressBar> bar(std::in_place);
    const StudyOptions options{.out = unused_folder(given),
                               .threads = given.threads,
                               .poll = std::ref(*bar),
                               .adjust = std::bind_front(&Bundle::pin, &bundle)};
    const StudyOutcome outcome = Study(scenario, cli.lab, options).run();
    bar.reset();
    const StudySummary summary = gather(outcome.folder);
    write_report(summary);
    fmt::print("{}\nResults: {}\n", describe_results(summary), (outcome.folder.path() / "report.html").string());

    const Comparison comparison = bundle.compare(outcome.folder);
    fmt::print("{} of {} runs are the same as in the bundle.\n", comparison.identical, comparison.runs);
    for (std::size_t at = 0; at < std::min(comparison.differences.size(), kNamed + 1); ++at)
        fmt::print("  {}\n", at < kNamed ? terminal_text(comparison.differences[at]) : "…");
    for (const std::string& cause : comparison.causes) fmt::print("{}\n", terminal_text(cause));
    return comparison.differences.empty() ? 0 : kFailed;
}

}  // namespace

void add_bundle_commands(CLI::App& app, CliContext& cli) {
    const auto given = std::make_shared<BundleArguments>();
    CLI::App* bundle = app.add_subcommand("bundle", "Pack a study's scenario, code, data and results as a zip file");
    add_usage_examples(*bundle, {"hearsay bundle results/first --out first.zip"});
    bundle->add_option("DIR", given->folder, "A result folder")->required();
    bundle->add_option("--out", given->out, "The zip file to write; named after the folder by default");
    bundle->add_flag("--force", given->force, "Overwrite the zip file if it exists");
    bundle->callback([given] { bundle_command(*given); });

    CLI::App* repeat =
        app.add_subcommand("repeat", "Rerun an unpacked bundle and compare the results with the original ones");
    add_usage_examples(*repeat, {"hearsay repeat unpacked/first"});
    repeat->add_option("DIR", given->folder, "The folder of the unpacked bundle")->required();
    repeat->add_option("--out", given->out, "The new result folder; DIR/repeated by default");
    add_threads_option(*repeat, given->threads);
    repeat->add_flag("--trust-code", given->trusts_code, "Allow the bundle's Python code to run");
    repeat->callback([given, &cli] { cli.status = repeat_command(*given, cli); });
}

}  // namespace hearsay
