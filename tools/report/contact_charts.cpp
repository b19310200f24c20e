#include "tools/report/contact_charts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "tools/chart/colours.hpp"
#include "tools/report/labels.hpp"

namespace hearsay {
namespace {

const Matrix* find_rows(const NamedValues& analysis, const char* name) {
    const Value* value = analysis.find(name);
    const Matrix* rows = value != nullptr ? std::get_if<Matrix>(value) : nullptr;
    return rows != nullptr && !rows->empty() ? rows : nullptr;
}

Numbers column_of(const Matrix& rows, std::size_t column) {
    Numbers values;
    for (const Numbers& row : rows) values.push_back(row.at(column));
    return values;
}

const char* colour_of(double node) { return kColours.at(static_cast<std::size_t>(node) % kNeutralColour); }

Axis time_axis(double end) {
    Axis axis{.name = "seconds", .label = "Time", .unit = "s", .limits = Numbers{0, end}};
    axis.fit({});
    return axis;
}

/// The rows are [node, seconds, x, y].
Chart draw_paths(const Matrix& rows) {
    Chart chart{.name = "paths", .title = "Paths", .x = {"x", "x in metres"}, .y = {"y", "y in metres"}};
    chart.x.fit(column_of(rows, 2));
    chart.y.fit(column_of(rows, 3));
    std::vector<Mark> starts;
    for (std::size_t at = 0; at < rows.size(); ++at) {
        const Numbers& row = rows[at];
        if (at == 0 || rows[at - 1][0] != row[0]) {
            chart.marks.push_back({.kind = Mark::Kind::line,
                                   .colour = colour_of(row[0]),
                                   .x = {},
                                   .y = {},
                                   .width = 0.1,
                                   .opacity = 0.7});
            starts.push_back({.kind = Mark::Kind::markers,
                              .colour = colour_of(row[0]),
                              .x = {row[2]},
                              .y = {row[3]},
                              .fill = colour_of(row[0])});
            starts.push_back({.kind = Mark::Kind::text,
                              .colour = kInk,
                              .x = {row[2]},
                              .y = {row[3]},
                              .text = fmt::format("{:.0f}", row[0]),
                              .raised = 0.9});
        }
        chart.marks.back().x.push_back(row[2]);
        chart.marks.back().y.push_back(row[3]);
    }
    chart.marks.insert(chart.marks.end(), starts.begin(), starts.end());
    chart.remarks = {fmt::format(
        "Paths of the first {:.0f} nodes. Each starts at a dot and shows at most 40 waypoints.", rows.back()[0] + 1)};
    return chart;
}

/// The rows are [node, start, end].
Chart draw_contacts(const Matrix& rows, double end, double nodes) {
    constexpr double kHalfHeight = 0.35;
    Chart chart{.name = "contacts", .title = "Time in contact", .x = time_axis(end), .y = {"node", "Node"}};
    chart.y.limits = Numbers{-0.5, rows.back()[0] + 0.5};
    chart.y.fit({});
    for (const Numbers& row : rows) {
        const double until = std::min(std::max(row[2], row[1] + end / 400), end);  // so that a short one is visible
        chart.marks.push_back({Mark::Kind::area,
                               kColours[0],
                               {row[1], until},
                               Numbers(2, row[0] - kHalfHeight),
                               Numbers(2, row[0] + kHalfHeight)});
    }
    if (rows.back()[0] + 1 < nodes) chart.remarks = {"Only the first nodes are shown."};
    return chart;
}

/// The rows are [start of a span, mean degree].
Chart draw_degree(const Matrix& rows, double end) {
    Chart chart{.name = "degree", .title = "Mean degree", .x = time_axis(end), .y = {"mean_degree", "Neighbours"}};
    Mark steps{.kind = Mark::Kind::line, .colour = kColours[0], .x = {}, .y = {}, .width = 0.15};
    for (std::size_t at = 0; at < rows.size(); ++at) {
        steps.x.insert(steps.x.end(), {rows[at][0], at + 1 < rows.size() ? rows[at + 1][0] : end});
        steps.y.insert(steps.y.end(), 2, rows[at][1]);
    }
    chart.y.fit({0, std::ranges::max(steps.y)});
    chart.marks = {steps};
    return chart;
}

}  // namespace

HeatMaps contact_charts(const StudySummary& summary) {
    constexpr std::size_t kMaxTopologies = 4;
    HeatMaps charts;
    std::vector<Matrix> seen;
    for (std::size_t at = 0; at < summary.points.size(); ++at) {
        const NamedValues& analysis = summary.points[at].analysis;
        const Matrix* degree = find_rows(analysis, "degree_over_time");
        if (degree == nullptr || std::ranges::count(seen, *degree) > 0) continue;
        if (seen.size() == kMaxTopologies) {
            charts.remarks.push_back(fmt::format("Only the first {} topologies are drawn.", kMaxTopologies));
            break;
        }
        seen.push_back(*degree);
        const auto add = [&](Chart chart, std::string csv, const Matrix& rows) {
            chart.name += fmt::format("-{}", seen.size());
            chart.title += fmt::format(": {}, first run", label_of(summary, at));
            for (const Numbers& row : rows) csv += fmt::format("{}\n", fmt::join(row, ","));
            charts.drawn.push_back({std::move(chart), std::move(csv)});
        };
        const double end = analysis.number("seconds_examined");
        if (const Matrix* paths = find_rows(analysis, "drawn_paths"))
            add(draw_paths(*paths), "node,seconds,x,y\n", *paths);
        if (const Matrix* spans = find_rows(analysis, "drawn_contacts"))
            add(draw_contacts(*spans, end, analysis.number("nodes")), "node,start,end\n", *spans);
        add(draw_degree(*degree, end), "seconds,mean_degree\n", *degree);
    }
    return charts;
}

}  // namespace hearsay
