#include "tools/report/figures.hpp"

#include <fmt/format.h>
#include "sim/io/atomic_file.hpp"
#include "tools/scenario/embedded.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr int kDigitsInPage = 8;

std::string texts_of(const Chart& chart) {
    std::string texts = chart.title + chart.x.label + chart.y.label;
    for (const std::string& label : chart.x.category_labels) texts += label;
    for (const Mark& mark : chart.marks) texts += mark.text;
    for (const LegendEntry& entry : chart.legend) texts += entry.label;
    for (const std::string& remark : chart.remarks) texts += remark;
    return texts;
}

std::string json_element(const std::string& id, const std::string& text) {
    return fmt::format("<script type=\"application/json\" id=\"{}\">{}</script>\n", id, text);
}

}  // namespace

std::string download_link(const std::string& file, std::string_view bytes, const std::string& label) {
    return fmt::format(R"(<a download="{}" href="data:application/octet-stream;base64,{}">{}</a> )", html_text(file),
                       to_base64(bytes), html_text(label));
}

std::string save_for_download(const std::filesystem::path& folder, const std::string& file, std::string_view bytes,
                              const std::string& label) {
    write_file(folder / "plots" / file, bytes);
    return download_link(file, bytes, label);
}

std::string Figures::add_plot(const std::vector<Chart>& views) {
    Json listed = Json::array();
    for (const Chart& view : views) {
        Json description = view.as_json(kDigitsInPage);
        description["widthOnPaper"] = view.width_on_paper();
        description["tex"] = pgfplots_pieces(view);
        listed.push_back({{"chart", store(description)}, {"x", view.x.name}, {"file", view.name}});
        plot_texts_ += texts_of(view);
    }
    return figure_of(views[0], views[0].as_csv(), listed);
}

std::string Figures::add_heat_map(const Chart& chart, const std::string& csv) {
    const Json view{{"chart", store(chart.as_json(kDigitsInPage))}, {"x", chart.x.name}, {"file", chart.name}};
    return figure_of(chart, csv, Json::array({view}));
}

std::size_t Figures::store(const Json& description) {
    return descriptions_.try_emplace(script_text(description), descriptions_.size()).first->second;
}

std::string Figures::figure_of(const Chart& chart, const std::string& csv, const Json& views) const {
    const std::string svg = chart.draw(kScreenWidth).as_svg();
    const std::string links =
        save_for_download(folder_, chart.name + ".pdf", chart.draw(chart.width_on_paper()).as_pdf(), "PDF") +
        save_for_download(folder_, chart.name + ".svg", svg, "SVG") +
        save_for_download(folder_, chart.name + ".csv", csv, "CSV") +
        save_for_download(folder_, chart.name + ".tex", chart.as_pgfplots(), "pgfplots");
    return fmt::format(
        "<figure data-views=\"{}\"><div class=\"plot\">{}</div>\n<figcaption class=\"on-screen\">Save as "
        "{}</figcaption></figure>\n",
        html_text(dump_json(views)), svg, links);
}

std::string Figures::scripts() const {
    if (descriptions_.empty()) return "";
    std::string html;
    for (const auto& [text, number] : descriptions_) html += json_element(fmt::format("chart-{}", number), text);
    const PdfFont font = make_pdf_font(plot_texts_);
    html += json_element("pdf-font", script_text({{"document", to_base64(font.document)}, {"widths", font.widths}}));
    html += "<script>\n";
    for (const char* part : {"_axes", "_picture", "_downloads", ""})
        html += embedded_file(fmt::format("tools/pages/report{}.js", part));
    return html + "</script>\n";
}

}  // namespace hearsay
