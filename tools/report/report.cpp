#include "tools/report/report.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>
#include "sim/config/limits.hpp"
#include "sim/io/atomic_file.hpp"
#include "tools/chart/picture.hpp"
#include "tools/report/contact_charts.hpp"
#include "tools/report/figures.hpp"
#include "tools/report/labels.hpp"
#include "tools/report/study_heat_maps.hpp"
#include "tools/report/tables.hpp"
#include "tools/results/page_scenario.hpp"
#include "tools/results/result_folder.hpp"
#include "tools/runner/tuning.hpp"
#include "tools/scenario/embedded.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kMaxItems = 200;

std::string html_list(const Lines& items, const char* style) {
    if (items.empty()) return "";
    std::string html = fmt::format("<ul class=\"{}\">\n", style);
    for (std::size_t at = 0; at < std::min(items.size(), kMaxItems); ++at)
        html += "<li>" + html_text(items[at]) + "</li>\n";
    if (items.size() > kMaxItems)
        html += fmt::format("<li>and {} more, in summary.json</li>\n", items.size() - kMaxItems);
    return html + "</ul>\n";
}

std::string section(const std::string& title, const std::string& body) {
    return body.empty() ? "" : fmt::format("<section><h2>{}</h2>\n{}</section>\n", html_text(title), body);
}

/// The page shows `shown`, and the LaTeX file has `whole`.
std::string table_html(const StudySummary& summary, const Table& shown, const Table& whole, const std::string& remark) {
    const std::string link = save_for_download(summary.folder, whole.name + ".tex", whole.as_latex(), "LaTeX");
    return shown.as_html() + fmt::format("<p class=\"small\">{} {}</p>\n", remark, link);
}

std::string table_section(const StudySummary& summary, const Table& shown, const Table& whole,
                          const std::string& remark) {
    return whole.rows.empty() ? "" : section(whole.title, table_html(summary, shown, whole, remark));
}

std::string table_section(const StudySummary& summary, const Table& table, const std::string& remark) {
    return table_section(summary, table.cut_to(kMaxItems), table, remark);
}

std::string tables_sections(const StudySummary& summary, const Json& choices) {
    constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();
    std::string html =
        table_section(summary, final_values(summary, kMaxItems), final_values(summary, kAll),
                      "Values are means over the runs that neither diverged nor stalled. The ± values, brackets and "
                      "plot bands are 95% confidence intervals of the mean. On a logarithmic axis, a band is clipped "
                      "at a tenth of its mean. Each epsilon is the maximum over the runs, rounded up.");
    html += table_section(summary, comparisons_table(summary, kMaxItems), comparisons_table(summary, kAll),
                          "The tests are paired. Each p-value is adjusted for all of the study's comparisons by Holm's "
                          "method. A verdict requires an adjusted p-value below 0.05.");
    const std::vector<Table> costs = cost_tables(summary, choices, kAll);
    const std::vector<Table> shown =
        summary.points.size() > kMaxItems ? cost_tables(summary, choices, kMaxItems) : costs;
    for (std::size_t at = 0; at < costs.size(); ++at)
        html += table_section(summary, shown[at], costs[at], "Costs are computed for each run and then averaged.");
    return html + table_section(summary, slopes_table(summary),
                                "Slopes of log y against log x, fitted to the means by least squares.");
}

std::string plots_section(const StudySummary& summary, const Json& choices, Figures& figures) {
    std::string html;
    for (std::size_t at = 0; at < choices.size(); ++at) {
        std::vector<std::vector<Chart>> by_panel;
        for (Chart& panel : make_plots(summary, choices[at], at + 1)) by_panel.push_back({std::move(panel)});
        for (const Json& other : against_other_costs(summary, choices[at])) {
            auto views = by_panel.begin();
            for (Chart& panel : make_plots(summary, other, at + 1)) (views++)->push_back(std::move(panel));
        }
        for (const std::vector<Chart>& views : by_panel) html += figures.add_plot(views);
    }
    if (html.empty()) return "";
    return "<p class=\"small on-screen with-script\" hidden>Hover over a curve to see its values. Drag to zoom, and "
           "double-click to reset. Click a name to show only that curve, and click more names to add their curves. The "
           "links save the current view.</p>\n<section class=\"plots\">\n" +
           html + "</section>\n";
}

