#include "tools/report/plot.hpp"

#include <fmt/format.h>
#include <algorithm>
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

Numbers field_of(const Series& series, double Sample::*member) {
    Numbers values;
    values.reserve(series.samples.size());
    for (const Sample& sample : series.samples) values.push_back(sample.*member);
    return values;
}

Mark line_of(const Series& series, const char* colour, Numbers x, Numbers y) {
    const Matrix dashes{{}, {5, 3}, {7, 2, 1, 2}, {2, 2}, {1, 2}};
    Mark line{Mark::Kind::line, colour, std::move(x), std::move(y)};
    line.width = series.role == Series::Role::mean ? 0.15 : 0.11;
    line.dashes = dashes.at(series.style.dash);
    return line;
}

/// Every other shape is hollow. A failed run has a cross.
Mark markers_of(const Series& series, const char* colour, Numbers x, Numbers y) {
    const bool has_failed = series.role == Series::Role::failed;
    Mark markers{Mark::Kind::markers, colour, std::move(x), std::move(y)};
    markers.width = has_failed ? 0.16 : 0.11;
    markers.marker = has_failed ? Marker::cross : static_cast<Marker>(series.style.marker);
    markers.fill = series.style.marker % 2 == 0 ? colour : kPaper;
    markers.is_pinned = has_failed;
    return markers;
}

/// A curve has a few markers, which are staggered by colour. A failed run has one at its end.
Mark markers_along(const Series& series, const Plot& plot) {
    constexpr std::size_t kFewSamples = 16;
    constexpr double kSpacing = 0.16;  // of the axis
    Mark markers = markers_of(series, kColours.at(series.style.colour), {}, {});
    const bool marks_all = plot.shows_final_values || series.samples.size() <= kFewSamples;
    double next = 0.05 + 0.025 * static_cast<double>(series.style.colour % 6);
    for (const Sample& sample : series.samples) {
        const bool is_due = series.role == Series::Role::failed ? &sample == &series.samples.back()
                                                                : marks_all || plot.x.place(sample.x) >= next;
        if (!is_due) continue;
        markers.x.push_back(sample.x);
        markers.y.push_back(sample.y);
        next = plot.x.place(sample.x) + kSpacing;
    }
    return markers;
}

/// On a logarithmic axis, a band that reaches 0 would cover all that is below its curve.
Numbers floor_of_band(const Series& series, const Axis& y) {
    constexpr double kLowestShareOfMean = 0.1;
    Numbers floor;
    for (const Sample& sample : series.samples)
        floor.push_back(y.is_log ? std::max(sample.low, kLowestShareOfMean * sample.y) : sample.low);
    return floor;
}

void add_curve(const Series& series, const Plot& plot, std::vector<Mark>& marks) {
    const char* colour = kColours.at(series.style.colour);
    const Numbers x = field_of(series, &Sample::x);
    if (std::ranges::any_of(series.samples, [](const Sample& sample) { return sample.high > sample.low; })) {
        marks.push_back({Mark::Kind::area, colour, x, field_of(series, &Sample::high), floor_of_band(series, plot.y)});
        marks.back().opacity = std::min(0.16, 0.8 / static_cast<double>(plot.series.size()));
    }
    marks.emplace_back(line_of(series, colour, x, field_of(series, &Sample::y))).is_curve = true;
    if (series.role != Series::Role::theory) marks.push_back(markers_along(series, plot));
}

/// On a categorical axis, theory is a horizontal line, and a mean has an error bar.
void add_categories(const Series& series, std::vector<Mark>& marks) {
    for (const Series::ColouredSample& sample : series.samples) {
        const char* colour = kColours.at(sample.colour.value_or(series.style.colour));
        if (series.role == Series::Role::theory) {
            marks.push_back(line_of(series, colour, {sample.x - 0.35, sample.x + 0.35}, {sample.y, sample.y}));
            continue;
        }
        if (sample.high > sample.low)
            marks.push_back({Mark::Kind::line, colour, {sample.x, sample.x}, {sample.low, sample.high}});
        marks.push_back(markers_of(series, colour, {sample.x}, {sample.y}));
    }
}

