#include "tools/runner/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "models/learning/metrics/growth.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/suggest.hpp"
#include "sim/config/units.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

Json grid_of(const Scenario& scenario, const Point& point) {
    Json grid = scenario.study()["tune"]["grid"];
    grid.update(scenario.study()["tune"]["variants"].value(point.variant, Json::object()));
    return grid;
}

std::optional<double> magnitude(const Json& value) {
    if (value.is_number()) return value.get<double>();
    return value.is_string() ? parse_number(value.get<std::string>()) : std::nullopt;
}

Lines keys_on_edge(const Json& grid, const Json& chosen) {
    Lines keys;
    for (const auto& [key, values] : grid.items()) {
        std::set<double> tried;
        for (const Json& value : values) {
            if (const auto number = magnitude(value)) tried.insert(*number);
        }
        const std::optional<double> winner = magnitude(chosen[key]);
        if (tried.size() > 1 && (winner == *tried.begin() || winner == *tried.rbegin())) keys.push_back(key);
    }
    return keys;
}

/// Trials that `tune.set` shortens need not reach the stop's target, unless they are compared by a cost.
bool may_miss_target(const Scenario& scenario, const std::string& metric) {
    const Json& changes = scenario.study()["tune"]["set"];
    return !traits_of(metric).is_cost && (changes.contains("stop.rounds") || changes.contains("stop.time"));
}

bool has_validation_rows(const RunResult& run) { return run.number("analysis.validation_rows") > 0; }

/// On validation rows, `test_loss` is the loss.
std::string scored_metric(const RunResult& run, const std::string& metric) {
    return metric == "loss" && has_validation_rows(run) ? "test_loss" : metric;
}

/// What the score is called in tables.
std::string score_label(const RunResult& run, const std::string& metric) {
    const bool names_its_rows =
        (metric.ends_with("accuracy") || metric == "perplexity") && run.analysis.find("test_rows") != nullptr;
    if (!has_validation_rows(run)) return names_its_rows ? "training " + metric : metric;
    if (scored_metric(run, metric) == "test_loss") return "validation loss";
    return names_its_rows ? "validation " + metric : metric;
}

/// The mean over the repeats; null, with the reason, if any of them failed.
Json judge_trial(const ResultFolder& folder, const Point& trial, const std::string& metric, bool may_miss) {
    Json verdict{{"values", trial.tuned}, {"score", nullptr}};
    double sum = 0;
    for (std::size_t repeat = 0; repeat < trial.repeats; ++repeat) {
        const RunResult run = folder.read(trial, repeat).value();
        const bool nodes_diverge = run.is_ok() && std::ranges::count(run.cautions, kFlyingApart) > 0;
        const std::string failure = nodes_diverge ? kFlyingApart : run.failure();
        const double score = run.number(scored_metric(run, metric));
        const bool is_allowed_miss = may_miss && failure == "missed the target";
        if (std::isnan(score) || (!failure.empty() && !is_allowed_miss)) {
            verdict["failure"] = failure.empty() ? "gave no " + metric : failure;
            return verdict;
        }
        sum += score;
    }
    verdict["score"] = to_json(Value(sum / static_cast<double>(trial.repeats)));
    return verdict;
}

}  // namespace

Settings tuned_metric(const Scenario& scenario) {
    const Settings tune = scenario.settings()["tune"];
    return tune[tune.one_of({"minimize", "maximize"})];
}

Lines metrics_of_trials(const Scenario& scenario) {
    const std::string metric = tuned_metric(scenario).text();
    return metric == "loss" ? Lines{"loss", "test_loss"} : Lines{metric};
}

bool note_private_tuning(const Json& resolved, NamedValues& analysis) {
    if (!resolved["algorithm"].contains("privacy")) return false;
    analysis.note(
        "Tuning reads the private data, and epsilon does not cover the choice of parameters. For a guarantee that "
        "does, tune on public data and fix the values.");
    return true;
}

