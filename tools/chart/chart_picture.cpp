#include <algorithm>
#include <cmath>
#include <numbers>
#include "tools/chart/chart.hpp"
#include "tools/chart/colours.hpp"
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

/// A rectangle of the picture, and the axes that span it.
struct Frame {
    [[nodiscard]] Place position(double across, double up) const {
        return {start.x + size.x * x.place(across), start.y + size.y * (1 - y.place(up))};
    }

    const Axis& x;
    const Axis& y;
    Place start;
    Place size;
};

void draw_at_point(const Mark& mark, Place at, Picture& picture) {
    if (mark.kind == Mark::Kind::text) {
        picture.texts.push_back({{at.x, at.y + 0.32 - mark.raised}, mark.text, mark.anchor, 0.9, 0, mark.colour});
        return;
    }
    Picture::Shape marker{outline_of(mark.marker), mark.colour, mark.width, {}, mark.fill};
    for (Place& corner : marker.points) corner = {at.x + corner.x, at.y + corner.y};
    picture.shapes.push_back(std::move(marker));
}

void draw_mark(const Mark& mark, const Frame& frame, bool is_clipped, Picture& picture) {
    if (mark.kind == Mark::Kind::markers || mark.kind == Mark::Kind::text) {
        for (std::size_t at = 0; at < mark.x.size(); ++at) {
            const double y = mark.is_pinned ? std::clamp(mark.y[at], frame.y.low, frame.y.high) : mark.y[at];
            if (frame.x.holds(mark.x[at]) && frame.y.holds(y))
                draw_at_point(mark, frame.position(mark.x[at], y), picture);
        }
        return;
    }
    Picture::Shape shape{{}, "", mark.width, mark.dashes, "", mark.opacity, is_clipped};
    (mark.kind == Mark::Kind::area ? shape.fill : shape.stroke) = mark.colour;
    for (std::size_t at = 0; at < mark.x.size(); ++at) shape.points.push_back(frame.position(mark.x[at], mark.y[at]));
    for (std::size_t at = mark.y_end.size(); at-- > 0;)
        shape.points.push_back(frame.position(mark.x[at], mark.y_end[at]));
    picture.shapes.push_back(std::move(shape));
}

/// Lays a chart out from top to bottom: title, frame, x axis, legend and remarks.
class ChartLayout {
public:
    ChartLayout(const Chart& chart, double width) : chart_(chart), picture_{chart.title, {width, 0.3}} {}

    Picture draw() {
        add_paragraph(chart_.title, 1.1, kInk);
        const Frame frame = draw_axes();
        for (const Mark& mark : chart_.marks) draw_mark(mark, frame, true, picture_);
        draw_legend();
        for (const std::string& remark : chart_.remarks) add_paragraph(remark, 0.9, kRemarkColour);
        bottom() += 0.6;
        return std::move(picture_);
    }

private:
    double& bottom() { return picture_.size.y; }

    void add_paragraph(const std::string& text, double size, const char* colour) {
        const auto letters = static_cast<std::size_t>((picture_.size.x - 1) / kLetterWidth / size);
        for (const std::string& line : wrapped(text, letters))
            picture_.texts.push_back({{0.5, bottom() += kLineHeight * size}, line, 0, size, 0, colour});
    }

    Frame draw_axes() {
        const Axis& x = chart_.x;
        const Axis& y = chart_.y;
        const double width = picture_.size.x;
        const std::vector<Axis::Tick> y_ticks = y.ticks(7);
        const std::vector<Axis::Tick> x_ticks = x.ticks(static_cast<std::size_t>(width / (x.unit.empty() ? 6 : 8)));
        const Place start = picture_.frame_start = {2.4 + widest(y_ticks), bottom() + 0.8};
        const Place size = picture_.frame_size = {width - start.x - 2, std::clamp(0.6 * width, 18.0, 25.0)};
        const Place end{start.x + size.x, start.y + size.y};
        const Frame frame{x, y, start, size};

        for (const auto& [value, text] : spaced(y_ticks, size.y)) {
            const double height = frame.position(x.low, value).y;
            picture_.shapes.push_back({{{start.x, height}, {end.x, height}}, kGridColour});
            picture_.texts.push_back({{start.x - 0.5, height + 0.35}, text, 1});
        }
        picture_.texts.push_back({{1.2, start.y + size.y / 2}, y.label, 0.5, 1, 90});
        draw_x_ticks(x_ticks, frame);
        picture_.shapes.push_back({{start, {end.x, start.y}, end, {start.x, end.y}, start}, kFrameColour});
        picture_.texts.push_back({{start.x + size.x / 2, bottom() += 1.6}, x.label, 0.5});
        bottom() += 0.4;
        return frame;
    }

