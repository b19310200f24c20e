#include <cmath>
#include <memory>
#include <numbers>

#include <fmt/format.h>
#include <hpdf.h>

#include "sim/base/error.hpp"
#include "sim/io/atomic_file.hpp"
#include "tools/chart/picture.hpp"
#include "tools/scenario/embedded.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr float kPoints = 7;  // font size

/// A libharu page, whose origin is at the bottom left.
class PdfPage {
public:
    explicit PdfPage(const Picture& picture) : picture_(picture), page_(HPDF_AddPage(document_.get())) {
        HPDF_SetCompressionMode(document_.get(), HPDF_COMP_ALL);
        HPDF_UseUTFEncodings(document_.get());
        write_file(font_folder_.path() / "font.ttf", embedded_file("font.ttf"));
        const char* font =
            HPDF_LoadTTFontFromFile(document_.get(), (font_folder_.path() / "font.ttf").c_str(), HPDF_TRUE);
        font_ = HPDF_GetFont(document_.get(), font, "UTF-8");
        HPDF_Page_SetWidth(page_, points(picture.size.x));
        HPDF_Page_SetHeight(page_, points(picture.size.y));
        HPDF_Page_SetLineJoin(page_, HPDF_ROUND_JOIN);
    }

    void draw(const Picture::Shape& shape) {
        HPDF_Page_GSave(page_);
        if (shape.is_clipped) clip_to_frame();
        if (shape.opacity < 1) set_opacity(shape.opacity);
        if (!shape.fill.empty()) set_colour(HPDF_Page_SetRGBFill, shape.fill);
        if (!shape.stroke.empty()) set_pen(shape);
        HPDF_Page_MoveTo(page_, points(shape.points[0].x), up(shape.points[0].y));
        for (const auto [x, y] : shape.points) HPDF_Page_LineTo(page_, points(x), up(y));
        if (shape.fill.empty()) {
            HPDF_Page_Stroke(page_);
        } else if (shape.stroke.empty()) {
            HPDF_Page_Fill(page_);
        } else {
            HPDF_Page_ClosePathFillStroke(page_);
        }
        HPDF_Page_GRestore(page_);
    }

    void write(const Picture::Text& text) {
        const std::string words = terminal_text(text.words);
        const auto along = static_cast<float>(std::cos(text.degrees * std::numbers::pi / 180));
        const auto rise = static_cast<float>(std::sin(text.degrees * std::numbers::pi / 180));
        set_colour(HPDF_Page_SetRGBFill, text.colour);
        HPDF_Page_BeginText(page_);
        HPDF_Page_SetFontAndSize(page_, font_, points(text.size));
        const auto before = static_cast<float>(text.anchor * HPDF_Page_TextWidth(page_, words.c_str()));
        HPDF_Page_SetTextMatrix(page_, along, rise, -rise, along, points(text.at.x) - along * before,
                                up(text.at.y) - rise * before);
        HPDF_Page_ShowText(page_, words.c_str());
        HPDF_Page_EndText(page_);
    }

    /// In the size of the text that was written last.
    double width_of(const std::string& words) { return HPDF_Page_TextWidth(page_, words.c_str()) / kPoints; }

    std::string bytes() {
        if (HPDF_GetError(document_.get()) != HPDF_OK || HPDF_SaveToStream(document_.get()) != HPDF_OK) {
            throw InputError(
                fmt::format("the PDF of \"{:.80}\" cannot be created (libharu error {:#x}): simplify that plot",
                            picture_.title, HPDF_GetError(document_.get())));
        }
        HPDF_UINT32 size = HPDF_GetStreamSize(document_.get());
        std::string bytes(size, '\0');
        HPDF_ReadFromStream(document_.get(), reinterpret_cast<HPDF_BYTE*>(bytes.data()), &size);
        return bytes;
    }

private:
    static float points(double length) { return kPoints * static_cast<float>(length); }
    [[nodiscard]] float up(double y) const { return points(picture_.size.y - y); }

    void set_colour(decltype(HPDF_Page_SetRGBFill)* set, const std::string& colour) {
        const auto [red, green, blue] = channels_of(colour);
        set(page_, static_cast<float>(red) / 255, static_cast<float>(green) / 255, static_cast<float>(blue) / 255);
    }

    /// Dash lengths are integers before libharu 2.4, and floats from then on.
    template <class Length, class Phase>
    void set_dashes(HPDF_STATUS (*set)(HPDF_Page, const Length*, HPDF_UINT, Phase), const Picture::Shape& shape) {
        std::vector<Length> lengths;
        lengths.reserve(shape.dashes.size());
        for (const double length : shape.dashes)
            lengths.push_back(static_cast<Length>(std::ceil(points(length * shape.width))));
        if (!lengths.empty()) set(page_, lengths.data(), static_cast<HPDF_UINT>(lengths.size()), 0);
    }

    void set_pen(const Picture::Shape& shape) {
        set_colour(HPDF_Page_SetRGBStroke, shape.stroke);
        HPDF_Page_SetLineWidth(page_, points(shape.width));
        set_dashes(HPDF_Page_SetDash, shape);
    }

    void set_opacity(double opacity) {
        HPDF_ExtGState state = HPDF_CreateExtGState(document_.get());
        HPDF_ExtGState_SetAlphaFill(state, static_cast<float>(opacity));
        HPDF_Page_SetExtGState(page_, state);
    }

    void clip_to_frame() {
        const auto [left, top] = picture_.frame_start;
        const auto [width, height] = picture_.frame_size;
        HPDF_Page_Rectangle(page_, points(left), up(top + height), points(width), points(height));
        HPDF_Page_Clip(page_);
        HPDF_Page_EndPath(page_);
    }

    const Picture& picture_;
    TemporaryFolder font_folder_;  ///< libharu can load a font only from a file
    std::unique_ptr<std::remove_pointer_t<HPDF_Doc>, void (*)(HPDF_Doc)> document_{HPDF_New(nullptr, nullptr),
                                                                                   HPDF_Free};
    HPDF_Page page_;
    HPDF_Font font_;
};

}  // namespace

std::string Picture::as_pdf() const {
    PdfPage page(*this);
    for (const Shape& shape : shapes) page.draw(shape);
    for (const Text& text : texts) page.write(text);
    return page.bytes();
}

PdfFont make_pdf_font(std::string_view characters) {
    const Picture blank{"the report's font", {1, 1}};
    PdfPage page(blank);
    PdfFont font;
    for (const std::string& character : split_characters(characters)) {
        if (font.widths.contains(character)) continue;
        page.write({{0, 0}, character});
        font.widths[character] = page.width_of(terminal_text(character));
    }
    font.document = page.bytes();
    return font;
}

}  // namespace hearsay
