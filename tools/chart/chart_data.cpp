#include <fmt/format.h>
#include <fmt/ranges.h>
#include <cmath>
#include <map>
#include <utility>
#include "tools/chart/chart.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

/// Lists of numbers, each stored once. A curve's line, band and samples share theirs.
class Columns {
public:
    explicit Columns(int digits) : digits_(digits) {}

    /// Returns the column's number. A privacy guarantee is never rounded, since that might lower it.
    std::size_t add(const Numbers& values, bool is_guarantee) {
        const auto [entry, is_new] = numbers_.try_emplace({values, is_guarantee}, numbers_.size());
        if (!is_new) return entry->second;
        Json& column = all.emplace_back(Json::array());
        for (const double value : values) {
            const bool is_exact = is_guarantee || value == std::trunc(value);
            column.push_back(is_exact ? value : std::strtod(fmt::format("{:.{}g}", value, digits_).c_str(), nullptr));
        }
        return entry->second;
    }

    Json all = Json::array();

private:
    int digits_;
    std::map<std::pair<Numbers, bool>, std::size_t> numbers_;
};

Json axis_json(const Axis& axis) {
    Json ticks = Json::array();
    for (const auto& [value, text] : axis.ticks(7)) ticks.push_back({{"value", value}, {"text", text}});
    Json json{{"name", axis.name},
              {"label", axis.label},
              {"unit", axis.unit},
              {"isLog", axis.is_log},
              {"roundsUp", traits_of(axis.name).is_guarantee},
              {"categories", axis.category_labels},
              {"categoryCells", Json::array()},
              {"ticks", std::move(ticks)},
              {"range", {axis.low, axis.high}}};
    for (const std::string& category : axis.categories) json["categoryCells"].push_back(csv_cell(category));
    return json;
}

class JsonWriter {
public:
    JsonWriter(const Chart& chart, int digits)
        : columns(digits),
          is_x_guarantee_(traits_of(chart.x.name).is_guarantee),
          is_y_guarantee_(traits_of(chart.y.name).is_guarantee) {}

    Json marks(const std::vector<Mark>& marks) {
        Json list = Json::array();
        for (const Mark& mark : marks) list.push_back(mark_json(mark));
        return list;
    }

    Json entry(const LegendEntry& entry) {
        const auto field = [&](double Sample::*member, bool is_guarantee) {
            Numbers values;
            for (const Sample& sample : entry.samples) values.push_back(sample.*member);
            return columns.add(values, is_guarantee);
        };
        // Runs of equal remarks, as [first sample, text, CSV cell].
        Json remarks = Json::array();
        for (std::size_t at = 0; at < entry.samples.size(); ++at) {
            const std::string& remark = entry.samples[at].remark;
            if (at == 0 || remark != entry.samples[at - 1].remark) remarks.push_back({at, remark, csv_cell(remark)});
        }
        return {{"name", entry.name},
                {"nameCell", csv_cell(entry.name)},
                {"label", entry.label},
                {"key", marks(entry.key)},
                {"x", field(&Sample::x, is_x_guarantee_)},
                {"y", field(&Sample::y, is_y_guarantee_)},
                {"low", field(&Sample::low, is_y_guarantee_)},
                {"high", field(&Sample::high, is_y_guarantee_)},
                {"remarks", std::move(remarks)},
                {"ranges", {{"x", entry.x_range}, {"y", entry.y_range}}}};
    }

    Columns columns;

private:
    Json mark_json(const Mark& mark) {
        constexpr std::array<const char*, 4> kKinds{"line", "area", "markers", "text"};
        Json json{{"kind", kKinds.at(static_cast<std::size_t>(mark.kind))},
                  {"colour", "#" + mark.colour},
                  {"x", columns.add(mark.x, is_x_guarantee_)},
                  {"y", columns.add(mark.y, is_y_guarantee_)}};
        if (mark.entry) json["entry"] = *mark.entry;
        switch (mark.kind) {
            case Mark::Kind::line:
                json.update({{"width", mark.width}, {"dashes", mark.dashes}, {"isCurve", mark.is_curve}});
                break;
            case Mark::Kind::area:
                json.update({{"yEnd", columns.add(mark.y_end, is_y_guarantee_)},
                             {"opacity", mark.opacity},
                             {"text", mark.text}});
                break;
            case Mark::Kind::markers:
                json.update({{"width", mark.width}, {"fill", "#" + mark.fill}, {"isPinned", mark.is_pinned}});
                for (const auto [x, y] : outline_of(mark.marker))
                    json["outline"].push_back({std::round(1e4 * x) / 1e4, std::round(1e4 * y) / 1e4});
                break;
            case Mark::Kind::text:
                json.update({{"text", mark.text},
                             {"anchor", mark.anchor},
                             {"raised", mark.raised},
                             {"isPinned", mark.is_pinned}});
                break;
        }
        return json;
    }

    bool is_x_guarantee_;
    bool is_y_guarantee_;
};

std::string csv_header(const Chart& chart) {
    return fmt::format("series,{},{},low,high,remark,about_the_plot\n", csv_cell(chart.x.name), csv_cell(chart.y.name));
}

std::string remarks_cell(const Chart& chart) { return csv_cell(fmt::format("{}", fmt::join(chart.remarks, " "))); }

}  // namespace

std::string Chart::as_csv() const {
    std::string csv = csv_header(*this);
    std::string about = remarks_cell(*this);  // in the first row
    for (const LegendEntry& entry : legend) {
        for (const Sample& sample : entry.samples) {
            const std::string place = x.categories.empty() ? fmt::format("{}", sample.x)
                                                           : csv_cell(x.categories[static_cast<std::size_t>(sample.x)]);
            csv += fmt::format("{},{},{},{:.9g},{:.9g},{},{}\n", csv_cell(entry.name), place, sample.y, sample.low,
                               sample.high, csv_cell(sample.remark), std::exchange(about, ""));
        }
    }
    return csv;
}

Json Chart::as_json(int digits) const {
    JsonWriter writer(*this, digits);
    Json json{{"title", title},
              {"x", axis_json(x)},
              {"y", axis_json(y)},
              {"marks", writer.marks(marks)},
              {"legend", Json::array()},
              {"remarks", remarks},
              {"csv", {{"header", csv_header(*this)}, {"about", remarks_cell(*this)}}}};
    for (const LegendEntry& entry : legend) json["legend"].push_back(writer.entry(entry));
    json["columns"] = std::move(writer.columns.all);
    return json;
}

}  // namespace hearsay
