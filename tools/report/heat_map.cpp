#include "tools/report/heat_map.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "tools/report/plot.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/quantities.hpp"
#include "tools/scenario/text.hpp"
#include "tools/statistics/interval_text.hpp"

namespace hearsay {
namespace {

/// Maps values to colours. Differences and ratios are centred on "no change", and blue is the better side.
class ColourScale {
public:
    ColourScale(const HeatMap& map, std::pair<double, double> range)
        : is_diverging_(map.scale != HeatMap::Scale::values),
          is_reversed_(is_diverging_ && map.prefers_higher == false),
          is_log_(is_diverging_ ? map.scale == HeatMap::Scale::ratios
                                : range.first > 0 && range.second > 30 * range.first),
          low_(warp(range.first)),
          high_(warp(range.second)) {
        if (!is_diverging_) return;
        high_ = std::max(std::abs(low_), std::abs(high_));
        low_ = -high_;
    }

    [[nodiscard]] std::string colour_of(double value) const {
        const double fraction = high_ > low_ ? (warp(value) - low_) / (high_ - low_) : 0.5;
        return is_diverging_ ? diverging_colour(is_reversed_ ? 1 - fraction : fraction) : sequential_colour(fraction);
    }

    /// Evenly spaced in colour, for the legend.
    [[nodiscard]] Numbers steps() const {
        Numbers values;
        for (const double fraction : high_ > low_ ? Numbers{0, 0.25, 0.5, 0.75, 1} : Numbers{0}) {
            const double step = std::lerp(low_, high_, fraction);
            values.push_back(is_log_ ? std::exp(step) : step);
        }
        return values;
    }

private:
    [[nodiscard]] double warp(double value) const { return is_log_ ? std::log(value) : value; }

