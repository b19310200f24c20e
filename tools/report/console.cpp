#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tools/report/report.hpp"
#include "tools/report/tables.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {

std::string describe_analysis(const NamedValues& analysis) {
    std::string text;
    for (const auto& [name, value] : analysis) {
        const auto* number = std::get_if<double>(&value);
        if (number != nullptr && std::isfinite(*number) && !traits_of(name).is_guarantee) {
            text += fmt::format("  {:<24}{:.9g}\n", name, *number);
        } else if (name == "logged") {
            text += fmt::format("  {:<24}{}\n", name, fmt::join(std::get<Lines>(value), ", "));
        } else if (!std::holds_alternative<Lines>(value) && !name.starts_with("drawn_")) {
            text += fmt::format("  {:<24}{}\n", name, terminal_text(measured_text(value, name)));
        }
    }
    for (const auto& [name, value] : analysis) {
        const Lines* lines = name != "logged" ? std::get_if<Lines>(&value) : nullptr;
        for (const std::string& line : lines != nullptr ? *lines : Lines()) text += "  " + terminal_text(line) + "\n";
    }
    return text;
}

std::string describe_results(const StudySummary& summary) {
    constexpr std::size_t kMaxLines = 40;
    std::string text = final_values(summary, kMaxLines).as_text();
    std::vector<Table> tables;
    if (!summary.targets.empty()) tables = cost_tables(summary, chosen_plots(summary), kMaxLines);
    if (!summary.comparisons.empty()) tables.push_back(comparisons_table(summary, kMaxLines));
    for (const Table& table : tables) text += "\n" + terminal_text(table.title) + "\n" + table.as_text();
    if (!summary.manifest.tuning.empty()) text += "\n" + tuning_table(summary).as_text();

    Lines lines;
    if (const Value* uses = summary.points.size() == 1 ? summary.points[0].metrics.find("finish_uses") : nullptr) {
        lines.push_back("In the first run the users finished after " + measured_text(*uses) + " channel uses.");
    }
    for (const std::string& note : gather_notes(summary)) lines.push_back(note);
    for (std::size_t at = 0; at < std::min(summary.failures.size(), kMaxLines); ++at)
        lines.push_back(summary.failures[at].describe());
    if (summary.failures.size() > kMaxLines)
        lines.push_back(fmt::format("{} more runs failed: see summary.json.", summary.failures.size() - kMaxLines));
    for (const Verdict& verdict : summary.verdicts) {
        if (!verdict.passed) lines.push_back(fmt::format("Expected {}, but found {}.", verdict.name, verdict.found));
    }
    const auto passed = std::ranges::count(summary.verdicts, true, &Verdict::passed);
    if (!summary.verdicts.empty())
        lines.push_back(fmt::format("{} of {} expectations hold.", passed, summary.verdicts.size()));
    if (!lines.empty()) text += '\n';
    for (const std::string& line : lines) text += terminal_text(line) + '\n';
    return text;
}

}  // namespace hearsay
