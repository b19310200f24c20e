#include "models/network/metrics/target_tracker.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace hearsay {

void TargetTracker::require_directions(const CurveTable& curves) const {
    for (const Target& target : context_.targets) {
        if (target.rises || !curves.column(target.metric) || !std::isnan(curves[0].number(target.metric))) continue;
        context_.scenario["plots"].fail(
            fmt::format("{} is undefined at the start, so it is not known whether it must rise or fall to its target: "
                        "make it return a number at the start",
                        target.metric));
    }
}

bool TargetTracker::test(const NamedValues& point, std::uint32_t round, const CurveTable& curves,
                         const std::function<NamedValues()>& slow_metrics) {
    for (std::size_t at = 0; at < results.size(); ++at) {
        const Target& target = context_.targets[at];
        const std::optional<std::size_t> column = curves.column(target.metric);
        if (results[at].row || !column) continue;
        results[at].until = round;
        if (target.is_met(point.number(target.metric), curves.at(0, *column)))
            results[at].row.emplace(point).merge(slow_metrics());
    }
    return std::ranges::all_of(results, [](const TargetResult& result) { return result.row.has_value(); });
}

}  // namespace hearsay
