#include "tools/report/report.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/config/limits.hpp"
#include "tools/report/graph_drawing.hpp"
#include "tools/report/plots.hpp"
#include "tools/report/report_css.hpp"
#include "tools/report/tables.hpp"
#include "tools/study/atomic_file.hpp"
#include "tools/study/text.hpp"
#include "tools/study/tuning.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kMostItems = 200;

std::string html_list(const Lines& items, const char* style) {
    if (items.empty()) return "";
    std::string html = fmt::format("<ul class=\"{}\">\n", style);
    for (std::size_t at = 0; at < std::min(items.size(), kMostItems); ++at)
        html += "<li>" + html_text(items[at]) + "</li>\n";
    if (items.size() > kMostItems)
        html += fmt::format("<li>and {} more, in summary.json</li>\n", items.size() - kMostItems);
    return html + "</ul>\n";
}

std::string section(const std::string& title, const std::string& body) {
    return body.empty() ? "" : fmt::format("<section><h2>{}</h2>\n{}</section>\n", html_text(title), body);
}

/// Saves the table as LaTeX too: `whole`, if the page shows only a part.
std::string table_section(const Digest& digest, const Table& table, const std::string& remark,
                          const std::optional<Table>& whole = {}) {
    write_file(digest.folder / "plots" / (table.name + ".tex"), (whole ? *whole : table).as_latex());
    return section(table.title,
                   table.as_html() + fmt::format("<p class=\"small\">{} <a href=\"plots/{}.tex\">LaTeX</a></p>\n",
                                                 remark, table.name));
}

std::string plots_section(const Digest& digest, const Json& choices) {
    std::string html;
    for (std::size_t at = 0; at < choices.size(); ++at) {
        const Plot plot = make_plot(digest, choices[at], at + 1);
        const std::string svg = plot.as_svg();
        write_file(digest.folder / "plots" / (plot.name + ".svg"), svg);
        write_file(digest.folder / "plots" / (plot.name + ".csv"), plot.as_csv());
        write_file(digest.folder / "plots" / (plot.name + ".tex"), plot.as_pgfplots());
        html += fmt::format(
            "<figure>{0}<figcaption><a href=\"plots/{1}.svg\">SVG</a> <a href=\"plots/{1}.csv\">CSV</a> <a "
            "href=\"plots/{1}.tex\">pgfplots</a></figcaption></figure>\n",
            svg, plot.name);
    }
    return html.empty() ? "" : "<section class=\"plots\">\n" + html + "</section>\n";
}

std::string analysis_section(const Digest& digest) {
    std::string html = html_list(gather_notes(digest), "notes");
    for (std::size_t at = 0; at < std::min(digest.points.size(), kPointsInDetail); ++at) {
        Table table{"", "", {"first run", ""}};
        for (const auto& [name, figure] : digest.points[at].analysis) {
            if (name != "notes" && !name.starts_with("busiest_"))
                table.rows.push_back({name, figure_text(figure, name)});
        }
        html += fmt::format("<details><summary>{}</summary>{}</details>\n", html_text(label_of(digest, at)),
                            table.as_html());
    }
    if (digest.points.size() > kPointsInDetail)
        html +=
            html_list({fmt::format("{} more are in summary.json.", digest.points.size() - kPointsInDetail)}, "notes");
    return section("Analysis", html);
}

std::string topology_section(const Digest& digest) {
    constexpr std::size_t kMostDrawn = 6;
    std::vector<Matrix> drawn;
    std::string html;
    for (std::size_t at = 0; at < digest.points.size() && drawn.size() < kMostDrawn; ++at) {
        const Matrix& links = digest.points[at].links;
        if (links.empty() || std::ranges::count(drawn, links) > 0) continue;
        const std::string svg = draw_graph(drawn.emplace_back(links));
        if (svg.empty()) continue;
        write_file(digest.folder / "plots" / fmt::format("topology-{}.svg", drawn.size()), svg);
        html += fmt::format("<figure>{}<figcaption>{}, first run</figcaption></figure>\n", svg,
                            html_text(label_of(digest, at)));
    }
    return section(drawn.size() < kMostDrawn ? "Topology" : fmt::format("Topology: the first {}", kMostDrawn),
                   html.empty() ? "" : "<div class=\"graphs\">" + html + "</div>\n");
}

std::string expectations_section(const Digest& digest) {
    Lines passed;
    Lines failed;
    for (const Verdict& verdict : digest.verdicts)
        (verdict.passed ? passed : failed)
            .push_back(
                fmt::format("{}: {}; found {}", verdict.passed ? "Holds" : "Fails", verdict.name, verdict.found));
    return section("Expectations", html_list(failed, "trouble") + html_list(passed, "notes"));
}

/// Removes the plots of an earlier report that this one does not have, and no file of the user's.
void remove_stale_plots(const std::filesystem::path& folder, const std::string& html) {
    if (!std::filesystem::exists(folder / "report.html")) return;
    const std::string earlier = read_file(folder / "report.html", limits::kFileBytes);
    for (const auto& file : std::filesystem::directory_iterator(folder / "plots")) {
        const std::string link = fmt::format("href=\"plots/{}\"", file.path().filename().string());
        if (earlier.find(link) != std::string::npos && html.find(link) == std::string::npos)
            std::filesystem::remove(file.path());
    }
}

}  // namespace

void write_report(const Digest& digest) {
    make_folder(digest.folder / "plots");
    const Json choices = chosen_plots(digest);
    Lines troubles = tuning_warnings(digest.manifest.tuning);
    if (!digest.missing.empty())
        troubles.push_back(
            fmt::format("{} runs are missing, among them {}.", digest.missing.size(), digest.missing[0]));
    for (const Trouble& trouble : digest.troubles)
        troubles.push_back(fmt::format("{} {}: {}", trouble.id, trouble.status, trouble.reason));

    const std::string name = html_text(digest.manifest.study["name"].get<std::string>());
    std::string html = fmt::format(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" "
        "content=\"width=device-width, initial-scale=1\">\n"
        "<title>{0}</title><style>\n{1}</style></head><body>\n<header><h1>{0}</h1><p>{2}</p></header>\n",
        name, kReportCss, html_text(digest.manifest.study.value("description", "")));
    for (std::size_t at = 0; at < digest.points.size(); ++at) {
        const PointDigest& point = digest.points[at];
        if (point.ok < point.finished) troubles.push_back(fmt::format("{}: {}.", label_of(digest, at), point.remark()));
    }
    html += html_list(troubles, "trouble");
    html += plots_section(digest, choices);
    html += table_section(
        digest, final_values(digest, kMostItems),
        "Means over the runs that neither diverged nor stalled; ± and the plots' bands are 95% confidence intervals of "
        "the mean. Any epsilon is the greatest, rounded up.",
        final_values(digest, digest.points.size()));
    for (const Table& table : cost_tables(digest, choices))
        html += table_section(digest, table, "Found for each run, and then averaged.");
    if (!digest.manifest.tuning.empty())
        html += table_section(digest, tuning_table(digest), "Trials use seeds of their own.");
    if (const Table links = busiest_links(digest); !links.rows.empty())
        html += table_section(digest, links, "In each first run, over its whole length.");
    html += expectations_section(digest) + analysis_section(digest) + topology_section(digest);
    html += section("Reproduce", "<pre>" + html_text(digest.manifest.command) + "</pre>\n");
    remove_stale_plots(digest.folder, html);
    write_file(digest.folder / "report.html", html + "</body></html>\n");
}

}  // namespace hearsay
