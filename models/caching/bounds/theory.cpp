#include "models/caching/bounds/theory.hpp"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace hearsay {
namespace {

Lines describe_levels(const Allocation& allocation, std::size_t levels) {
    constexpr std::size_t kMaxNamed = 40;
    Lines lines;
    for (std::size_t level = 0; level < levels; ++level) {
        Lines uses;
        std::size_t more = 0;
        for (const auto& [members, group] : allocation) {
            if (group.levels[level] < 1e-9 || (uses.size() == kMaxNamed && ++more > 0)) continue;
            uses.push_back(
                fmt::format("{:.4g}% to {{{}}}", 100 * group.levels[level], fmt::join(members_of(members), ",")));
        }
        if (more > 0) uses.push_back(fmt::format("and {} more messages", more));
        lines.push_back(
            fmt::format("level {}: {}", level, uses.empty() ? "unused" : fmt::format("{}", fmt::join(uses, ", "))));
    }
    return lines;
}

}  // namespace

void describe_bound(const UpperBound& bound, const Matrix& ccdf, double achievable, NamedValues& analysis) {
    analysis.set("upper_bound", bound.rate);
    analysis.set("bound_gap", std::abs(bound.rate - achievable) < 1e-9 * bound.rate ? 0 : bound.rate - achievable);
    if (!bound.by_order.empty()) analysis.set("order_bounds", bound.by_order);
    analysis.set("bound_order", Numbers(bound.order.begin(), bound.order.end()));
    if (!bound.weights.empty()) {
        analysis.set("bound_weights", bound.weights);
        analysis.set("ccdf", ccdf);
        analysis.set("enhanced_ccdf", enhanced_ccdf(ccdf, bound));
    }
    if (!bound.is_minimum)
        analysis.note(
            "There are too many orders of users to try. "
            "The upper bound is valid, but another order may give a lower one.");
}

CachingTheory analyze_delivery(const Settings& choice, const Matrix& ccdf, const Placement& placement) {
    const std::string name = allocation_name(choice);
    const std::optional<std::string> obstacle = too_large_to_list(choice, placement);
    const std::optional<Order> order = placement.is_symmetric() ? degraded_order(ccdf) : std::nullopt;
    const double degraded = order ? share_levels(ccdf, degraded_needs(placement, *order)).rate : NAN;
    const double unicast = share_levels(ccdf, unicast_needs(placement, ccdf.size())).rate;
    const double worst_user = worst_user_rate(ccdf, placement);

    CachingTheory theory;
    if (!obstacle) theory.allocation = allocate(choice, ccdf, placement);
    double achievable = choice.is_text() ? degraded : NAN;
    if (theory.allocation) achievable = rate_of(*theory.allocation, ccdf, placement.shares());
    if (name == "unicast") achievable = unicast;
    if (name == "worst_user" && !theory.allocation) achievable = worst_user;
    const UpperBound bound = upper_bound(ccdf, placement);

    NamedValues& analysis = theory.analysis;
    analysis.set("users", static_cast<double>(ccdf.size()));
    analysis.set("levels", static_cast<double>(ccdf[0].size()));
    analysis.set("achievable_rate", achievable);
    describe_bound(bound, ccdf, achievable, analysis);
    analysis.set("unicast_rate", unicast);
    analysis.set("worst_user_rate", worst_user);
    if (ccdf.size() == 2 && placement.is_symmetric()) analysis.set("two_user_rate", two_user_rate(ccdf, placement));
    if (order) analysis.set("degraded_rate", degraded);
    if (theory.allocation) analysis.set("level_use", describe_levels(*theory.allocation, ccdf[0].size()));
    if (placement.load == 0) analysis.note("Every user caches every file, so the rate is infinite.");
    if (obstacle)
        analysis.note(fmt::format("This case cannot be simulated{}: {}.",
                                  std::isnan(achievable) ? ", nor its achievable rate found" : "", *obstacle));
    return theory;
}

}  // namespace hearsay
