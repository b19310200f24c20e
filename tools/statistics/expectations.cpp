#include "tools/statistics/expectations.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

/// Null becomes NaN, which fails every test.
Numbers flat(const Json& value) {
    if (!value.is_array()) return {value.is_number() ? value.get<double>() : NAN};
    Numbers numbers;
    for (const Json& element : value) std::ranges::copy(flat(element), std::back_inserter(numbers));
    return numbers;
}

double reduce(Numbers values, const std::string& over) {
    const auto count = static_cast<double>(values.size());
    if (over == "rms") return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count);
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    if (over == "mean" || std::isnan(mean)) return mean;
    std::ranges::sort(values);
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// A row for each repeat, or one row for all.
Matrix across_repeats(const std::vector<Json>& repeats, const std::string& over) {
    Matrix rows;
    for (const Json& value : repeats) rows.push_back(flat(value));
    if (over == "each") return rows;
    Numbers reduced;
    for (std::size_t at = 0; at < rows[0].size(); ++at) {
        Numbers column;
        for (const Numbers& row : rows) column.push_back(at < row.size() ? row[at] : NAN);
        reduced.push_back(reduce(column, over));
    }
    return {reduced};
}

/// Describes the first value that violates the rule, if any.
std::optional<std::string> find_miss(const Numbers& values, const Json& rule) {
    const Numbers near = rule.contains("near") ? flat(rule["near"]) : Numbers();
    const bool has_wrong_length = rule.value("near", Json()).is_array() && near.size() != values.size();
    if (values.empty() || has_wrong_length) return fmt::format("{} values, not {}", values.size(), near.size());
    for (std::size_t at = 0; at < values.size(); ++at) {
        const double value = values[at];
        const bool holds = near.empty()
                               ? value >= rule["between"][0].get<double>() && value <= rule["between"][1].get<double>()
                               : std::abs(value - near[at % near.size()]) <= rule["within"].get<double>();
        if (holds) continue;
        const std::string found = std::isnan(value) ? "no value" : fmt::format("{}", value);
        return values.size() > 1 ? fmt::format("{} at element {}", found, at) : found;
    }
    return std::nullopt;
}

std::string place_of(const Json& choice) {
    return choice.contains("round") ? fmt::format(" at round {}", dump_json(choice["round"])) : "";
}

std::string describe_rule(const Json& rule) {
    if (rule.contains("status")) return "status " + value_text(rule["status"]);
    std::string text =
        (rule["over"] == "each" ? "" : value_text(rule["over"]) + " ") + value_text(rule["metric"]) + place_of(rule);
    if (rule.contains("slope"))
        text = fmt::format("slope of {} against {}", value_text(rule["metric"]), value_text(rule["slope"]));
    if (rule.contains("relative_to")) {
        const Json& other = rule["relative_to"];
        const std::string label = Point{other.value("variant", ""), other.value("parameters", Json::object())}.label();
        text += fmt::format(" / that{}{}", label.empty() ? "" : " of " + label, place_of(other));
    }
    if (rule.contains("between"))
        return fmt::format("{} between {} and {}", text, dump_json(rule["between"][0]), dump_json(rule["between"][1]));
    return fmt::format("{} within {} of {}", text, dump_json(rule["within"]),
                       rule["near"].is_array() ? "the given values" : dump_json(rule["near"]));
}

std::string name_of_test(const Point& point, const Json& rule) {
    return (point.label().empty() ? "" : point.label() + ": ") + describe_rule(rule);
}

Verdict judge_slope(const Json& rule, const Slope& slope) {
    const std::string name = name_of_test(slope.point, rule);
    if (slope.failed > 0) return {name, false, fmt::format("no slope, since {} failed", counted(slope.failed, "run"))};
    if (std::isnan(slope.value))
        return {name, false, "no slope, since there are too few values or one is not positive"};
    const std::optional<std::string> miss = find_miss({slope.value}, rule);
    return {name, !miss, miss.value_or(number_text(slope.value))};
}

/// The metric at the round that `choice` names, or at the end. Null if there is none.
Json value_in_run(const RunResult& run, const std::string& metric, const Json& choice) {
    const auto round = choice.contains("round") ? std::optional(choice["round"].get<std::uint32_t>()) : std::nullopt;
    const std::optional<Value> value = run.value(metric, round);
    return value ? to_json(*value) : Json();
}

}  // namespace

