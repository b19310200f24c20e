#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "sim/config/units.hpp"
#include "tools/report/labels.hpp"
#include "tools/report/tables.hpp"
#include "tools/scenario/quantities.hpp"
#include "tools/scenario/text.hpp"
#include "tools/statistics/interval_text.hpp"

namespace hearsay {
namespace {

std::string describe_metric(const StudySummary& summary, const PairedComparison& comparison) {
    const std::string metric = label_of_metric(summary, comparison.metric);
    if (!comparison.target) return comparison.is_ratio ? metric + " until the run stops" : metric;
    return metric + " to " + label_of_target(summary, *comparison.target);
}

std::string describe_estimate(const PairedComparison& comparison) {
    const PairedTest& test = comparison.test;
    if (test.pairs == 0) return "-";
    if (comparison.is_ratio) return "×" + interval_text(test.mean, test.low, test.high);
    const std::string text = interval_text(test.mean, test.low, test.high, unit_of(comparison.metric));
    const bool is_rounded_to_zero = text.starts_with("0 ");
    return test.mean > 0 && !is_rounded_to_zero ? "+" + text : text;
}

std::string p_text(double p) {
    if (std::isnan(p)) return "-";
    if (p < 1e-4) return "< 0.0001";
    // With two digits, 0.0496 would look as if it missed the level.
    return fmt::format("{:.{}g}", p, std::abs(p - kSignificanceLevel) < 1e-3 ? 4 : 2);
}

/// Over a sweep: "better at 14 points, worse at 3 points".
std::string count_verdicts(const std::vector<const PairedComparison*>& comparisons) {
    if (comparisons.size() == 1) return comparisons[0]->verdict;
    std::map<std::string, std::size_t> counts;
    std::size_t incomplete = 0;
    for (const PairedComparison* comparison : comparisons) {
        const std::string& verdict = comparison->verdict;
        ++counts[verdict.substr(0, std::min({verdict.find(" with "), verdict.find(" from "), verdict.find(';')}))];
        incomplete += comparison->failed + comparison->baseline_failed > 0 ? 1 : 0;
    }
    Lines parts;
    for (const auto& [finding, count] : counts)
        parts.push_back(fmt::format("{} at {}", finding, counted(count, "point")));
    const std::string failures = incomplete > 0 ? "; runs failed at " + counted(incomplete, "point") : "";
    return fmt::format("{}{}", fmt::join(parts, ", "), failures);
}

}  // namespace

Lines summarize_verdicts(const StudySummary& summary) {
    constexpr std::size_t kMaxSentences = 12;
    const auto variant_of = [&](std::size_t point) {
        return label_of(summary, Point{summary.manifest.points[point].variant});
    };
    std::vector<std::pair<std::string, std::vector<const PairedComparison*>>> groups;
    for (const PairedComparison& comparison : summary.comparisons) {
        const std::string subject = fmt::format("{} against {}, by {}", variant_of(comparison.point),
                                                variant_of(comparison.baseline), describe_metric(summary, comparison));
        if (groups.empty() || groups.back().first != subject) groups.push_back({subject, {}});
        groups.back().second.push_back(&comparison);
    }
    if (groups.size() > kMaxSentences) return {};

    Lines sentences;
    for (const auto& [subject, comparisons] : groups)
        sentences.push_back(fmt::format("{}: {}.", subject, count_verdicts(comparisons)));
    return sentences;
}

Table comparisons_table(const StudySummary& summary, std::size_t limit) {
    Table table{"comparisons", "", {"", "metric", "difference", "adjusted p"}};
    if (summary.comparisons.empty()) return table;
    const Manifest& manifest = summary.manifest;
    const std::string baseline = label_of(summary, Point{manifest.points[summary.comparisons[0].baseline].variant});
    table.title = "Compared with " + baseline;
    table.leading_columns = table.header.size() + 1;  // never split, so a verdict stays beside its numbers

    std::set<std::size_t> compared;
    for (const PairedComparison& comparison : summary.comparisons) compared.insert(comparison.point);
    const std::size_t rows_of_point = (summary.comparisons.size() + compared.size() - 1) / compared.size();
    const PointNumbers shown = share_among_variants(manifest, {compared.begin(), compared.end()},
                                                    std::max<std::size_t>(limit / rows_of_point, 1));
    Lines verdicts;
    for (const PairedComparison& comparison : summary.comparisons) {
        if (!std::ranges::binary_search(shown, comparison.point)) continue;
        table.rows.push_back({label_of(summary, comparison.point), describe_metric(summary, comparison),
                              describe_estimate(comparison),
                              comparison.is_rounding_error ? "-" : p_text(comparison.p_adjusted)});
        verdicts.push_back(comparison.verdict);
    }
    table.add_column_if_used("verdict", verdicts);

    const bool has_ratios = std::ranges::any_of(summary.comparisons, &PairedComparison::is_ratio);
    table.remarks.push_back(
        fmt::format("Differences are each variant minus {}, paired by seed, with a 95% confidence interval.{}",
                    baseline, has_ratios ? " × marks a ratio of costs." : ""));
    for (const std::string& caution : summary.common_cautions())
        table.remarks.push_back(fmt::format("Every finished run {}.", caution));
    if (table.rows.size() < summary.comparisons.size())
        table.remarks.push_back(fmt::format("{} more rows are in plots/comparisons.tex and summary.json.",
                                            summary.comparisons.size() - table.rows.size()));
    return table;
}

}  // namespace hearsay