void add_stars(const Series& series, std::vector<Mark>& marks) {
    for (const Sample& sample : series.samples) {
        if (sample.remark.empty()) continue;
        Mark& star = marks.emplace_back(Mark{Mark::Kind::text, kInk, {sample.x}, {sample.y}});
        star.text = "*";
        star.anchor = 0;
        star.raised = 0.6;
        star.is_pinned = true;
    }
}

void add_target(double target, const Axis& x, std::vector<Mark>& marks) {
    marks.push_back({Mark::Kind::line, kFaintInk, {x.low, x.high}, {target, target}});
    marks.back().dashes = {6, 4};
    Mark& label = marks.emplace_back(Mark{Mark::Kind::text, kFaintInk, {x.value_at(0.99)}, {target}});
    label.text = "target";
    label.anchor = 1;
    label.raised = 0.7;
}

/// The series are one, or the failed runs of one point.
LegendEntry entry_of(std::span<const Series* const> all, const Plot& plot) {
    const Series& first = *all[0];
    const char* colour = kColours.at(first.style.colour);
    LegendEntry entry{first.name, first.label, {line_of(first, colour, {0, 1}, {0.5, 0.5})}};
    if (first.role != Series::Role::theory) entry.key.push_back(markers_of(first, colour, {0.5}, {0.5}));
    for (const Series* series : all)
        entry.samples.insert(entry.samples.end(), series->samples.begin(), series->samples.end());
    Axis x = plot.x;
    Axis y = plot.y;
    fit_axes(all, std::nullopt, x, y);
    entry.x_range = {x.low, x.high};
    entry.y_range = {y.low, y.high};
    return entry;
}

}  // namespace

// Runs that fail would flatten the others, so their heights count only if there are no others.
void fit_axes(std::span<const Series* const> series, std::optional<double> target, Axis& x, Axis& y) {
    Numbers xs;
    Numbers ys;
    Numbers of_failed_runs;
    for (const Series* line : series) {
        Numbers& heights = line->role == Series::Role::failed ? of_failed_runs : ys;
        for (const Sample& sample : line->samples) {
            xs.push_back(sample.x);
            if (x.limits && (sample.x < x.limits->front() || sample.x > x.limits->back())) continue;
            // On a logarithmic axis, a band that nears 0 would take all the room.
            heights.insert(heights.end(), {y.is_log ? std::max(sample.low, sample.y / 2) : sample.low, sample.high});
        }
    }
    if (ys.empty()) ys = of_failed_runs;
    if (target && (*target > 0 || !y.is_log)) ys.push_back(*target);
    x.fit(xs);
    y.fit(ys);
}

std::vector<LegendEntry> number_long_categories(Axis& axis, std::size_t first_number) {
    constexpr std::size_t kLongestTick = 20;
    std::vector<LegendEntry> entries;
    for (std::string& label : axis.category_labels) {
        if (characters(label) <= kLongestTick) continue;
        const std::string number = fmt::format("({})", first_number + entries.size());
        entries.push_back({label, fmt::format("{} {}", number, label)});
        label = number;
    }
    return entries;
}

Chart Plot::describe() const {
    Chart chart{name, title, x, y, {}, {}, remarks};
    if (target && y.holds(*target)) add_target(*target, x, chart.marks);
    std::vector<std::vector<const Series*>> by_entry;
    for (const Series& line : series) {
        if (by_entry.empty() || by_entry.back()[0]->name != line.name) by_entry.emplace_back();
        by_entry.back().push_back(&line);
        const std::size_t first_mark = chart.marks.size();
        if (x.categories.empty()) {
            add_curve(line, *this, chart.marks);
        } else {
            add_categories(line, chart.marks);
        }
        if (shows_final_values) add_stars(line, chart.marks);
        for (Mark& mark : std::span(chart.marks).subspan(first_mark)) mark.entry = by_entry.size() - 1;
    }
    for (const std::vector<const Series*>& lines : by_entry) chart.legend.push_back(entry_of(lines, *this));
    std::ranges::move(number_long_categories(chart.x), std::back_inserter(chart.legend));
    return chart;
}

}  // namespace hearsay