Expectations::Expectations(const Manifest& manifest) : manifest_(manifest) {
    for (const Json& rule : manifest.study["expect"]) {
        if (rule["applies"] != true || rule.contains("fingerprint")) continue;
        if (rule.contains("slope")) {
            slope_rules_.push_back(rule);
        } else {
            tests_.push_back({rule, rule.value("relative_to", Json())});
        }
    }
}

void Expectations::note(std::size_t point, const RunResult& run) {
    if (!run.has_finished()) first_failures_.try_emplace(point, fmt::format("the run {} {}", run.id, run.failure()));
    for (Test& test : tests_) {
        const std::string metric = test.rule.value("metric", "");
        if (manifest_.points[point].matches(test.rule))
            test.values[point].push_back(metric.empty() ? Json(run.ending.status)
                                                        : value_in_run(run, metric, test.rule));
        if (test.reference.is_null() || !manifest_.points[point].matches(test.reference)) continue;
        const bool has_own_round = test.reference.empty() || test.reference.contains("round");
        test.divisors[point].push_back(value_in_run(run, metric, has_own_round ? test.reference : test.rule));
    }
}

bool Expectations::expects(const Point& point, const Json& status) const {
    return std::ranges::any_of(tests_, [&](const Test& test) {
        return test.rule.value("status", Json()) == status && point.matches(test.rule);
    });
}

Verdict Expectations::judge(const Test& test, std::size_t point) const {
    const Point& own = manifest_.points[point];
    const std::string name = name_of_test(own, test.rule);
    const std::vector<Json>& repeats = test.values.at(point);
    if (test.rule.contains("status")) {
        const auto other =
            std::ranges::find_if(repeats, [&](const Json& status) { return status != test.rule["status"]; });
        return {name, other == repeats.end(), value_text(other == repeats.end() ? repeats[0] : *other)};
    }
    const std::string metric = test.rule["metric"];
    const bool is_statistic = test.rule["over"] != "each" && !metric.starts_with("analysis.");
    const auto lacks_statistic = [&](std::size_t of_point) -> Verdict {
        return {name, false,
                fmt::format("no {}, since {}", value_text(test.rule["over"]), first_failures_.at(of_point))};
    };
    if (is_statistic && first_failures_.contains(point)) return lacks_statistic(point);
    Matrix rows = across_repeats(repeats, test.rule["over"]);
    if (!test.reference.is_null()) {
        Json choice{{"variant", test.reference.value("variant", own.variant)}, {"parameters", own.parameters}};
        choice["parameters"].update(test.reference.value("parameters", Json::object()));
        const auto other = std::ranges::find_if(
            test.divisors, [&](const auto& entry) { return manifest_.points[entry.first].matches(choice); });
        if (is_statistic && other != test.divisors.end() && first_failures_.contains(other->first))
            return lacks_statistic(other->first);
        const Matrix divisors =
            other == test.divisors.end() ? Matrix() : across_repeats(other->second, test.rule["over"]);
        for (std::size_t row = 0; row < rows.size(); ++row) {
            for (std::size_t at = 0; at < rows[row].size(); ++at)
                rows[row][at] /= row < divisors.size() && at < divisors[row].size() ? divisors[row][at] : NAN;
        }
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
        if (const auto miss = find_miss(rows[row], test.rule))
            return {name, false, *miss + (rows.size() > 1 ? fmt::format(" with seed {}", own.seed + row) : "")};
    }
    return {name, true,
            (rows[0].size() == 1 ? number_text(rows[0][0], metric) : measured_text(rows[0], metric)) +
                (rows.size() > 1 ? " with the first seed" : "")};
}

std::vector<Verdict> Expectations::verdicts(const std::vector<Slope>& slopes) const {
    std::vector<Verdict> verdicts;
    for (const Test& test : tests_) {
        for (const auto& [point, repeats] : test.values) verdicts.push_back(judge(test, point));
    }
    for (const Json& rule : slope_rules_) {
        for (const Slope& slope : slopes) {
            const bool is_tested = slope.of == SlopeRequest{rule["metric"], rule["slope"]} && slope.point.matches(rule);
            if (is_tested) verdicts.push_back(judge_slope(rule, slope));
        }
    }
    return verdicts;
}

}  // namespace hearsay
