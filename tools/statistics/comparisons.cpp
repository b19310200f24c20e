#include "tools/statistics/comparisons.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "sim/config/units.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/statistics/derived_metrics.hpp"
#include "tools/statistics/study_summary.hpp"

namespace hearsay {
namespace {

Lines main_metric_candidates(const Json& study) {
    Lines metrics;
    for (const Json& plot : study.value("plots", Json::array())) {
        if (metrics.empty() && !shows_lists(plot)) metrics = plotted_metrics(plot);
    }
    for (const char* key : {"/tune/minimize", "/tune/maximize"}) {
        if (study.contains(Json::json_pointer(key))) metrics.push_back(study[Json::json_pointer(key)]);
    }
    metrics.insert(metrics.end(), {"error", "loss", "variance", "rate", "load", "seconds"});
    std::erase_if(metrics, [](const std::string& metric) {
        return metric.starts_with("analysis.") || is_derived(metric) || traits_of(metric).is_guarantee;
    });
    return metrics;
}

Lines listed_metrics(const Json& study) { return study.value(Json::json_pointer("/compare/metrics"), Lines()); }

/// The target that ends a point's runs; null if there is none. Their final costs are then costs to that target.
Json target_of_stop(const Manifest& manifest, std::size_t point) {
    if (manifest.inputs.is_null()) return {};
    const Json stop = stop_of_point(manifest.inputs["scenario"], manifest.points[point]);
    if (!stop.contains("metric") || !stop["metric"].is_string()) return {};
    if (traits_of(stop["metric"].get<std::string>()).is_cost) return {};
    return Json::array({stop["metric"], stop.value("below", Json()), stop.value("above", Json())});
}

/// One side of a comparison.
struct Side {
    /// NaN for a run that is to be left out.
    Numbers values;
    /// How many runs "diverged", "lost most messages" and so on.
    std::map<std::string, std::size_t> problems;
};

Side side_of(const PairedComparison& comparison, const PointSummary& runs, const CostToTarget* to_target) {
    const bool is_cost = traits_of(comparison.metric).is_cost;
    Side side{Numbers(runs.repeats, NAN), runs.problems};
    for (std::size_t repeat = 0; repeat < runs.repeats; ++repeat) {
        // A run that fell short of its goal has not paid the full cost.
        const bool is_cut_short = is_cost && to_target == nullptr && runs.fell_short.contains(repeat);
        if (runs.unfinished.contains(repeat) || is_cut_short) continue;
        const double value =
            (to_target != nullptr ? to_target->by_repeat : runs.by_repeat).at(comparison.metric, repeat);
        if (!std::isfinite(value)) {
            if (to_target == nullptr && runs.fell_short.contains(repeat)) continue;  // already among the problems
            ++side.problems[to_target != nullptr ? "did not reach the target" : "gave no finite " + comparison.metric];
        } else if (comparison.is_ratio && value <= 0) {
            ++side.problems["met the target at no cost"];
        } else {
            side.values[repeat] = value;
        }
    }
    if (to_target != nullptr && to_target->is_bound) side.problems["gave only an upper bound"] = to_target->reached;
    return side;
}

bool varies(const Numbers& values) { return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end(); }

void test_pairs(const Side& own, const Side& baseline, PairedComparison& comparison) {
    const auto is_missing = [](double value) { return std::isnan(value); };
    comparison.failed = std::ranges::count_if(own.values, is_missing);
    comparison.baseline_failed = std::ranges::count_if(baseline.values, is_missing);
    Numbers references;
    Numbers differences;
    comparison.is_rounding_error = true;
    for (std::size_t repeat = 0; repeat < std::min(own.values.size(), baseline.values.size()); ++repeat) {
        const double value = own.values[repeat];
        const double reference = baseline.values[repeat];
        if (is_missing(value) || is_missing(reference)) continue;
        references.push_back(reference);
        differences.push_back(comparison.is_ratio ? std::log(value / reference) : value - reference);
        comparison.is_rounding_error &= std::abs(value - reference) <= 1e-9 * std::abs(reference);
    }
    PairedTest& test = comparison.test = test_differences(differences);
    // Values that are counted can differ by the same amount at every seed by chance, and Student's p is then 0.
    const bool is_discrete = traits_of(comparison.metric).is_event || (varies(references) && !varies(differences));
    if (is_discrete && test.pairs > 1) test.p = sign_test(differences);
    if (!comparison.is_ratio) return;
    for (double* value : {&test.mean, &test.low, &test.high}) *value = std::exp(*value);
}

std::string describe_finding(const PairedComparison& comparison, std::optional<bool> prefers_higher,
                             std::size_t tests) {
    const PairedTest& test = comparison.test;
    const std::string seeds = counted(test.pairs, "seed");
    if (test.pairs == 0) return "no verdict";
    if (std::isnan(test.p)) return "no verdict from " + seeds;
    if (comparison.is_rounding_error) return "equal with " + seeds;
    if (!comparison.is_significant()) {
        const bool is_lost_to_adjustment = test.p < kSignificanceLevel;
        return "not distinguishable with " + seeds +
               (is_lost_to_adjustment ? fmt::format(", after adjusting for {} comparisons", tests) : "");
    }
    const bool is_higher = test.mean > (comparison.is_ratio ? 1 : 0);
    std::string finding = is_higher ? "higher" : "lower";
    if (prefers_higher) finding = is_higher == *prefers_higher ? "better" : "worse";
    const bool lacks_pairs = comparison.failed + comparison.baseline_failed > 0;
    return lacks_pairs ? fmt::format("{} with the {} that both completed", finding, seeds) : finding;
}

/// Whatever happened to either side's runs, unless it happened to every run of the study.
std::string describe_problems(const Side& own, const Side& baseline, const std::set<std::string>& common) {
    Lines parts;
    const auto is_on_both_sides = [&](const auto& problem) {
        return std::ranges::count(own.problems, problem) > 0 && std::ranges::count(baseline.problems, problem) > 0;
    };
    for (const auto& [side, owner] : {std::pair(&own, "its"), std::pair(&baseline, "the baseline's")}) {
        const std::size_t runs = side->values.size();
        if (runs == 0) parts.push_back(fmt::format("all {} tuning trials failed", owner));
        for (const auto& problem : side->problems) {
            const auto& [words, count] = problem;
            if (common.contains(words) || (is_on_both_sides(problem) && side == &baseline)) continue;
            const char* whose = is_on_both_sides(problem) ? "each side's" : owner;
            parts.push_back(runs == 1 ? fmt::format("{} run {}", whose, words)
                                      : fmt::format("{} of {} {} runs {}", count, whose, runs, words));
        }
    }
    return parts.empty() ? "" : fmt::format("; {}", fmt::join(parts, "; "));
}

class Comparer {
public:
    explicit Comparer(const StudySummary& summary) : summary_(summary), points_(summary.manifest.points) {}

