#include "tools/statistics/summary_files.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include "sim/base/interruption.hpp"
#include "sim/io/atomic_file.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

/// metrics.csv: run, variant, seed, round, the swept keys, then every metric that is one number.
class MetricsTable {
public:
    MetricsTable(const ResultFolder& folder, const Manifest& manifest, const std::filesystem::path& file)
        : file_(file) {
        for (const Point& point : manifest.points) {
            std::optional<RunResult> run;
            for (std::size_t repeat = 0; repeat < point.repeats && !run; ++repeat) run = folder.read(point, repeat);
            for (const std::string& name : run ? run->curves.columns() : Lines()) {
                if (std::ranges::count(columns_, name) == 0) columns_.push_back(name);
            }
        }
        std::string header = "run,variant,seed,round";
        for (const auto& [key, value] : manifest.points[0].parameters.items()) header += "," + csv_cell(key);
        for (const std::string& name : columns_) header += "," + name;
        file_.write(header + "\n");
    }

    void add(const RunResult& run) {
        const Json& entry = run.name;
        const std::string before = fmt::format("{},{},{},", value_text(entry["id"]),
                                               csv_cell(value_text(entry["variant"])), dump_json(entry["seed"]));
        std::string swept;
        for (const Json& value : entry["parameters"])
            swept += "," + (value.is_number() ? dump_json(value) : csv_cell(value_text(value)));
        std::vector<std::optional<std::size_t>> places(columns_.size());
        std::ranges::transform(columns_, places.begin(), [&](const auto& name) { return run.curves.column(name); });

        for (std::size_t row = 0; row < run.curves.size(); ++row) {
            check_interruption();
            text_ = before;
            add_number(run.curves.rounds(row));
            text_ += swept;
            for (const std::optional<std::size_t> place : places) {
                text_ += ',';
                if (place) add_number(run.curves.at(row, *place));
            }
            text_ += '\n';
            file_.write(text_);
        }
    }

    void commit() { file_.commit(); }

private:
    void add_number(double cell) {
        if (!std::isnan(cell)) fmt::format_to(std::back_inserter(text_), "{}", cell + 0.0);  // no −0
    }

    AtomicFile file_;
    Lines columns_;
    std::string text_;
};

Json closing_keys(const StudySummary& summary) {
    Json keys = Json::object();
    if (!summary.missing.empty()) keys["missing"] = summary.missing;
    if (!summary.manifest.tuning.empty()) keys["tuning"] = summary.manifest.tuning;
    for (const PairedComparison& comparison : summary.comparisons)
        keys["comparisons"].push_back(comparison.to_json(summary.manifest));
    for (const Slope& slope : summary.slopes) keys["slopes"].push_back(slope.to_json());
    keys["expectations"] = Json::array();
    for (const Verdict& verdict : summary.verdicts)
        keys["expectations"].push_back({{"name", verdict.name}, {"passed", verdict.passed}, {"found", verdict.found}});
    return keys;
}

/// For a study whose tuning has not ended.
StudySummary list_missing_trials(const ResultFolder& folder, Manifest manifest) {
    StudySummary summary{folder.path(), std::move(manifest)};
    for (const Point& trial : summary.manifest.trials) {
        for (std::size_t repeat = 0; repeat < trial.repeats; ++repeat) {
            if (!folder.read(trial, repeat)) summary.missing.push_back(trial.run_id(repeat));
        }
    }
    return summary;
}

}  // namespace

Manifest require_manifest(const ResultFolder& folder) {
    std::optional<Manifest> manifest = folder.read_manifest();
    if (!manifest)
        throw InputError(folder.path().string() + ": has no study.json: give a folder that `hearsay run` wrote");
    if (std::filesystem::exists(folder.path() / "summary.json") && !std::filesystem::exists(folder.path() / "runs"))
        throw InputError(folder.path().string() +
                         ": has no runs folder to summarize, so it was not changed: run the scenario again");
    return std::move(*manifest);
}

StudySummary gather(const ResultFolder& folder, std::filesystem::path destination) {
    if (destination.empty()) destination = folder.path();
    Manifest manifest = require_manifest(folder);
    if (manifest.points.empty()) return list_missing_trials(folder, std::move(manifest));

    MetricsTable table(folder, manifest, destination / "metrics.csv");
    AtomicFile file(destination / "summary.json");
    file.write(
        fmt::format(R"({{"version": {}, "name": {}, "runs": [)", kSummaryVersion, dump_json(manifest.study["name"])));
    const char* separator = "\n";
    StudySummary summary = summarize(folder, std::move(manifest), [&](const RunResult& run) {
        file.write(std::exchange(separator, ",\n") + dump_json(run.entry()));
        table.add(run);
    });
    file.write("\n]," + dump_json(closing_keys(summary), 1).substr(1) + "\n");
    table.commit();
    file.commit();
    return summary;
}

}  // namespace hearsay
