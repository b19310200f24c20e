#pragma once

#include <string>
#include <vector>

#include <map>
#include "sim/base/named_values.hpp"
#include "tools/chart/colours.hpp"

namespace hearsay {

/// Shapes and text, measured from the top left in units of the text's size. Colours are as in "0072B2".
struct Picture {
    struct Place {
        double x;
        double y;
    };
    struct Shape {
        std::vector<Place> points;
        std::string stroke;
        double width = 0.07;
        Numbers dashes{};
        std::string fill{};  ///< a filled shape is closed
        double opacity = 1;
        bool is_clipped = false;  ///< to the frame
    };
    struct Text {
        Place at;  ///< on its baseline
        std::string words;
        double anchor = 0;  ///< the fraction of its width that is before `at`
        double size = 1;
        double degrees = 0;  ///< counterclockwise
        std::string colour = kInk;
    };

    [[nodiscard]] std::string as_svg() const;
    /// With 7-point text, and its font embedded.
    [[nodiscard]] std::string as_pdf() const;

    std::string title;
    Place size;
    Place frame_start{};
    Place frame_size{};
    std::vector<Shape> shapes{};
    std::vector<Text> texts{};
};

/// A PDF whose only use is its embedded font. The report's script appends a page to it.
struct PdfFont {
    std::string document;
    std::map<std::string, double> widths;  ///< by character, in units of the text's size
};

/// With the glyphs of these characters.
PdfFont make_pdf_font(std::string_view characters);

/// As a PDF, a picture of this width fills a column of 3.4 inches.
constexpr double kColumnWidth = 35;
constexpr double kScreenWidth = 54;

/// [x, y] in the unit square for each node; empty if the graph is too large to draw. `links` holds [from, to].
Matrix place_nodes(const Matrix& links);

/// SVG; empty if the graph is too large to draw.
std::string draw_graph(const Matrix& links);

}  // namespace hearsay
