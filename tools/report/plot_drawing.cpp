#include <algorithm>
#include <cmath>
#include <numbers>

#include "tools/report/plot.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

using Place = Picture::Place;

constexpr double kLetterWidth = 0.6;  // an upper estimate of the mean
constexpr double kLineHeight = 1.35;
constexpr double kLegendKeyWidth = 3;

double width_of(const std::string& text) { return kLetterWidth * static_cast<double>(characters(text)); }

double widest(const std::vector<Axis::Tick>& ticks) {
    double width = 0;
    for (const Axis::Tick& tick : ticks) width = std::max(width, width_of(tick.text));
    return width;
}

/// Lays a plot out from top to bottom: title, frame, x axis, legend and remarks.
class PlotDrawer {
public:
    PlotDrawer(const Plot& plot, double width) : plot_(plot), picture_{plot.title, {width, 0.3}} {}

    Picture draw() {
        add_paragraph(plot_.title, 1.1, "222222");
        draw_axes();
        if (plot_.target) draw_target(*plot_.target);
        for (const Series& series : plot_.series) draw_series(series);
        draw_legend();
        for (const std::string& remark : plot_.remarks) add_paragraph(remark, 0.9, "8A3B00");
        bottom() += 0.6;
        return std::move(picture_);
    }

private:
    double& bottom() { return picture_.size.y; }
    [[nodiscard]] double x_position(double x) const {
        return picture_.frame_start.x + picture_.frame_size.x * plot_.x.place(x);
    }
    [[nodiscard]] double y_position(double y) const {
        return picture_.frame_start.y + picture_.frame_size.y * (1 - plot_.y.place(y));
    }
    [[nodiscard]] Place position(double x, double y) const { return {x_position(x), y_position(y)}; }
    void add_line(Place from, Place to, const char* colour) { picture_.shapes.push_back({{from, to}, colour}); }

    void add_paragraph(const std::string& text, double size, const char* colour) {
        for (const std::string& line :
             wrapped(text, static_cast<std::size_t>((picture_.size.x - 1) / kLetterWidth / size)))
            picture_.texts.push_back({{0.5, bottom() += kLineHeight * size}, line, 0, size, 0, colour});
    }

    void draw_axes() {
        const double width = picture_.size.x;
        const std::vector<Axis::Tick> y_ticks = plot_.y.ticks(7);
        const std::vector<Axis::Tick> x_ticks =
            plot_.x.ticks(static_cast<std::size_t>(width / (plot_.x.unit.empty() ? 6 : 8)));
        const Place start = picture_.frame_start = {2.4 + widest(y_ticks), bottom() + 0.8};
        const Place size = picture_.frame_size = {width - start.x - 2, std::min(0.6 * width, 25.0)};
        const Place end{start.x + size.x, start.y + size.y};
        for (const auto& [value, text] : y_ticks) {
            add_line({start.x, y_position(value)}, {end.x, y_position(value)}, "E6E6E6");
            picture_.texts.push_back({{start.x - 0.5, y_position(value) + 0.35}, text, 1});
        }
        for (const auto& tick : x_ticks)
            add_line({x_position(tick.value), start.y}, {x_position(tick.value), end.y}, "E6E6E6");
        picture_.shapes.push_back({{start, {end.x, start.y}, end, {start.x, end.y}, start}, "777777"});
        picture_.texts.push_back({{1.2, start.y + size.y / 2}, plot_.y.label, 0.5, 1, 90});
        bottom() = end.y;
        write_x_ticks(x_ticks);
        picture_.texts.push_back({{start.x + size.x / 2, bottom() += 1.6}, plot_.x.label, 0.5});
        bottom() += 0.4;
    }

    /// Rotates labels that would overlap. If they still overlap, skips some.
    void write_x_ticks(const std::vector<Axis::Tick>& ticks) {
        double room = picture_.frame_size.x;
        for (std::size_t at = 1; at < ticks.size(); ++at)
            room = std::min(room, x_position(ticks[at].value) - x_position(ticks[at - 1].value));
        const bool are_rotated = widest(ticks) > room;
        const auto stride = static_cast<std::size_t>(std::ceil(1.05 / std::max(room, 1e-6)));
        for (std::size_t at = 0; at < ticks.size(); at += stride) {
            const double x = x_position(ticks[at].value);
            picture_.texts.push_back(are_rotated ? Picture::Text{{x + 0.35, bottom() + 0.5}, ticks[at].text, 1, 1, 90}
                                                 : Picture::Text{{x, bottom() + 1.4}, ticks[at].text, 0.5});
        }
        bottom() += are_rotated ? widest(ticks) + 0.5 : 1.4;
    }

    void draw_target(double target) {
        if (target < plot_.y.low || target > plot_.y.high) return;
        const Place right = position(plot_.x.high, target);
        picture_.shapes.push_back({{position(plot_.x.low, target), right}, "555555", 0.07, {6, 4}});
        picture_.texts.push_back({{right.x - 0.3, right.y - 0.35}, "target", 1, 0.9, 0, "555555"});
    }

    static Picture::Shape stroke_of(const Series& series, std::vector<Place> points, const char* colour) {
        return {std::move(points), colour, series.role == Series::Role::mean ? 0.15 : 0.11, series.style.dashes()};
    }

    void add_clipped(Picture::Shape shape) {
        shape.is_clipped = true;
        picture_.shapes.push_back(std::move(shape));
    }

