#include "tools/replay/regression.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/config/limits.hpp"
#include "sim/io/atomic_file.hpp"
#include "sim/io/text_encoding.hpp"
#include "tools/replay/trace_diff.hpp"
#include "tools/replay/trace_file.hpp"
#include "tools/scenario/text.hpp"
#include "tools/statistics/summary_files.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kMaxRecorded = 64;
constexpr std::size_t kMarkDigits = 12;  ///< half for the timing hash, half for the payload hash

bool is_fingerprint_rule(const Json& rule) { return rule.contains("fingerprint") && rule["applies"] == true; }

Json rule_for(const Scenario& scenario, const Point& point, std::size_t repeat) {
    for (const Json& rule : scenario.study()["expect"]) {
        if (!is_fingerprint_rule(rule) || point.is_trial || !point.matches(rule)) continue;
        if (rule.value("seed", point.seed) == point.seed + repeat) return rule;
    }
    return Json::object();
}

std::string marks_text(const RunResult& run) {
    std::string text;
    for (const FingerprintMark& mark : run.fingerprints)
        text += fmt::format("{:.6}{:.6}", hex(mark.timing), hex(mark.payload));
    return text;
}

std::string find_window(const Json& rule, const RunResult& run, bool with_payloads) {
    if (!rule.contains("checkpoints") || !rule.contains("spacing")) return "";
    const std::string recorded = rule["checkpoints"];
    const std::string found = marks_text(run);
    const auto agrees = [&](std::size_t at) {
        const std::size_t digits = with_payloads ? kMarkDigits : kMarkDigits / 2;
        return at < std::min(recorded.size(), found.size()) && recorded.compare(at, digits, found, at, digits) == 0;
    };
    std::size_t equal = 0;
    while (agrees(equal * kMarkDigits)) ++equal;
    const std::uint64_t spacing = rule["spacing"];
    return fmt::format("; the run first differs in events {} to {}{}", equal * spacing + 1, (equal + 1) * spacing,
                       equal * kMarkDigits >= recorded.size() ? ", or in its final state" : "");
}

Verdict judge_fingerprint(const Json& rule, const RunResult& run, const ResultFolder& folder) {
    const bool with_payloads = rule.value("strictness", "payloads") == "payloads";
    const std::string expected = with_payloads ? rule["fingerprint"] : rule.value("timing", rule["fingerprint"]);
    const std::string found = with_payloads ? run.ending.fingerprint : run.ending.timing_fingerprint;
    Verdict verdict{fmt::format("{}: {}fingerprint {}", run.id, with_payloads ? "" : "timing ", expected),
                    found == expected, found};
    if (verdict.passed) return verdict;
    if (rule.contains("timing"))
        verdict.found += rule["timing"] == run.ending.timing_fingerprint
                             ? "; timing and order are unchanged, but values differ"
                             : "; timing or order has changed";
    verdict.found += find_window(rule, run, with_payloads);
    if (rule.value("behaviour", kBehaviourVersion) != kBehaviourVersion)
        verdict.found += "; it was recorded with another behaviour version";
    if (rule.contains("trace")) {
        TraceFile golden(rule["trace"]);
        TraceFile now(folder.path() / run.trace);
        verdict.found += "\nBelow, a is the golden trace and b is this run.\n" +
                         compare_traces(golden, now, Lab(), {with_payloads}).difference.value_or("The traces match.\n");
    }
    return verdict;
}

Json record_run(const Point& point, std::size_t repeat, const RunResult& run, const Json& old_rule, bool is_short) {
    Json entry{{"fingerprint", run.ending.fingerprint}, {"timing", run.ending.timing_fingerprint}};
    if (!point.variant.empty()) entry["variant"] = point.variant;
    if (!point.parameters.empty()) entry["parameters"] = point.parameters;
    if (repeat > 0) entry["seed"] = point.seed + repeat;
    if (is_short) entry["short"] = true;
    if (old_rule.contains("strictness")) entry["strictness"] = old_rule["strictness"];
    entry["behaviour"] = kBehaviourVersion;
    entry["spacing"] = run.fingerprints.empty() ? Fingerprint::kBlockEvents : run.fingerprints[0].events;
    entry["checkpoints"] = marks_text(run);
    if (Json pins = to_json(run.pins); !pins.empty()) entry["pins"] = std::move(pins);
    return entry;
}

/// A small study records every run, and a larger one only each point's first.
std::size_t recorded_repeats(const Point& point, const Scenario& scenario) {
    return point.repeats * scenario.points().size() <= 8 ? point.repeats : 1;
}