    bool is_diverging_;
    bool is_reversed_;
    bool is_log_;
    double low_;
    double high_;
};

Axis axis_of(const HeatMap::Key& key) {
    Axis axis{key.name, key.label};
    Numbers numbers;
    for (const Json& value : key.values) {
        axis.categories.push_back(value_text(value));
        if (value.is_number()) numbers.push_back(value);
    }
    axis.category_labels = numbers.size() == key.values.size() ? tick_labels(numbers, "") : axis.categories;
    axis.fit({});
    return axis;
}

double place_on(const HeatMap::Key& key, const HeatMap::Cell& cell) {
    return static_cast<double>(std::ranges::find(key.values, cell.parameters[key.name]) - key.values.begin());
}

Mark rectangle(const std::string& colour, double x, double y) {
    return {Mark::Kind::area, colour, {x - 0.5, x + 0.5}, {y - 0.5, y - 0.5}, {y + 0.5, y + 0.5}};
}

/// Two lines, so that it shows on any colour.
void add_outline(double x, double y, std::vector<Mark>& marks) {
    constexpr double kReach = 0.46;
    for (const auto& [colour, width] : {std::pair("FEFEFE", 0.34), std::pair("111111", 0.16)}) {
        marks.push_back({Mark::Kind::line,
                         colour,
                         {x - kReach, x + kReach, x + kReach, x - kReach, x - kReach},
                         {y - kReach, y - kReach, y + kReach, y + kReach, y - kReach}});
        marks.back().width = width;
    }
}

std::string unit_in(const HeatMap& map) { return map.scale == HeatMap::Scale::ratios ? "" : unit_of(map.metric); }

std::string short_text(const HeatMap& map, double value) {
    if (traits_of(map.metric).is_guarantee) return number_text(value, map.metric);
    const bool takes_room = value != 0 && std::abs(value) < 1e-3;
    return quantity_text(value, unit_in(map), takes_room ? 2 : 3);
}

std::string describe_cell(const HeatMap& map, const HeatMap::Cell& cell) {
    std::string text = fmt::format("{}={}, {}={}", map.x.label, value_text(cell.parameters[map.x.name]), map.y.label,
                                   value_text(cell.parameters[map.y.name]));
    if (traits_of(map.metric).is_guarantee) {
        text += ": " + number_text(cell.value, map.metric);
    } else if (!std::isnan(cell.value)) {
        text += ": " + interval_text(cell.value, cell.low, cell.high, unit_in(map));
    }
    return cell.remark.empty() ? text : fmt::format("{} ({})", text, cell.remark);
}

void add_cell(const HeatMap& map, const HeatMap::Cell& cell, const ColourScale& colours, std::vector<Mark>& marks) {
    constexpr std::size_t kMaxColumnsWithValues = 6;
    constexpr std::size_t kMaxRowsWithValues = 12;
    const double x = place_on(map.x, cell);
    const double y = place_on(map.y, cell);
    const bool has_value = !std::isnan(cell.value);
    const std::string colour = has_value ? colours.colour_of(cell.value) : "BBBBBB";
    marks.emplace_back(rectangle(colour, x, y)).text = describe_cell(map, cell);

    const bool has_room = map.x.values.size() <= kMaxColumnsWithValues && map.y.values.size() <= kMaxRowsWithValues;
    std::string text = has_room && has_value ? short_text(map, cell.value) : "";
    if (!has_value) text += "×";
    if (has_value && cell.has_failures) text += "*";
    if (cell.is_significant) text += "†";
    if (!text.empty()) marks.emplace_back(Mark{Mark::Kind::text, ink_on(colour), {x}, {y}}).text = text;
}

void explain_signs(const HeatMap& map, Chart& chart) {
    const auto explain = [&](const std::string& text, bool (*applies)(const HeatMap::Cell&)) {
        if (std::ranges::any_of(map.cells, applies)) chart.legend.push_back({text, text});
    };
    using Cell = HeatMap::Cell;
    explain("† significant after Holm's adjustment", [](const Cell& cell) { return cell.is_significant; });
    explain("* some runs failed", [](const Cell& cell) { return cell.has_failures && !std::isnan(cell.value); });
    explain("× no value: the runs failed or did not report one",
            [](const Cell& cell) { return std::isnan(cell.value); });
}

}  // namespace

const HeatMap::Cell* HeatMap::best_cell() const {
    if (!prefers_higher && metric.starts_with("analysis.")) return nullptr;
    const double sign = prefers_higher.value_or(false) ? -1 : 1;
    const Cell* best = nullptr;
    for (const Cell& cell : cells) {
        if (std::isnan(cell.value) || cell.has_failures) continue;
        if (best == nullptr || sign * cell.value < sign * best->value) best = &cell;
    }
    const auto is_as_good = [&](const Cell& cell) { return cell.value == best->value && !cell.has_failures; };
    return best == nullptr || std::ranges::all_of(cells, is_as_good) ? nullptr : best;
}

Chart HeatMap::describe(std::pair<double, double> range) const {
    Chart chart{name, title, axis_of(x), axis_of(y), {}, {}, remarks};
    const ColourScale colours(*this, range);
    for (const Cell& cell : cells) add_cell(*this, cell, colours, chart.marks);
    for (const double step : std::isnan(range.first) ? Numbers() : colours.steps()) {
        const std::string text = short_text(*this, step);
        chart.legend.push_back({text, text, {rectangle(colours.colour_of(step), 0.5, 0.5)}});
    }
    if (const Cell* best = best_cell()) {
        add_outline(place_on(x, *best), place_on(y, *best), chart.marks);
        const std::string text =
            fmt::format("The {} cell is outlined: {}", prefers_higher ? "best" : "lowest", describe_cell(*this, *best));
        chart.legend.push_back({text, text});
    }
    explain_signs(*this, chart);
    const std::vector<LegendEntry> of_x = number_long_categories(chart.x);
    std::ranges::copy(of_x, std::back_inserter(chart.legend));
    std::ranges::copy(number_long_categories(chart.y, of_x.size() + 1), std::back_inserter(chart.legend));
    return chart;
}

std::string HeatMap::as_csv() const {
    const auto key_cell = [](const Json& value) {
        return value.is_number() ? dump_json(value) : csv_cell(value_text(value));
    };
    const auto number_cell = [](double value) { return std::isnan(value) ? "" : fmt::format("{}", value); };
    const Cell* best = best_cell();
    std::string csv =
        fmt::format("{},{},{},low,high,is_best,remark\n", csv_cell(x.name), csv_cell(y.name), csv_cell(metric));
    for (const Cell& cell : cells) {
        csv += fmt::format("{},{},{},{},{},{:d},{}\n", key_cell(cell.parameters[x.name]),
                           key_cell(cell.parameters[y.name]), number_cell(cell.value), number_cell(cell.low),
                           number_cell(cell.high), &cell == best, csv_cell(cell.remark));
    }
    return csv;
}

}  // namespace hearsay
