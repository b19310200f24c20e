#include <algorithm>

#include "tools/scenario/catalog.hpp"
#include "tools/statistics/study_summary.hpp"

namespace hearsay {

std::optional<Crossing> find_crossing(const RunResult& run, const Target& target) {
    if (target.is_final) {
        if (!target.is_met(run.number(target.metric), 0)) return std::nullopt;
        return Crossing{run.metrics, true};
    }
    const TargetResult* watch = run.result_for(target);
    if (watch != nullptr && watch->row) return Crossing{*watch->row, true};

    const CurveTable& rows = run.curves;
    const std::optional<std::size_t> column = rows.column(target.metric);
    if (!column) return std::nullopt;
    double seen_until = watch != nullptr ? watch->until : 0;  // every round up to this one was tested
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const double round = rows.rounds(row);
        const bool follows_on = round == std::trunc(round) && round <= seen_until + 1;
        if (target.is_met(rows.at(row, *column), rows.at(0, *column))) return Crossing{rows[row], follows_on};
        if (follows_on) seen_until = std::max(seen_until, round);
    }
    return std::nullopt;
}

bool shows_final_values(const Json& plot, const Json& sweep) {
    const std::string x = plot["x"];
    return plot.value("final", false) || x == "variant" || x.starts_with("analysis.") || sweep.contains(x);
}

Lines plotted_metrics(const Json& plot) {
    return plot["y"].is_array() ? plot["y"].get<Lines>() : Lines{plot["y"].get<std::string>()};
}

bool is_plotted(const Json& plot, const Point& point) {
    const Lines variants = plot.value("variants", Lines());
    return variants.empty() || std::ranges::count(variants, point.variant) > 0;
}

std::vector<Target> targets_of(const Json& plot, const Json& sweep) {
    std::vector<Target> targets;
    if (!plot.contains("target")) return targets;
    const bool is_final = shows_final_values(plot, sweep);
    for (const std::string& metric : plotted_metrics(plot)) {
        targets.push_back({metric, plot["target"].get<double>(), traits_of(metric).rises(),
                           is_final ? "" : plot["x"].get<std::string>(), is_final || metric.starts_with("analysis.")});
    }
    return targets;
}

}  // namespace hearsay