void record_fingerprints(const std::string& path, const Scenario& scenario, const StudySummary& summary) {
    const ResultFolder folder(summary.folder);
    const std::filesystem::path file = std::filesystem::canonical(path);
    std::vector<Json> entries;
    for (const Point& point : summary.manifest.points) {
        for (std::size_t repeat = 0; entries.size() < kMaxRecorded && repeat < recorded_repeats(point, scenario);
             ++repeat) {
            const RunResult run = folder.read(point, repeat).value();
            Json& entry = entries.emplace_back(
                record_run(point, repeat, run, rule_for(scenario, point, repeat), scenario.is_short()));
            if (run.trace.empty() || scenario.resolve(point)["record"]["trace"] != false) continue;
            entry["trace"] =
                fmt::format("{}{}-{}.trace", file.stem().string(), scenario.is_short() ? "-short" : "", entries.size());
            write_file(std::filesystem::path(path).parent_path() / entry["trace"].get<std::string>(),
                       read_file(folder.path() / run.trace, limits::kFileBytes));
        }
    }
    const auto is_replaced = [&](const Json& rule) {
        return rule.contains("fingerprint") && rule.value("short", false) == scenario.is_short();
    };
    const std::filesystem::perms permissions = std::filesystem::status(file).permissions();
    write_file(file, replace_expectations(to_utf8(read_file(file, limits::kScenarioBytes)), is_replaced, entries));
    std::filesystem::permissions(file, permissions);
}

void judge_fingerprints(const Scenario& scenario, const StudySummary& summary, std::vector<Verdict>& verdicts) {
    const ResultFolder folder(summary.folder);
    for (const Json& rule : scenario.study()["expect"]) {
        if (!is_fingerprint_rule(rule)) continue;
        const std::size_t before = verdicts.size();
        for (const Point& point : summary.manifest.points) {
            const std::size_t repeat = rule.value("seed", point.seed) - point.seed;
            if (repeat < point.repeats && point.matches(rule))
                verdicts.push_back(judge_fingerprint(rule, folder.read(point, repeat).value(), folder));
        }
        if (verdicts.size() == before)
            verdicts.push_back(
                {"fingerprint " + value_text(rule["fingerprint"]), false,
                 "no run with this variant, parameters and seed: record the fingerprint again with --update"});
    }
}

}  // namespace

std::vector<Verdict> check_scenario(const std::string& path, Lab& lab, const CheckOptions& options) {
    const Scenario scenario = Scenario::load(path, options.edits, lab.registry);
    const TemporaryFolder folder;
    StudyOptions study = options.study;
    study.out = folder.path();
    study.adjust = [&](const Point& point, std::size_t repeat, RunOptions& run) {
        const Json rule = rule_for(scenario, point, repeat);
        run.trace = rule.contains("trace") || (options.update && options.golden_traces && !point.is_trial &&
                                               repeat < recorded_repeats(point, scenario));
        if (options.update) return;
        run.pins = values_from_json(rule.value("pins", Json::object()));
        run.mark_spacing = rule.value("spacing", std::uint64_t{0});
    };
    const StudySummary summary = gather(Study(scenario, lab, study).run().folder);

    std::vector<Verdict> verdicts = summary.verdicts;
    const auto failure = std::ranges::find(summary.failures, false, &FailedRun::is_expected);
    const bool all_ended_as_expected = failure == summary.failures.end();
    verdicts.push_back(
        {"every run ends as expected", all_ended_as_expected, all_ended_as_expected ? "so" : failure->describe()});
    if (options.update) {
        record_fingerprints(path, scenario, summary);
    } else {
        judge_fingerprints(scenario, summary, verdicts);
    }
    return verdicts;
}

std::string junit_report(const std::vector<CheckedFile>& files) {
    std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
    for (const CheckedFile& file : files) {
        const std::size_t errors = file.error.empty() ? 0 : 1;
        xml += fmt::format("<testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" time=\"{:.3f}\">\n",
                           html_text(file.path), file.verdicts.size() + errors,
                           std::ranges::count(file.verdicts, false, &Verdict::passed), errors, file.seconds);
        const auto add = [&](const std::string& name, const std::string& body) {
            xml += fmt::format("<testcase classname=\"{}\" name=\"{}\">{}</testcase>\n", html_text(file.path),
                               html_text(name), body);
        };
        if (errors > 0) add("the scenario is valid", fmt::format("<error message=\"{}\"/>", html_text(file.error)));
        for (const Verdict& verdict : file.verdicts)
            add(verdict.name,
                verdict.passed ? "" : fmt::format("<failure message=\"found {}\"/>", html_text(verdict.found)));
        xml += "</testsuite>\n";
    }
    return xml + "</testsuites>\n";
}

}  // namespace hearsay
