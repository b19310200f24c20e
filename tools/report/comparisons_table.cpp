#include <fmt/format.h>
#include <algorithm>
#include "tools/report/labels.hpp"
#include "tools/report/tables.hpp"
#include "tools/scenario/quantities.hpp"
#include "tools/scenario/text.hpp"
#include "tools/statistics/interval_text.hpp"

namespace hearsay {
namespace {

std::string describe_metric(const StudySummary& summary, const PairedComparison& comparison) {
    const std::string metric = label_of_metric(summary, comparison.metric);
    if (!comparison.target) return comparison.is_ratio ? metric + " to the stop" : metric;
    return fmt::format("{} to {} {}", metric, label_of_metric(summary, comparison.target->metric),
                       number_text(comparison.target->value));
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

}  // namespace

Table comparisons_table(const StudySummary& summary, std::size_t limit) {
    Table table{"comparisons", "", {"", "metric", "difference", "adjusted p"}};
    if (summary.comparisons.empty()) return table;
    const Manifest& manifest = summary.manifest;
    const std::string baseline = label_of(summary, Point{manifest.points[summary.comparisons[0].baseline].variant});
    table.title = "Compared with " + baseline;
    table.leading_columns = 2;

    std::set<std::size_t> compared;
    for (const PairedComparison& comparison : summary.comparisons) compared.insert(comparison.point);
    const std::size_t rows_of_point = (summary.comparisons.size() + compared.size() - 1) / compared.size();
    const PointNumbers shown = share_among_variants(manifest, {compared.begin(), compared.end()},
                                                    std::max<std::size_t>(limit / rows_of_point, 1));
    Lines verdicts;
    for (const PairedComparison& comparison : summary.comparisons) {
        if (!std::ranges::binary_search(shown, comparison.point)) continue;
        table.rows.push_back({label_of(summary, comparison.point), describe_metric(summary, comparison),
                              describe_estimate(comparison), p_text(comparison.p_adjusted)});
        verdicts.push_back(comparison.verdict);
    }
    table.add_column_if_used("verdict", verdicts);

    const bool has_ratios = std::ranges::any_of(summary.comparisons, &PairedComparison::is_ratio);
    table.remarks.push_back(fmt::format("Each variant minus {}, paired by seed, with a 95% interval.{}", baseline,
                                        has_ratios ? " × marks a ratio of costs." : ""));
    for (const std::string& caution : summary.common_cautions())
        table.remarks.push_back(fmt::format("Every finished run {}.", caution));
    if (table.rows.size() < summary.comparisons.size())
        table.remarks.push_back(fmt::format("{} more rows are in plots/comparisons.tex and summary.json.",
                                            summary.comparisons.size() - table.rows.size()));
    return table;
}

}  // namespace hearsay