    void compare_final_values(const std::string& metric) {
        const bool is_cost = traits_of(metric).is_cost;
        for (std::size_t point = 0; point < points_.size(); ++point) {
            const std::size_t baseline = baseline_of(summary_.manifest, point);
            const Json target = target_of_stop(summary_.manifest, point);
            if (target == target_of_stop(summary_.manifest, baseline)) {
                add({metric, point, baseline, is_cost && !target.is_null()}, std::nullopt);
                continue;
            }
            if (is_cost) {
                comparisons_.push_back({metric, point, baseline, true});
            } else {
                add({metric, point, baseline}, std::nullopt);
            }
            comparisons_.back().verdict += "; the two do not stop at the same target";
        }
    }

    /// `target` is a place in StudySummary::targets.
    void compare_costs(const Json& plot, std::size_t target, const std::string& cost) {
        for (std::size_t point = 0; point < points_.size(); ++point) {
            if (is_plotted(plot, points_[point]) && is_plotted(plot, points_[baseline_of(summary_.manifest, point)]))
                add({cost, point, baseline_of(summary_.manifest, point), true, summary_.targets[target]}, target);
        }
    }

    /// The verdicts depend on all the tests together.
    std::vector<PairedComparison> finish() {
        Numbers p_values;
        for (const PairedComparison& comparison : comparisons_) p_values.push_back(comparison.test.p);
        const Numbers adjusted = holm_adjusted(p_values);
        const std::size_t tests = std::ranges::count_if(p_values, [](double p) { return !std::isnan(p); });
        for (std::size_t at = 0; at < comparisons_.size(); ++at) {
            PairedComparison& comparison = comparisons_[at];
            comparison.p_adjusted = adjusted[at];
            const std::optional<bool> prefers_higher = is_higher_better(summary_.manifest.study, comparison.metric);
            comparison.verdict.insert(0, describe_finding(comparison, prefers_higher, tests));
        }
        return std::move(comparisons_);
    }

private:
    void add(PairedComparison comparison, std::optional<std::size_t> target) {
        if (comparison.point == comparison.baseline) return;
        const auto side = [&](std::size_t point) {
            const PointSummary& runs = summary_.points[point];
            return side_of(comparison, runs, target ? &runs.costs_to_targets[*target] : nullptr);
        };
        const Side own = side(comparison.point);
        const Side baseline = side(comparison.baseline);
        test_pairs(own, baseline, comparison);
        comparison.verdict = describe_problems(own, baseline, common_cautions_);
        comparisons_.push_back(std::move(comparison));
    }

