#include "tools/statistics/study_summary.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/base/interruption.hpp"
#include "sim/io/atomic_file.hpp"
#include "tools/scenario/catalog.hpp"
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

void add_finals(const RunResult& run, bool privacy_only, Averages& finals) {
    for (const auto& [part, prefix] : {std::pair(&run.metrics, ""), std::pair(&run.analysis, "analysis.")}) {
        for (const auto& [name, value] : *part) {
            const double* number = std::get_if<double>(&value);
            const bool is_finite = number != nullptr && std::isfinite(*number);
            if (is_finite && (!privacy_only || traits_of(name).is_guarantee)) finals.add(prefix + name, *number);
        }
    }
}

void add_cost_to_target(const RunResult& run, const Target& target, CostToTarget& to_target) {
    // A run that failed or blew up does not count as reaching the target.
    const std::optional<Crossing> crossing = run.is_ok() && !run.blew_up() ? find_crossing(run, target) : std::nullopt;
    if (!crossing) return;
    ++to_target.reached;
    to_target.at_start += crossing->row.number("rounds") == 0 && crossing->row.number("bits") == 0 ? 1 : 0;
    to_target.is_bound |= !crossing->is_exact;
    for (const auto& [name, value] : crossing->row) {
        const double* cost = std::get_if<double>(&value);
        if (cost != nullptr && std::isfinite(*cost) && (traits_of(name).is_cost || name == target.cost))
            to_target.costs.add(name, *cost);
    }
}

void add_run(const RunResult& run, bool in_detail, PointSummary& summary) {
    constexpr std::size_t kFailedCurves = 3;
    const std::string failure = run.failure();
    summary.finished += run.is_ok() ? 1 : 0;
    summary.ok += failure.empty() ? 1 : 0;
    if (!failure.empty()) ++summary.problems[failure];
    for (const std::string& caution : run.is_ok() ? run.cautions : Lines()) {
        ++summary.problems[caution];
        summary.cautions.insert(caution);
    }
    if (++summary.present == 1 && in_detail) {
        summary.analysis = run.analysis;
        summary.metrics = run.metrics;
        summary.links = run.links;
    }
    if (in_detail && run.is_ok()) summary.curves.add(run);
    if (in_detail && !run.is_ok() && summary.failed_curves.size() < kFailedCurves)
        summary.failed_curves.emplace_back().add(run);
}

void add_notes(const RunResult& run, std::size_t point, StudySummary& summary) {
    constexpr std::size_t kMaxNotes = 200;
    constexpr std::size_t kNamedSeeds = 5;
    for (const std::string& sentence : run.notes()) {
        const auto found = std::ranges::find(summary.notes, sentence, &Note::sentence);
        if (found == summary.notes.end() && summary.notes.size() == kMaxNotes) {
            summary.has_more_notes = true;
            continue;
        }
        Note& note = found != summary.notes.end() ? *found : summary.notes.emplace_back(Note{sentence});
        note.points.insert(point);
        ++note.runs;
        const auto seed = run.name["seed"].get<std::uint64_t>();
        if (note.seeds.size() < kNamedSeeds) note.seeds.insert(seed);
        note.has_more_seeds |= !note.seeds.contains(seed);
    }
}

/// Adds one point's runs to the summary, and passes each to `use`.
void summarize_point(const ResultFolder& folder, std::size_t at, StudySummary& summary,
                     const std::function<void(const RunResult&)>& use) {
    const Point& point = summary.manifest.points[at];
    PointSummary& runs = summary.points[at];
    runs.repeats = point.repeats;
    runs.costs_to_targets.resize(summary.targets.size());
    Averages of_failed_runs;
    for (std::size_t repeat = 0; repeat < point.repeats; ++repeat) {
        check_interruption();
        const std::optional<RunResult> run = folder.read(point, repeat);
        if (!run) {
            summary.missing.push_back(point.run_id(repeat));
            ++runs.problems["missing or damaged"];
            continue;
        }
        use(*run);
        add_run(*run, at < kPointsInDetail, runs);
        add_finals(*run, !run->is_ok(), runs.finals);
        if (!run->is_ok()) add_finals(*run, false, of_failed_runs);
        add_notes(*run, at, summary);
        for (std::size_t target = 0; target < summary.targets.size(); ++target)
            add_cost_to_target(*run, summary.targets[target], runs.costs_to_targets[target]);
    }
    if (runs.finished == 0) runs.finals = of_failed_runs;
    if (point.repeats == 0)
        summary.failures.push_back(
            {point.label().empty() ? "The study" : point.label(), "has no winner", "every trial failed", false});
}

/// If points measure accuracy on different data splits, one heading cannot describe them, so each gets a remark.
void mark_mixed_accuracies(StudySummary& summary) {
    if (summary.evaluation_splits().size() < 2) return;
    for (PointSummary& point : summary.points) {
        const std::string rows = point.evaluation_split();
        if (point.final("accuracy").count > 0 && !rows.empty() && rows != "test")
            point.problems[fmt::format("measured accuracy on {} rows", rows)] = point.present;
    }
}

std::string name_of_run(const Point& point, const RunResult& run) {
    const std::string label = point.label();
    return fmt::format("{}{}seed {} ({})", label, label.empty() ? "" : ", ", dump_json(run.name["seed"]), run.id);
}

