#include "tools/runner/references.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/config/suggest.hpp"
#include "sim/run/metric.hpp"
#include "tools/runner/tuning.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/quantities.hpp"
#include "tools/scenario/text.hpp"
#include "tools/statistics/derived_metrics.hpp"
#include "tools/statistics/plot_choices.hpp"

namespace hearsay {
namespace {

bool is_analysis(const std::string& metric) { return metric.starts_with("analysis."); }

void require_variant(const Settings& variant, const Json& variants) {
    if (!variant || variants.contains(variant.text())) return;
    variant.fail(
        fmt::format("there is no variant \"{:.80}\". {}", variant.text(), suggest(variant.text(), keys_of(variants))));
}

void check_form(const Settings& expectation) {
    if (expectation.one_of({"metric", "fingerprint", "status"}) != "metric") return;
    if (expectation.one_of({"near", "between"}) == "near") {
        if (!expectation["within"]) expectation["within"].fail("missing: add the absolute tolerance, which may be 0");
    } else if (expectation["between"].numbers()[0] > expectation["between"].numbers()[1]) {
        expectation["between"].fail("expected [minimum, maximum]");
    }
}

void check_slope(const Settings& expectation, const Json& sweep) {
    const Settings x = expectation["slope"];
    if (!expectation["metric"]) expectation["metric"].fail("missing: name the metric whose slope is tested");
    for (const char* key : {"round", "relative_to"}) {
        if (expectation[key]) expectation[key].fail("this cannot be combined with `slope`: remove one of them");
    }
    if (expectation["over"].text() != "each" && expectation["over"].text() != "mean")
        expectation["over"].fail("a slope is fitted to the means over the repeats: remove this key");
    if (!sweep.contains(x.text())) {
        if (x.text().find('.') != std::string::npos) x.fail("this key is not swept: add it to `sweep`");
        return;
    }
    const Json& values = sweep[x.text()];
    if (!std::all_of(values.begin(), values.end(), [](const Json& value) { return quantity_of(value).has_value(); }))
        x.fail("a slope needs numbers, and this key is swept over other values: choose another key");
    if (expectation["parameters"][x.text()])
        expectation["parameters"].fail("the slope is fitted over all values of its key: remove that key here");
}

void check_comparison(const Settings& compare, const Json& variants) {
    if (variants.size() < 2) compare.fail("there is nothing to compare: give `variants` at least two entries");
    require_variant(compare["baseline"], variants);
    std::set<std::string> seen;
    for (const Settings& metric : compare["metrics"].items()) {
        const MetricTraits traits = traits_of(metric.text());
        if (traits.is_guarantee)
            metric.fail("a privacy guarantee is never averaged: see the table of final values for it");
        if (is_derived(metric.text()))
            metric.fail(
                "this metric is computed from all the repeats together, so it cannot be paired by seed: remove it");
        if (traits.is_list) metric.fail("this metric is a list: choose one that is a single number");
        if (!seen.insert(metric.text()).second) metric.fail("this metric is listed twice: remove one");
    }
}

void check_limits(const Settings& plot, const std::string& axis) {
    const Settings limits = plot[axis + "_limits"];
    if (!limits) return;
    if (limits.numbers()[0] >= limits.numbers()[1]) limits.fail("expected [minimum, maximum]");
    if (limits.numbers()[0] <= 0 && plot["log"].text().find(axis) != std::string::npos)
        limits.fail("a logarithmic axis cannot show 0: use a positive lower limit");
}

/// Checks the keys that control a plot's appearance.
void check_appearance(const Settings& plot, const Json& study) {
    check_limits(plot, "x");
    check_limits(plot, "y");
    const Json choice = Json::parse(plot.dump());
    Lines names{"variant"};
    for (const auto& [key, values] : study["sweep"].items()) names.push_back(key);
    if (const Settings panels = plot["panels"]) {
        if (std::ranges::count(names, panels.text()) == 0)
            panels.fail("this key is not swept. " + suggest(panels.text(), names));
        if (panels.text() == plot["x"].text()) panels.fail("this key is already the plot's x axis: choose another");
    }
    for (const auto& [name, overrides] : study["variants"].items()) names.push_back(name);
    for (const std::string& metric : plotted_metrics(choice)) names.push_back(metric);
    const Json legend = choice.value("legend", Json::object());
    for (const auto& [name, text] : legend.items()) {
        if (std::ranges::count(names, name) == 0)
            plot["legend"][name].fail("this is not a variant, swept key or metric of the plot. " +
                                      suggest(name, names));
    }
}

}  // namespace

std::vector<Settings> check_plot(const Settings& plot, const Json& study) {
    check_appearance(plot, study);
    for (const Settings& variant : plot["variants"].items()) require_variant(variant, study["variants"]);
    std::vector<Settings> metrics = plot["y"].is_list() ? plot["y"].items() : std::vector{plot["y"]};
    const std::string x = plot["x"].text();
    const bool is_final = shows_final_values(Json::parse(plot.dump()), study["sweep"]);
    for (const Settings& metric : metrics) {
        if (!is_derived(metric.text())) continue;
        if (plot["target"])
            plot["target"].fail("no single run has " + metric.text() + ", so none can reach a target: remove `target`");
        if (!is_final && !is_gradient_mean(metric.text()))
            metric.fail(
                "a slope is one number for each sweep point: plot it against a swept key, or against `variant`");
    }
    if (x == "variant" || x == "index" || study["sweep"].contains(x)) return metrics;
    if (x.find('.') != std::string::npos && !is_analysis(x)) plot["x"].fail("this key is not swept: add it to `sweep`");
    metrics.push_back(plot["x"]);
    return metrics;
}

References::References(const Scenario& scenario)
    : scenario_(scenario), settings_(scenario.settings()), expectations_(settings_["expect"].items()) {
    const Json& study = scenario.study();
    const std::vector<Point> points = expectations_.empty() ? std::vector<Point>() : scenario.points();
    for (std::size_t at = 0; at < expectations_.size(); ++at) {
        check_form(expectations_[at]);
        if (const Settings metric = expectations_[at]["metric"]; metric && is_derived(metric.text())) {
            if (!is_gradient_mean(metric.text()) || !expectations_[at]["slope"])
                metric.fail(
                    R"(no single run has this metric: test a slope, as in {"metric": "m_theta", "slope": "rounds"})");
        }
        if (const Settings x = expectations_[at]["slope"]) {
            check_slope(expectations_[at], study["sweep"]);
            if (expectations_[at]["applies"].flag() && !study["sweep"].contains(x.text())) plotted_.push_back(x);
        }
        if (!expectations_[at]["applies"].flag() || expectations_[at]["fingerprint"]) continue;
        for (const Settings& choice : {expectations_[at], expectations_[at]["relative_to"]}) {
            require_variant(choice["variant"], study["variants"]);
            const Json chosen = choice ? Json::parse(choice.dump()) : Json::object();
            if (std::ranges::none_of(points, [&](const Point& point) { return point.matches(chosen); }))
                choice["parameters"].fail("no point of the sweep has these values: copy them from `sweep`");
        }
    }
    if (const Settings compare = settings_["compare"]) check_comparison(compare, study["variants"]);
    for (const Settings& metric : settings_["compare"]["metrics"].items()) plotted_.push_back(metric);
    for (const Settings& column : settings_["table"]["columns"].items()) plotted_.push_back(column);
    const Json headings = study.value(Json::json_pointer("/table/headings"), Json::object());
    for (const auto& [name, text] : headings.items()) {
        const Lines columns = study["table"]["columns"];
        if (std::ranges::count(columns, name) == 0)
            settings_["table"]["headings"][name].fail("this is not a column of the table. " + suggest(name, columns));
    }
    for (const Settings& plot : settings_["plots"].items())
        std::ranges::copy(check_plot(plot, study), std::back_inserter(plotted_));
}

MeasurementRequest References::request_for(const Point& point) const {
    std::set<std::string> metrics;
    std::set<std::uint32_t> rounds;
    if (point.is_trial) return {.metrics = metrics_of_trials(scenario_), .min_points = kPointsOfTrial};
    for (const Json& expectation : scenario_.study()["expect"]) {
        if (expectation["applies"] != true || !expectation.contains("metric")) continue;
        metrics.insert(expectation["metric"].get<std::string>());
        for (const Json& choice : {expectation, expectation.value("relative_to", Json::object())}) {
            if (choice.contains("round")) rounds.insert(choice["round"].get<std::uint32_t>());
        }
    }
    for (const Settings& metric : plotted_) metrics.insert(metric.text());
    if (std::ranges::any_of(metrics, needs_gradient_means)) rounds.merge(rounds_for_gradient_means());
    for (const std::string& metric : std::exchange(metrics, {})) {
        if (!is_analysis(metric)) metrics.insert(source_of(metric));
    }
    MeasurementRequest wanted{{metrics.begin(), metrics.end()}, {rounds.begin(), rounds.end()}};
    for (const Json& plot : scenario_.study().value("plots", Json::array())) {
        for (const Target& target : targets_of(plot, scenario_.study()["sweep"])) {
            if (!target.is_final && is_plotted(plot, point)) wanted.targets.push_back(target);
        }
    }
    return wanted;
}

void References::check_point(const Point& point, World& world) {
    Lines names = world.metric_names();
    std::vector<Settings> needed;
    for (std::size_t at = 0; at < expectations_.size(); ++at) {
        const Json& expectation = scenario_.study()["expect"][at];
        if (expectation["applies"] == true && expectation.contains("metric") && point.matches(expectation))
            needed.push_back(expectations_[at]["metric"]);
    }

    // Only the slope of a derived metric gets this far.
    std::erase_if(needed, [&](const Settings& metric) {
        return is_derived(metric.text()) && std::ranges::count(names, source_of(metric.text())) > 0;
    });
    if (point.is_trial) needed.push_back(tuned_metric(scenario_));
    const auto asks_theory = [](const Settings& metric) { return is_analysis(metric.text()); };
    const auto is_new_theory = [&](const Settings& metric) {
        return asks_theory(metric) && !known_.contains(metric.text());
    };
    if (std::ranges::any_of(needed, asks_theory) || std::ranges::any_of(plotted_, is_new_theory)) {
        for (const auto& [name, value] : world.analyze()) names.push_back("analysis." + name);
    }
    for (const Settings& metric : needed)
        require_metric(metric, names, point.label().empty() ? "the run" : point.label());
    known_.insert(names.begin(), names.end());
}

void References::check_plots() const {
    Lines names(known_.begin(), known_.end());
    for (const auto& [key, values] : scenario_.study()["sweep"].items()) names.push_back(key);
    if (known_.contains("gradient_norm")) names.insert(names.end(), {"m_theta", "m_one"});
    for (const Settings& metric : plotted_) {
        if (!is_derived(metric.text()) || !known_.contains(source_of(metric.text())))
            require_metric(metric, names, "the study");
    }
}

}  // namespace hearsay