    const StudySummary& summary_;
    const std::vector<Point>& points_;
    std::set<std::string> common_cautions_ = summary_.common_cautions();
    std::vector<PairedComparison> comparisons_;
};

/// For each target of a curve: the plot's own cost, and any other among `compare.metrics`.
void compare_costs_to_targets(const Json& study, Comparer& comparer) {
    std::set<std::tuple<std::string, double, std::string, Json>> seen;
    std::size_t next_target = 0;
    for (const Json& plot : study.value("plots", Json::array())) {
        for (const Target& target : targets_of(plot, study["sweep"])) {
            const std::size_t number = next_target++;
            Lines costs = listed_metrics(study);
            costs.insert(costs.begin(), target.cost);
            for (const std::string& cost : target.is_final ? Lines() : costs) {
                const bool is_new =
                    seen.emplace(target.metric, target.value, cost, plot.value("variants", Json())).second;
                if (is_new && traits_of(cost).is_cost) comparer.compare_costs(plot, number, cost);
            }
        }
    }
}

}  // namespace

Json PairedComparison::to_json(const Manifest& manifest) const {
    const auto number = [](double value) { return hearsay::to_json(Value(value)); };
    Json entry{{"metric", metric},
               {"variant", manifest.points[point].variant},
               {"parameters", manifest.points[point].parameters},
               {"baseline", manifest.points[baseline].variant},
               {"kind", is_ratio ? "ratio" : "difference"},
               {"pairs", test.pairs},
               {"mean", number(test.mean)},
               {"low", number(test.low)},
               {"high", number(test.high)},
               {"p", number(test.p)},
               {"p_adjusted", number(p_adjusted)},
               {"failed", failed},
               {"baseline_failed", baseline_failed},
               {"verdict", verdict}};
    if (target) entry["target"] = {{"metric", target->metric}, {"value", target->value}};
    return entry;
}

Lines metrics_to_pair(const Json& study) {
    if (Lines listed = listed_metrics(study); !listed.empty()) return listed;
    Lines metrics = main_metric_candidates(study);
    metrics.insert(metrics.end(), {"rounds", "bits"});
    return metrics;
}

Lines compared_metrics(const StudySummary& summary) {
    const Json& study = summary.manifest.study;
    if (Lines listed = listed_metrics(study); !listed.empty()) return listed;
    // Runs that stop at a target end at nearly the same value, and differ in what they spent.
    if (!target_of_stop(summary.manifest, baseline_of(summary.manifest, 0)).is_null())
        return {"rounds", "seconds", "bits"};
    for (const std::string& metric : main_metric_candidates(study)) {
        if (summary.has_metric(metric)) return {metric};
    }
    return {};
}

// Every variant has the whole sweep, in the same order.
std::size_t baseline_of(const Manifest& manifest, std::size_t point) {
    const Json& variants = manifest.study["variants"];
    if (variants.empty()) return point;
    const auto baseline =
        variants.find(manifest.study.value(Json::json_pointer("/compare/baseline"), variants.begin().key()));
    const std::size_t sweep_size = manifest.points.size() / variants.size();
    return std::distance(variants.begin(), baseline) * sweep_size + point % sweep_size;
}

std::optional<bool> is_higher_better(const Json& study, const std::string& metric) {
    const MetricTraits traits = traits_of(metric);
    if (traits.is_cost) return false;
    if (traits.rises()) return traits.rises();
    if (study.value(Json::json_pointer("/tune/maximize"), "") == metric) return true;
    if (study.value(Json::json_pointer("/tune/minimize"), "") == metric) return false;
    return std::nullopt;
}

std::vector<PairedComparison> compare_variants(const StudySummary& summary) {
    const Json& study = summary.manifest.study;
    const bool is_wanted = study.contains("compare") || study.value("repeats", 1) > 1;
    if (study["variants"].size() < 2 || !is_wanted) return {};
    Comparer comparer(summary);
    for (const std::string& metric : compared_metrics(summary)) comparer.compare_final_values(metric);
    compare_costs_to_targets(study, comparer);
    return comparer.finish();
}

}  // namespace hearsay