    /// Skips ticks until a line of text fits between two.
    static std::vector<Axis::Tick> spaced(const std::vector<Axis::Tick>& ticks, double length) {
        const auto stride = static_cast<std::size_t>(1.2 * static_cast<double>(ticks.size()) / length) + 1;
        std::vector<Axis::Tick> kept;
        for (std::size_t at = 0; at < ticks.size(); at += stride) kept.push_back(ticks[at]);
        return kept;
    }

    /// Rotates labels that would overlap.
    void draw_x_ticks(const std::vector<Axis::Tick>& all_ticks, const Frame& frame) {
        const std::vector<Axis::Tick> ticks = spaced(all_ticks, frame.size.x);
        const auto across = [&](const Axis::Tick& tick) { return frame.position(tick.value, frame.y.low).x; };
        double room = frame.size.x;
        for (std::size_t at = 1; at < ticks.size(); ++at)
            room = std::min(room, across(ticks[at]) - across(ticks[at - 1]));
        const bool are_rotated = widest(ticks) > room;
        bottom() = frame.start.y + frame.size.y;
        for (const Axis::Tick& tick : ticks) {
            const double x = across(tick);
            picture_.shapes.push_back({{{x, frame.start.y}, {x, bottom()}}, kGridColour});
            picture_.texts.push_back(are_rotated ? Picture::Text{{x + 0.35, bottom() + 0.5}, tick.text, 1, 1, 90}
                                                 : Picture::Text{{x, bottom() + 1.4}, tick.text, 0.5});
        }
        bottom() += are_rotated ? widest(ticks) + 0.5 : 1.4;
    }

    void draw_legend() {
        const Axis unit{"", ""};
        const double room = picture_.size.x - 1;
        double left = room;
        for (const LegendEntry& entry : chart_.legend) {
            const double key_width = entry.key.empty() ? 0 : kLegendKeyWidth;
            const double entry_width = key_width + width_of(entry.label) + 0.8;
            if (left + entry_width > room) {
                left = 0;
                bottom() += kLineHeight;
            }
            const Frame key{unit, unit, {left + 0.5, bottom() - 0.85}, {2.5, 1}};
            for (const Mark& mark : entry.key) draw_mark(mark, key, false, picture_);
            const Lines lines = wrapped(entry.label, static_cast<std::size_t>((room - key_width) / kLetterWidth));
            for (const std::string& line : lines) {
                if (&line != lines.data()) bottom() += kLineHeight;
                picture_.texts.push_back({{left + 0.5 + key_width, bottom()}, line});
            }
            left += entry_width;
        }
    }

    const Chart& chart_;
    Picture picture_;
};

}  // namespace

std::vector<Place> outline_of(Marker marker) {
    constexpr double kArm = 0.33;
    if (marker == Marker::cross) return {{-kArm, -kArm}, {kArm, kArm}, {0, 0}, {kArm, -kArm}, {-kArm, kArm}, {0, 0}};
    constexpr std::array<int, 5> kCorners{12, 4, 3, 4, 5};
    const int corners = kCorners.at(static_cast<std::size_t>(marker));
    const double turn = marker == Marker::square ? 0.5 : 0;
    const double radius = corners > 4 ? 0.3 : 0.37;
    std::vector<Place> outline;
    for (int corner = 0; corner < corners; ++corner) {
        const double angle = 2 * std::numbers::pi * (corner + turn) / corners;
        outline.push_back({radius * std::sin(angle), -radius * std::cos(angle)});
    }
    return outline;
}

double Chart::width_on_paper() const {
    constexpr double kMaxAspect = 1.5;
    double width = kColumnWidth;
    while (draw(width).size.y > kMaxAspect * width) width = std::ceil(1.2 * width);
    return width;
}

Picture Chart::draw(double width) const { return ChartLayout(*this, width).draw(); }

}  // namespace hearsay
