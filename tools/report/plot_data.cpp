#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/report/plot.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

Json axis_json(const Axis& axis) {
    return {{"name", axis.name},
            {"label", axis.label},
            {"unit", axis.unit},
            {"isLog", axis.is_log},
            {"roundsUp", traits_of(axis.name).is_guarantee},
            {"categories", axis.category_labels},
            {"hasLimits", axis.limits.has_value()},
            {"range", {axis.low, axis.high}}};
}

/// Seven digits keep the page small. A privacy guarantee is never rounded down.
double for_page(double value, bool is_guarantee) {
    return is_guarantee ? value : std::strtod(fmt::format("{:.7g}", value).c_str(), nullptr);
}

}  // namespace

std::string Plot::as_csv() const {
    std::string csv = fmt::format("series,{},{},low,high,remark,about_the_plot\n", csv_cell(x.name), csv_cell(y.name));
    std::string about = fmt::format("{}", fmt::join(remarks, " "));  // in the first row
    for (const Series& line : series) {
        for (const Series::Sample& sample : line.samples) {
            const std::string place = x.categories.empty() ? fmt::format("{}", sample.x)
                                                           : csv_cell(x.categories[static_cast<std::size_t>(sample.x)]);
            csv += fmt::format("{},{},{},{:.9g},{:.9g},{},{}\n", csv_cell(line.name), place, sample.y, sample.low,
                               sample.high, csv_cell(sample.remark), csv_cell(std::exchange(about, "")));
        }
    }
    return csv;
}

Json Plot::as_json() const {
    constexpr std::array<const char*, 3> kRoles{"mean", "theory", "failed"};
    const bool is_x_guarantee = traits_of(x.name).is_guarantee;
    const bool is_y_guarantee = traits_of(y.name).is_guarantee;
    Json lines = Json::array();
    for (const Series& line : series) {
        Json samples = Json::array();
        for (const Series::Sample& sample : line.samples) {
            samples.push_back({for_page(sample.x, is_x_guarantee), for_page(sample.y, is_y_guarantee),
                               for_page(sample.low, is_y_guarantee), for_page(sample.high, is_y_guarantee),
                               sample.colour.value_or(line.style.colour), sample.has_blown_up ? 1 : 0,
                               shows_final_values ? sample.remark : ""});
        }
        lines.push_back({{"name", line.name},
                         {"label", line.label},
                         {"role", kRoles.at(static_cast<std::size_t>(line.role))},
                         {"colour", line.style.colour},
                         {"marker", line.style.marker},
                         {"dashes", line.style.dashes()},
                         {"samples", std::move(samples)}});
    }
    return {{"title", title},
            {"x", axis_json(x)},
            {"y", axis_json(y)},
            {"isFinal", shows_final_values},
            {"target", target ? Json(*target) : Json()},
            {"legendTitle", legend_title},
            {"remarks", remarks},
            {"series", std::move(lines)}};
}

}  // namespace hearsay