    void add_marker(const Series& series, Place at, const char* colour) {
        if (series.role == Series::Role::theory) return;
        if (series.role == Series::Role::failed) {
            for (const double side : {-0.33, 0.33})
                picture_.shapes.push_back({{{at.x - side, at.y - 0.33}, {at.x + side, at.y + 0.33}}, colour, 0.16});
            return;
        }
        // A circle, a square, a triangle, a diamond and a pentagon.
        constexpr std::array<int, kMarkers> kCorners{12, 4, 3, 4, 5};
        const int corners = kCorners.at(series.style.marker);
        const double turn = series.style.marker == 1 ? 0.5 : 0;
        Picture::Shape marker{{}, colour, 0.11, {}, series.style.marker % 2 == 0 ? colour : "FFFFFF"};
        for (int corner = 0; corner < corners; ++corner) {
            const double angle = 2 * std::numbers::pi * (corner + turn) / corners;
            const double radius = corners > 4 ? 0.3 : 0.37;
            marker.points.push_back({at.x + radius * std::sin(angle), at.y - radius * std::cos(angle)});
        }
        picture_.shapes.push_back(std::move(marker));
    }

    void draw_joined(const Series& series) {
        const char* colour = kColours.at(series.style.colour);
        std::vector<Place> line;
        Picture::Shape band{{}, "", 0, {}, colour, 0.16};
        for (const Series::Sample& sample : series.samples) {
            line.push_back(position(sample.x, sample.y));
            band.points.push_back(position(sample.x, sample.high));
        }
        for (auto sample = series.samples.rbegin(); sample != series.samples.rend(); ++sample)
            band.points.push_back(position(sample->x, sample->low));
        if (std::ranges::any_of(series.samples, [](const Series::Sample& sample) { return sample.high > sample.low; }))
            add_clipped(band);
        add_clipped(stroke_of(series, line, colour));
    }

    /// On a categorical axis, theory is a horizontal line, and a mean has an error bar.
    void draw_category_sample(const Series& series, const Series::Sample& sample, const char* colour) {
        if (series.role == Series::Role::theory) {
            add_clipped(
                stroke_of(series, {position(sample.x - 0.35, sample.y), position(sample.x + 0.35, sample.y)}, colour));
        } else {
            add_clipped({{position(sample.x, sample.low), position(sample.x, sample.high)}, colour});
        }
    }

    void draw_series(const Series& series) {
        constexpr double kMarkerSpacing = 6.5;
        if (plot_.x.categories.empty()) draw_joined(series);
        const bool marks_all = plot_.shows_final_values || series.samples.size() <= 16;
        double next_marker = picture_.frame_start.x + 2 + static_cast<double>(series.style.colour % 6);
        for (const Series::Sample& sample : series.samples) {
            const char* colour = kColours.at(sample.colour.value_or(series.style.colour));
            if (!plot_.x.categories.empty()) draw_category_sample(series, sample, colour);
            if (sample.x < plot_.x.low || sample.x > plot_.x.high) continue;
            const Place at = position(sample.x, std::clamp(sample.y, plot_.y.low, plot_.y.high));
            if (plot_.shows_final_values && !sample.remark.empty())
                picture_.texts.push_back({{at.x + 0.5, at.y}, "*", 0, 1.3});
            const bool is_due =
                sample.y >= plot_.y.low && sample.y <= plot_.y.high && (marks_all || at.x >= next_marker);
            const bool has_marker = series.role == Series::Role::failed ? &sample == &series.samples.back() : is_due;
            if (!has_marker) continue;
            add_marker(series, at, colour);
            next_marker = at.x + kMarkerSpacing;
        }
    }

    void draw_legend() {
        add_paragraph(plot_.legend_title, 1, "555555");
        const double room = picture_.size.x - 1;
        double left = room;
        for (const Series& series : plot_.legend_entries()) {
            const double entry_width = kLegendKeyWidth + width_of(series.label) + 0.8;
            if (left + entry_width > room) {
                left = 0;
                bottom() += kLineHeight;
            }
            const char* colour = kColours.at(series.style.colour);
            const double middle = bottom() - 0.35;
            picture_.shapes.push_back(stroke_of(series, {{left + 0.5, middle}, {left + 3, middle}}, colour));
            add_marker(series, {left + 1.75, middle}, colour);
            const Lines lines =
                wrapped(series.label, static_cast<std::size_t>((room - kLegendKeyWidth) / kLetterWidth));
            for (const std::string& line : lines) {
                if (&line != lines.data()) bottom() += kLineHeight;
                picture_.texts.push_back({{left + 0.5 + kLegendKeyWidth, bottom()}, line});
            }
            left += entry_width;
        }
    }

    const Plot& plot_;
    Picture picture_;
};

}  // namespace

Numbers Style::dashes() const { return Matrix{{}, {5, 3}, {7, 2, 1, 2}, {2, 2}, {1, 2}}.at(dash); }

std::vector<Series> Plot::legend_entries() const {
    std::vector<Series> entries;
    for (const Series& line : series) {
        if (entries.empty() || entries.back().name != line.name)
            entries.push_back({line.name, line.label, line.style, line.role});
    }
    return entries;
}

Picture Plot::draw(double width) const { return PlotDrawer(*this, width).draw(); }

}  // namespace hearsay
