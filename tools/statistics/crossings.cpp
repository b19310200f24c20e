#include "tools/statistics/crossings.hpp"

#include <algorithm>

#include "tools/scenario/catalog.hpp"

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

void CostToTarget::add(const RunResult& run, std::size_t repeat, const Target& target) {
    const std::optional<Crossing> crossing = run.has_finished() ? find_crossing(run, target) : std::nullopt;
    if (!crossing) return;
    ++reached;
    at_start += crossing->row.number("rounds") == 0 && crossing->row.number("bits") == 0 ? 1 : 0;
    is_bound |= !crossing->is_exact;
    for (const auto& [name, value] : crossing->row) {
        const double* cost = std::get_if<double>(&value);
        const bool is_cost = traits_of(name).is_cost || name == target.cost;
        if (cost == nullptr || !std::isfinite(*cost) || !is_cost) continue;
        costs.add(name, *cost);
        by_repeat.set(name, repeat, *cost);
    }
}

}  // namespace hearsay
