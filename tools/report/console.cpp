#include <algorithm>

#include <fmt/format.h>

#include "tools/report/plots.hpp"
#include "tools/report/report.hpp"
#include "tools/report/tables.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {

std::string describe_analysis(const Figures& analysis) {
    std::string text;
    for (const auto& [name, figure] : analysis) {
        if (const auto* number = std::get_if<double>(&figure);
            number != nullptr && std::isfinite(*number) && !traits_of(name).is_guarantee) {
            text += fmt::format("  {:<24}{:.9g}\n", name, *number);
        } else if (!std::holds_alternative<Lines>(figure)) {
            text += fmt::format("  {:<24}{}\n", name, terminal_text(figure_text(figure, name)));
        }
    }
    for (const auto& [name, figure] : analysis) {
        const Lines* lines = std::get_if<Lines>(&figure);
        for (const std::string& line : lines != nullptr ? *lines : Lines()) text += "  " + terminal_text(line) + "\n";
    }
    return text;
}

std::string describe_results(const Digest& digest) {
    constexpr std::size_t kMostLines = 40;
    std::string text = final_values(digest, kMostLines).as_text();
    for (Table& table : digest.targets.empty() ? std::vector<Table>() : cost_tables(digest, chosen_plots(digest))) {
        if (table.rows.size() > kMostLines)
            table.remarks.push_back(fmt::format("{} more rows are in the report.", table.rows.size() - kMostLines));
        table.rows.resize(std::min(table.rows.size(), kMostLines));
        text += "\n" + terminal_text(table.title) + "\n" + table.as_text();
    }
    if (!digest.manifest.tuning.empty()) text += "\n" + tuning_table(digest).as_text();

    Lines lines;
    if (const Figure* uses = digest.points.size() == 1 ? digest.points[0].metrics.find("finish_uses") : nullptr) {
        lines.push_back("In the first run the users finished after " + figure_text(*uses) + " channel uses.");
    }
    for (const std::string& note : gather_notes(digest)) lines.push_back(note);
    for (std::size_t at = 0; at < std::min(digest.troubles.size(), kMostLines); ++at) {
        lines.push_back(
            fmt::format("{} {}: {}", digest.troubles[at].id, digest.troubles[at].status, digest.troubles[at].reason));
    }
    if (digest.troubles.size() > kMostLines)
        lines.push_back(fmt::format("{} more runs failed: see summary.json.", digest.troubles.size() - kMostLines));
    for (const Verdict& verdict : digest.verdicts) {
        if (!verdict.passed) lines.push_back(fmt::format("Expected {}, but found {}.", verdict.name, verdict.found));
    }
    if (!digest.verdicts.empty())
        lines.push_back(fmt::format("{} of {} expectations hold.",
                                    std::ranges::count(digest.verdicts, true, &Verdict::passed),
                                    digest.verdicts.size()));
    if (!lines.empty()) text += '\n';
    for (const std::string& line : lines) text += terminal_text(line) + '\n';
    return text;
}

}  // namespace hearsay