std::vector<Point> list_trials(const Scenario& scenario) {
    const Settings tune = scenario.settings()["tune"];
    std::vector<Point> trials;
    if (!tune) return trials;
    if (tuned_metric(scenario).text() == "test_loss" && tune["validation"].number() == 0)
        tune["validation"].fail(
            "trials never read the test data, so test_loss needs validation rows: give a fraction above 0");
    const Lines variants = keys_of(scenario.study()["variants"]);
    for (const auto& [name, grid] : scenario.study()["tune"]["variants"].items()) {
        if (std::ranges::find(variants, name) == variants.end())
            tune["variants"][name].fail("there is no such variant. " + suggest(name, variants));
    }
    for (const Point& point : scenario.points()) {
        const Json grid = grid_of(scenario, point);
        for (const auto& [key, values] : grid.items()) {
            if (point.parameters.contains(key))
                tune.fail(fmt::format("{:.200} is swept too: keep it in one place", key));
        }
        for (const Json& values : expand_grid(grid, tune)) {
            trials.push_back({point.variant, point.parameters, values, true, tune["repeats"].count()});
        }
        if (trials.size() * tune["repeats"].count() > limits::kRuns)
            tune.fail(fmt::format("needs more than {} runs: use fewer values", limits::kRuns));
    }
    return trials;
}

std::vector<Point> choose_winners(const Scenario& scenario, const ResultFolder& folder, Manifest& manifest) {
    const std::string metric = tuned_metric(scenario).text();
    const double sign = scenario.settings()["tune"]["minimize"] ? 1 : -1;
    std::vector<Point> points = scenario.points();
    auto trial = manifest.trials.begin();
    for (Point& point : points) {
        const Json grid = grid_of(scenario, point);
        const std::size_t count = expand_grid(grid, scenario.settings()).size();
        Json scores = Json::array();
        double best = NAN;
        const std::string scored_on = score_label(folder.read(*trial, 0).value(), metric);
        point.tuned = trial->tuned;
        for (; scores.size() < count; ++trial) {
            scores.push_back(judge_trial(folder, *trial, metric, may_miss_target(scenario, metric)));
            const double score = magnitude(scores.back()["score"]).value_or(NAN);
            if (std::isnan(score) || sign * score >= sign * best) continue;
            best = score;
            point.tuned = trial->tuned;
        }
        if (std::isnan(best)) point.repeats = 0;
        manifest.tuning.push_back({{"label", point.label()},
                                   {"metric", metric},
                                   {"score_label", scored_on},
                                   {"chosen", point.repeats > 0 ? point.tuned : Json::object()},
                                   {"score", to_json(Value(best))},
                                   {"on_edge", point.repeats > 0 ? keys_on_edge(grid, point.tuned) : Lines()},
                                   {"trials", scores}});
    }
    return points;
}

Lines tuning_warnings(const Json& tuning) {
    Lines warnings;
    std::set<std::size_t> sizes;
    for (const Json& search : tuning) {
        const std::string point = search["label"];
        const std::string label = point.empty() ? "tuning" : "tuning " + point;
        sizes.insert(search["trials"].size());
        if (search["score"].is_null()) {
            const char* outcome = search["chosen"].empty() ? "there is no winner to run" : "the first values are used";
            warnings.push_back(
                fmt::format("{}: every trial failed, so {}: move the grid, or allow more rounds", label, outcome));
            continue;
        }
        for (const Json& key : search["on_edge"]) {
            warnings.push_back(fmt::format("{}: the winner {}={} is on the grid's edge: extend the grid", label,
                                           value_text(key), value_text(search["chosen"][key.get<std::string>()])));
        }
    }
    if (sizes.size() > 1)
        warnings.push_back(fmt::format(
            "tuning: the variants get from {} to {} trials: give them grids of one size for a fair comparison",
            *sizes.begin(), *sizes.rbegin()));
    return warnings;
}

}  // namespace hearsay