std::string heat_maps_html(const HeatMaps& maps, Figures& figures) {
    std::string html;
    for (const auto& [chart, csv] : maps.drawn) html += figures.add_heat_map(chart, csv);
    return (html.empty() ? "" : "<div class=\"plots heat-maps\">\n" + html + "</div>\n") +
           html_list(maps.remarks, "notes");
}

std::string tuning_section(const StudySummary& summary, Figures& figures) {
    if (summary.manifest.tuning.empty()) return "";
    const Table winners = tuning_table(summary);
    const Table trials = trials_table(summary);
    std::string html =
        table_html(summary, winners.cut_to(kMaxItems), winners, "Tuning trials use different seeds from the repeats.");
    html += heat_maps_html(tuning_heat_maps(summary), figures);
    return section("Tuning",
                   html + "<h3>Every trial</h3>\n" + table_html(summary, trials.cut_to(kMaxItems), trials, ""));
}

std::string reproduce_section(const StudySummary& summary) {
    const Json& inputs = summary.manifest.inputs;
    if (inputs.is_null()) return section("Reproduce", "<pre>" + html_text(summary.manifest.command) + "</pre>\n");
    PageScenario page = PageScenario::of_folder(summary.folder, inputs);
    std::string command = "hearsay run report.html";
    std::set<std::string> modules;
    for (const Json& component : inputs["components"]) modules.insert(value_text(component["module"]));
    const Lines code = inputs["code"];
    page.needed.insert(page.needed.end(), code.begin(), code.end());
    for (const std::string& module : modules) {
        const bool is_file = std::ranges::count(code, module + ".py") > 0;
        if (!module.empty()) command += " --import " + shell_quote(is_file ? module + ".py" : module);
    }

    std::string html = "<pre>" + html_text(command) + "</pre>\n";
    html += fmt::format(
        "<p>This page contains its scenario. The results were produced by hearsay {} with <code>{}</code>.</p>\n",
        html_text(value_text(inputs["program"])), html_text(summary.manifest.command));
    if (!page.needed.empty()) {
        html += fmt::format(
            "<p>These files are not in the page, and must be in the same folder: {}. "
            "<code>hearsay bundle</code> packs a study with all its files.</p>\n",
            html_text(fmt::format("{}", fmt::join(page.needed, ", "))));
    }
    if (inputs["is_own_program"] == true)
        html += "<p>The study needs its author's own C++ program in place of hearsay.</p>\n";
    const std::string text = dump_json(page.scenario, 2) + "\n";
    html += "<p class=\"small on-screen\">" + download_link("scenario.json", text, "scenario.json");
    for (const auto& [name, bytes] : page.files) html += download_link(name, bytes, name);
    html += "</p>\n<details><summary>The scenario</summary><pre>";
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) html += html_text(line) + "\n";
    return section("Reproduce", html + "</pre></details>\n" + page.as_html());
}

std::string analysis_section(const StudySummary& summary) {
    std::string html = html_list(gather_notes(summary), "notes");
    const PointNumbers shown = share_among_variants(summary.manifest, all_points(summary.manifest), kPointsInDetail);
    for (const std::size_t at : shown) {
        Table table{"", "", {fmt::format("seed {}", summary.manifest.points[at].seed), ""}};
        for (const auto& [name, value] : summary.points[at].analysis) {
            if (name != "notes" && !name.starts_with("busiest_") && !name.starts_with("drawn_"))
                table.rows.push_back({name, measured_text(value, name)});
        }
        html += fmt::format("<details><summary>{}</summary>{}</details>\n", html_text(label_of(summary, at)),
                            table.as_html());
    }
    if (summary.points.size() > kPointsInDetail)
        html += html_list({fmt::format("{} more are in summary.json.", summary.points.size() - shown.size())}, "notes");
    return section("Analysis", html);
}

