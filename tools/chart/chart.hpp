#pragma once

#include "sim/config/json.hpp"
#include "tools/chart/axis.hpp"
#include "tools/chart/picture.hpp"

namespace hearsay {

enum class Marker : std::uint8_t { circle, square, triangle, diamond, pentagon, cross };

/// Its corners around the origin, in units of the text's size, with y downward.
std::vector<Picture::Place> outline_of(Marker marker);

/// Something to draw, in the coordinates of the axes. Renderers know these four kinds, and nothing of what they mean.
struct Mark {
    enum class Kind : std::uint8_t { line, area, markers, text };

    Kind kind;
    std::string colour;  ///< as in "0072B2"
    Numbers x;
    Numbers y;
    Numbers y_end{};      ///< an area lies between y and this
    double width = 0.07;  ///< of a line or a marker's edge, in units of the text's size
    Numbers dashes{};     ///< lengths on and off, in line widths
    double opacity = 1;
    Marker marker = Marker::circle;
    std::string fill{};                  ///< of a marker
    std::string text{};                  ///< on an area, it is a tooltip
    double anchor = 0.5;                 ///< the fraction of a text's width that is before its place
    double raised = 0;                   ///< how far a text's middle is above its place, in units of its size
    bool is_pinned = false;              ///< a marker or text above or below the frame is drawn on its edge
    bool is_curve = false;               ///< it is its entry's main line
    std::optional<std::size_t> entry{};  ///< in Chart::legend; it is hidden with that entry
};

struct Sample {
    double x;
    double y;
    double low = y;  ///< of the 95% band
    double high = y;
    std::string remark{};  ///< if the mean is not of all runs, or some of them failed
};

struct LegendEntry {
    std::string name;         ///< for files
    std::string label;        ///< for display
    std::vector<Mark> key{};  ///< in the unit square
    /// The values that its marks show. An entry without any only explains a colour or a tick.
    std::vector<Sample> samples{};
    Numbers x_range{};  ///< what the axes show if it is drawn alone
    Numbers y_range{};
};

/// The one description of a plot. SVG, PDF, pgfplots, the report's script and matplotlib each render it as it is.
struct Chart {
    /// `width` is in units of the text's size.
    [[nodiscard]] Picture draw(double width) const;
    /// That of a paper's column, or more if the legend would make the picture taller than a page.
    [[nodiscard]] double width_on_paper() const;
    [[nodiscard]] std::string as_pgfplots() const;
    /// The legend's samples.
    [[nodiscard]] std::string as_csv() const;
    /// Numbers keep this many significant digits, but for integers and privacy guarantees.
    [[nodiscard]] Json as_json(int digits) const;

    std::string name;  ///< of its files
    std::string title;
    Axis x;
    Axis y;
    std::vector<Mark> marks{};  ///< from back to front
    std::vector<LegendEntry> legend{};
    Lines remarks{};  ///< on runs that failed, and on whatever is not drawn
};

/// The fixed pieces of a chart's pgfplots source. The report's script joins them for the view that a reader has chosen.
Json pgfplots_pieces(const Chart& chart);

}  // namespace hearsay
