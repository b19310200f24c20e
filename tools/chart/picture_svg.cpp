#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/chart/picture.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr double kPixels = 12;  // font size

std::string svg_shape(const Picture::Shape& shape) {
    std::string svg =
        shape.fill.empty() ? R"(<polyline fill="none")" : fmt::format(R"(<polygon fill="#{}")", shape.fill);
    if (!shape.stroke.empty())
        svg += fmt::format(R"( stroke="#{}" stroke-width="{:.2g}")", shape.stroke, kPixels * shape.width);
    Numbers dashes = shape.dashes;
    for (double& length : dashes) length *= kPixels * shape.width;
    if (!dashes.empty()) svg += fmt::format(R"( stroke-dasharray="{:.1f}")", fmt::join(dashes, " "));
    if (shape.opacity < 1) svg += fmt::format(R"( opacity="{}")", shape.opacity);
    svg += " points=\"";
    for (const auto [x, y] : shape.points) svg += fmt::format("{:.1f},{:.1f} ", kPixels * x, kPixels * y);
    return svg + "\"/>\n";
}

std::string svg_text(const Picture::Text& text) {
    const char* anchor = text.anchor == 0 ? "start" : text.anchor == 1 ? "end" : "middle";
    const double x = kPixels * text.at.x;
    const double y = kPixels * text.at.y;
    const std::string turn =
        text.degrees == 0 ? "" : fmt::format(" transform=\"rotate({} {:.1f} {:.1f})\"", -text.degrees, x, y);
    return fmt::format(
        "<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\" font-size=\"{:.3g}\" fill=\"#{}\"{}>{}</text>\n", x, y,
        anchor, kPixels * text.size, text.colour, turn, html_text(text.words));
}

}  // namespace

std::string Picture::as_svg() const {
    std::string svg = fmt::format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {0:.0f} {1:.0f}\" width=\"{0:.0f}\" "
        "height=\"{1:.0f}\" role=\"img\" font-family=\"Helvetica, Arial, sans-serif\" stroke-linejoin=\"round\">\n"
        "<title>{2}</title><rect width=\"100%\" height=\"100%\" fill=\"#{3}\"/>\n",
        kPixels * size.x, kPixels * size.y, html_text(title), kPaper);
    // A nested svg element clips without an id, which would clash among the plots of one page.
    const std::string frame = fmt::format(
        R"(<svg x="{0:.1f}" y="{1:.1f}" width="{2:.1f}" height="{3:.1f}" viewBox="{0:.1f} {1:.1f} {2:.1f} {3:.1f}">)",
        kPixels * frame_start.x, kPixels * frame_start.y, kPixels * frame_size.x, kPixels * frame_size.y);
    bool is_in_frame = false;
    for (const Shape& shape : shapes) {
        if (shape.is_clipped != is_in_frame) svg += shape.is_clipped ? frame : "</svg>";
        is_in_frame = shape.is_clipped;
        svg += svg_shape(shape);
    }
    if (is_in_frame) svg += "</svg>";
    for (const Text& text : texts) svg += svg_text(text);
    return svg + "</svg>\n";
}

}  // namespace hearsay