std::string topology_section(const StudySummary& summary) {
    constexpr std::size_t kMaxDrawn = 6;
    std::vector<Matrix> drawn;
    std::string html;
    for (std::size_t at = 0; at < summary.points.size() && drawn.size() < kMaxDrawn; ++at) {
        const Matrix& links = summary.points[at].links;
        if (links.empty() || std::ranges::count(drawn, links) > 0) continue;
        const std::string svg = draw_graph(drawn.emplace_back(links));
        if (svg.empty()) continue;
        write_file(summary.folder / "plots" / fmt::format("topology-{}.svg", drawn.size()), svg);
        html += fmt::format("<figure>{}<figcaption>{}, first run</figcaption></figure>\n", svg,
                            html_text(label_of(summary, at)));
    }
    return section(drawn.size() < kMaxDrawn ? "Topology" : fmt::format("Topology: the first {}", kMaxDrawn),
                   html.empty() ? "" : "<div class=\"graphs\">" + html + "</div>\n");
}

std::string expectations_section(const StudySummary& summary) {
    Lines passed;
    Lines failed;
    for (const auto& [name, holds, found] : summary.verdicts)
        (holds ? passed : failed).push_back(fmt::format("{}: {}; found {}", holds ? "Holds" : "Fails", name, found));
    return section("Expectations", html_list(failed, "trouble") + html_list(passed, "notes"));
}

/// Removes the plots of an earlier report that this one lacks. Keeps the user's files.
void remove_stale_plots(const std::filesystem::path& folder, const std::string& html) {
    if (!std::filesystem::exists(folder / "report.html")) return;
    const std::string earlier = read_file(folder / "report.html", limits::kFileBytes);
    for (const auto& file : std::filesystem::directory_iterator(folder / "plots")) {
        const std::string name = file.path().filename();
        if (offers_plot_file(earlier, name) && !offers_plot_file(html, name)) std::filesystem::remove(file.path());
    }
}

}  // namespace

void write_report(const StudySummary& summary) {
    make_folder(summary.folder / "plots");
    const Json choices = chosen_plots(summary);
    Lines failures = tuning_warnings(summary.manifest.tuning);
    if (!summary.missing.empty())
        failures.push_back(
            fmt::format("{} runs are missing, among them {}.", summary.missing.size(), summary.missing[0]));
    for (const FailedRun& failure : summary.failures) failures.push_back(failure.describe());

    const std::string name = html_text(summary.manifest.study["name"].get<std::string>());
    std::string html = fmt::format(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"viewport\" "
        "content=\"width=device-width, initial-scale=1\">\n"
        "<title>{0}</title><style>\n{1}{3}</style></head><body>\n<header><h1>{0}</h1><p>{2}</p></header>\n",
        name, embedded_file("tools/pages/report.css"), html_text(summary.manifest.study.value("description", "")),
        dark_mode_rules());
    for (std::size_t at = 0; at < summary.points.size(); ++at) {
        const PointSummary& point = summary.points[at];
        if (point.ok < point.finished)
            failures.push_back(fmt::format("{}: {}.", label_of(summary, at), point.remark()));
    }
    html += html_list(summarize_verdicts(summary), "notes") + html_list(failures, "trouble");
    Figures figures(summary.folder);
    html += plots_section(summary, choices, figures);
    html += tables_sections(summary, choices);
    html += section("Heat maps", heat_maps_html(sweep_heat_maps(summary), figures));
    html += tuning_section(summary, figures);
    html += table_section(summary, busiest_links(summary), "Measured over the whole of each first run.");
    html += expectations_section(summary) + analysis_section(summary) + topology_section(summary);
    html += section("Motion and contacts", heat_maps_html(contact_charts(summary), figures));
    html += reproduce_section(summary);
    html += figures.scripts();
    remove_stale_plots(summary.folder, html);
    write_file(summary.folder / "report.html", html + "</body></html>\n");
}

}  // namespace hearsay