Json closing_keys(const StudySummary& summary) {
    Json keys = Json::object();
    if (!summary.missing.empty()) keys["missing"] = summary.missing;
    if (!summary.manifest.tuning.empty()) keys["tuning"] = summary.manifest.tuning;
    keys["expectations"] = Json::array();
    for (const Verdict& verdict : summary.verdicts)
        keys["expectations"].push_back({{"name", verdict.name}, {"passed", verdict.passed}, {"found", verdict.found}});
    return keys;
}

}  // namespace

std::string FailedRun::describe() const { return fmt::format("{} {}: {}", id, status, reason); }

std::string PointSummary::remark(bool says_what_is_averaged, const std::set<std::string>& shown_elsewhere) const {
    if (repeats == 0) return "not run: every trial failed";
    Lines parts;
    for (const auto& [problem, count] : problems) {
        if (shown_elsewhere.contains(problem)) continue;
        parts.push_back(repeats == 1 ? problem : fmt::format("{} of {} {}", count, repeats, problem));
    }
    if (says_what_is_averaged && finished > 0 && finished < repeats)
        parts.push_back(fmt::format("means are of the other {}", finished));
    return fmt::format("{}", fmt::join(parts, "; "));
}

std::string PointSummary::evaluation_split() const {
    if (final("analysis.test_rows").count == 0) return "";
    if (final("analysis.validation_rows").mean > 0) return "validation";
    return final("analysis.test_rows").mean > 0 ? "test" : "training";
}

std::set<std::string> StudySummary::common_cautions() const {
    if (points.size() < 2) return {};
    std::map<std::string, std::size_t> counts;
    std::size_t finished = 0;
    for (const PointSummary& point : points) {
        finished += point.finished;
        for (const std::string& caution : point.cautions) counts[caution] += point.problems.at(caution);
    }
    std::set<std::string> common;
    for (const auto& [caution, count] : counts) {
        if (count == finished) common.insert(caution);
    }
    return common;
}

std::set<std::string> StudySummary::evaluation_splits() const {
    std::set<std::string> kinds;
    for (const PointSummary& point : points) kinds.insert(point.evaluation_split());
    kinds.erase("");
    return kinds;
}

std::vector<CostToTarget> cost_to_target(const StudySummary& summary, const Target& target) {
    const ResultFolder folder(summary.folder);
    std::vector<CostToTarget> costs_to_targets;
    for (const Point& point : summary.manifest.points) {
        CostToTarget& to_target = costs_to_targets.emplace_back();
        for (std::size_t repeat = 0; repeat < point.repeats; ++repeat) {
            if (const std::optional<RunResult> run = folder.read(point, repeat))
                add_cost_to_target(*run, target, to_target);
        }
    }
    return costs_to_targets;
}

StudySummary gather(const ResultFolder& folder, std::filesystem::path destination) {
    if (destination.empty()) destination = folder.path();
    std::optional<Manifest> manifest = folder.read_manifest();
    if (!manifest)
        throw InputError(folder.path().string() + ": has no study.json: give a folder that `hearsay run` wrote");
    if (std::filesystem::exists(folder.path() / "summary.json") && !std::filesystem::exists(folder.path() / "runs"))
        throw InputError(folder.path().string() +
                         ": has no runs folder to summarize, so it was not changed: run the scenario again");
    StudySummary summary{folder.path(), std::move(*manifest)};
    const std::vector<Point>& points = summary.manifest.points;
    if (points.empty()) {
        for (const Point& trial : summary.manifest.trials) {
            for (std::size_t repeat = 0; repeat < trial.repeats; ++repeat) {
                if (!folder.read(trial, repeat)) summary.missing.push_back(trial.run_id(repeat));
            }
        }
        return summary;
    }

    Expectations expectations(summary.manifest);
    MetricsTable table(folder, summary.manifest, destination / "metrics.csv");
    AtomicFile file(destination / "summary.json");
    file.write(fmt::format(R"({{"version": {}, "name": {}, "runs": [)", kSummaryVersion,
                           dump_json(summary.manifest.study["name"])));
    const char* separator = "\n";
    summary.points.resize(points.size());
    for (const Json& plot : summary.manifest.study.value("plots", Json::array()))
        std::ranges::copy(targets_of(plot, summary.manifest.study["sweep"]), std::back_inserter(summary.targets));
    for (std::size_t at = 0; at < points.size(); ++at) {
        summarize_point(folder, at, summary, [&](const RunResult& run) {
            file.write(std::exchange(separator, ",\n") + dump_json(run.entry()));
            table.add(run);
            expectations.note(at, run);
            if (!run.is_ok())
                summary.failures.push_back({name_of_run(points[at], run), run.ending.status, run.ending.reason,
                                            expectations.expects(points[at], run.ending.status)});
        });
    }
    mark_mixed_accuracies(summary);
    if (summary.missing.empty()) summary.verdicts = expectations.verdicts();
    file.write("\n]," + dump_json(closing_keys(summary), 1).substr(1) + "\n");
    table.commit();
    file.commit();
    return summary;
}

}  // namespace hearsay
