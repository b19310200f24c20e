#include "tools/statistics/study_summary.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sim/base/interruption.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/quantities.hpp"
#include "tools/scenario/text.hpp"
#include "tools/statistics/derived_metrics.hpp"

namespace hearsay {
namespace {

/// Calls visit(name, number) for each finite final value.
template <class Visit>
void for_each_final(const RunResult& run, Visit visit) {
    for (const auto& [part, prefix] : {std::pair(&run.metrics, ""), std::pair(&run.analysis, "analysis.")}) {
        for (const auto& [name, value] : *part) {
            const double* number = std::get_if<double>(&value);
            if (number != nullptr && std::isfinite(*number)) visit(prefix + name, *number);
        }
    }
}

void count_outcome(const RunResult& run, std::size_t repeat, PointSummary& summary) {
    const std::string failure = run.failure();
    ++summary.present;
    summary.ok += failure.empty() ? 1 : 0;
    if (!failure.empty()) ++summary.problems[failure];
    if (!run.has_finished()) {
        summary.unfinished.insert(repeat);
        return;
    }
    ++summary.finished;
    if (!failure.empty()) summary.fell_short.insert(repeat);
    for (const std::string& caution : run.cautions) {
        ++summary.problems[caution];
        summary.cautions.insert(caution);
    }
}

void add_details(const RunResult& run, PointSummary& summary) {
    constexpr std::size_t kFailedCurves = 3;
    if (summary.present == 1) {
        summary.analysis = run.analysis;
        summary.metrics = run.metrics;
        summary.links = run.links;
    }
    if (!run.has_finished() && summary.failed_curves.size() < kFailedCurves)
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

void choose_points_in_detail(StudySummary& summary) {
    const Manifest& manifest = summary.manifest;
    const auto keep = [&](const PointNumbers& points) {
        for (const std::size_t point : points) summary.points[point].is_in_detail = true;
    };
    keep(share_among_variants(manifest, all_points(manifest), kPointsInDetail));
    keep(points_with_lines(manifest, all_points(manifest), 1));  // for the default plots
    for (const Json& plot : manifest.study.value("plots", Json::array())) {
        if (shows_final_values(plot, manifest.study["sweep"])) continue;
        for (const Panel& panel : panels_of(manifest, plot).drawn)
            keep(points_with_lines(manifest, panel.points, plotted_metrics(plot).size()));
    }
}

/// Adds the runs of one point to a study's summary.
class PointSummarizer {
public:
    PointSummarizer(StudySummary& summary, std::size_t number, std::set<SlopeRequest> slopes)
        : summary_(summary),
          number_(number),
          point_(summary.manifest.points[number]),
          runs_(summary.points[number]),
          slopes_(std::move(slopes)),
          derived_(derived_metrics_of(summary.manifest.study)) {
        runs_.repeats = point_.repeats;
        runs_.costs_to_targets.resize(summary.targets.size());
    }

    void add_missing(std::size_t repeat) {
        summary_.missing.push_back(point_.run_id(repeat));
        ++runs_.problems["had no readable result"];
        runs_.unfinished.insert(repeat);
    }

    void add(const RunResult& run, std::size_t repeat, const Lines& paired_metrics) {
        count_outcome(run, repeat, runs_);
        add_notes(run, number_, summary_);
        add_finals(run);
        for (std::size_t target = 0; target < summary_.targets.size(); ++target)
            runs_.costs_to_targets[target].add(run, repeat, summary_.targets[target]);
        if (runs_.is_in_detail) add_details(run, runs_);
        if (runs_.present == 1) note_theory(run.analysis);
        if (!run.has_finished()) return;
        if (runs_.is_in_detail || !slopes_.empty() || !derived_.empty()) runs_.curves.add(run);
        for (const std::string& metric : paired_metrics) runs_.by_repeat.set(metric, repeat, run.number(metric));
    }

    void finish() {
        if (runs_.finished == 0) runs_.finals = of_failed_runs_;
        runs_.curves.add_gradient_means();
        for (const std::string& metric : derived_) {
            const std::span<const Average> curve = runs_.curves[metric];
            if (runs_.measured.contains(source_of(metric))) runs_.measured.insert(metric);
            if (!curve.empty() && curve.back().count > 0) add_derived(metric, curve.back().mean);
        }
        for (const SlopeRequest& request : slopes_) {
            if (summary_.manifest.study["sweep"].contains(request.x)) continue;
            Slope& slope = summary_.slopes.emplace_back(fit_curve(request, point_, runs_.curves));
            slope.failed = runs_.unfinished.size();
            if (request == in_theory_) slope.theory = theory_;
            if (request.x == "rounds") add_derived(fmt::format("{}{}", kSlopePrefix, request.metric), slope.value);
        }
        if (!runs_.is_in_detail) runs_.curves = {};
        if (point_.repeats > 0) return;
        const std::string label = point_.label().empty() ? "The study" : point_.label();
        summary_.failures.push_back({label, "has no winner", "every trial failed", false});
    }

private:
    /// It counts as a value of each finished run, without an interval.
    void add_derived(const std::string& metric, double value) {
        if (!std::isfinite(value) || runs_.final(metric).count > 0) return;
        for (std::size_t run = 0; run < runs_.finished; ++run) runs_.finals.add(metric, value);
    }

    void add_finals(const RunResult& run) {
        for_each_final(run, [&](const std::string& name, double value) {
            runs_.measured.insert(name);
            if (run.has_finished()) return runs_.finals.add(name, value);
            const bool is_guarantee = traits_of(name).is_guarantee;
            if (is_guarantee) runs_.finals.add(name, value);
            if (is_guarantee || name.starts_with("analysis.")) of_failed_runs_.add(name, value);
        });
        // The last values of a run that diverged are not finite.
        if (!run.has_finished()) runs_.measured.insert(run.curves.columns().begin(), run.curves.columns().end());
    }

    void note_theory(const NamedValues& analysis) {
        in_theory_ = slope_in_theory(analysis);
        theory_ = analysis.number("theory_slope");
        if (in_theory_ && !is_derived(in_theory_->metric) && !summary_.manifest.study.contains("plots"))
            slopes_.insert(*in_theory_);
    }

    StudySummary& summary_;
    std::size_t number_;
    const Point& point_;
    PointSummary& runs_;
    std::set<SlopeRequest> slopes_;
    Lines derived_;
    std::optional<SlopeRequest> in_theory_;
    double theory_ = NAN;
    Averages of_failed_runs_;
};

/// One slope for each variant and each combination of the other swept keys.
void fit_sweep(const SlopeRequest& request, StudySummary& summary) {
    struct Line {
        Point rest;
        std::vector<std::pair<double, double>> samples{};
        std::size_t failed = 0;
    };
    std::vector<Line> lines;
    std::map<std::pair<std::string, Json>, std::size_t> line_numbers;
    for (std::size_t at = 0; at < summary.points.size(); ++at) {
        Point rest = summary.manifest.points[at];
        const std::optional<Quantity> x = quantity_of(rest.parameters[request.x]);
        rest.parameters.erase(request.x);
        const auto [entry, is_new] = line_numbers.try_emplace({rest.variant, rest.parameters}, lines.size());
        Line& line = is_new ? lines.emplace_back(Line{rest}) : lines[entry->second];
        line.failed += summary.points[at].unfinished.size();
        const Average y = summary.points[at].final(request.metric);
        if (x && x->amount > 0 && y.count > 0) line.samples.emplace_back(x->amount, y.value(request.metric));
    }
    for (const Line& line : lines)
        summary.slopes.emplace_back(fit_samples(request, line.rest, line.samples)).failed = line.failed;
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
        parts.push_back(fmt::format("means include only the other {}", finished));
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

bool StudySummary::has_metric(const std::string& metric) const {
    return std::ranges::any_of(points, [&](const PointSummary& point) { return point.measured.contains(metric); });
}

std::vector<CostToTarget> cost_to_target(const StudySummary& summary, const Target& target) {
    const ResultFolder folder(summary.folder);
    std::vector<CostToTarget> costs_to_targets;
    for (const Point& point : summary.manifest.points) {
        CostToTarget& to_target = costs_to_targets.emplace_back();
        for (std::size_t repeat = 0; repeat < point.repeats; ++repeat) {
            if (const std::optional<RunResult> run = folder.read(point, repeat)) to_target.add(*run, repeat, target);
        }
    }
    return costs_to_targets;
}

StudySummary summarize(const ResultFolder& folder, Manifest manifest,
                       const std::function<void(const RunResult&)>& use) {
    StudySummary summary{folder.path(), std::move(manifest)};
    const Json& study = summary.manifest.study;
    const std::vector<Point>& points = summary.manifest.points;
    summary.points.resize(points.size());
    choose_points_in_detail(summary);
    for (const Json& plot : study.value("plots", Json::array()))
        std::ranges::copy(targets_of(plot, study["sweep"]), std::back_inserter(summary.targets));
    const std::set<SlopeRequest> slopes = requested_slopes(study);
    const Lines paired_metrics = study["variants"].size() > 1 ? metrics_to_pair(study) : Lines();

    Expectations expectations(summary.manifest);
    for (std::size_t at = 0; at < points.size(); ++at) {
        PointSummarizer summarizer(summary, at, slopes);
        for (std::size_t repeat = 0; repeat < points[at].repeats; ++repeat) {
            check_interruption();
            const std::optional<RunResult> run = folder.read(points[at], repeat);
            if (!run) {
                summarizer.add_missing(repeat);
                continue;
            }
            use(*run);
            summarizer.add(*run, repeat, paired_metrics);
            expectations.note(at, *run);
            if (run->is_ok()) continue;
            summary.failures.push_back({name_of_run(points[at], *run), run->ending.status, run->ending.reason,
                                        expectations.expects(points[at], run->ending.status)});
        }
        summarizer.finish();
    }

    mark_mixed_accuracies(summary);
    for (const SlopeRequest& request : slopes) {
        if (study["sweep"].contains(request.x)) fit_sweep(request, summary);
    }
    summary.comparisons = compare_variants(summary);
    if (summary.missing.empty()) summary.verdicts = expectations.verdicts(summary.slopes);
    return summary;
}

}  // namespace hearsay
