#include "models/caching/bounds/rates.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/caching/bounds/linear_program.hpp"

namespace hearsay {

double strength(const Numbers& ccdf) { return std::accumulate(ccdf.begin(), ccdf.end(), 0.0); }

Order identity_order(std::size_t users) {
    Order order(users);
    std::iota(order.begin(), order.end(), 0U);
    return order;
}

Order by_rising_strength(const Matrix& ccdf) {
    Order order = identity_order(ccdf.size());
    std::ranges::stable_sort(order, {}, [&](std::uint32_t user) { return strength(ccdf[user]); });
    return order;
}

std::optional<Order> degraded_order(const Matrix& ccdf) {
    Order order = identity_order(ccdf.size());
    std::ranges::stable_sort(order, [&](std::uint32_t a, std::uint32_t b) { return ccdf[a] < ccdf[b]; });
    for (std::size_t k = 1; k < order.size(); ++k) {
        if (!std::ranges::equal(ccdf[order[k - 1]], ccdf[order[k]], std::less_equal())) return std::nullopt;
    }
    return order;
}

LevelSharing share_levels(const Matrix& ccdf, const Numbers& needs) {
    const std::size_t levels = ccdf[0].size();
    LevelSharing sharing{INFINITY, Matrix(ccdf.size(), Numbers(levels))};
    // Measuring in units of the first level's rate keeps the program well scaled even with a weak user.
    double time = 0;
    for (std::size_t user = 0; user < ccdf.size(); ++user) time += needs[user] > 0 ? needs[user] / ccdf[user][0] : 0;
    if (time == 0 || std::isinf(time)) return {1 / time, sharing.shares};

    LinearProgram program;
    const std::size_t rate = program.add_variables(1, 1);
    std::vector<LinearProgram::Terms> level_rows(levels);
    for (std::size_t user = 0; user < ccdf.size(); ++user) {
        const std::size_t first = program.add_variables(levels);
        if (needs[user] == 0) continue;
        LinearProgram::Terms row{{rate, needs[user] / ccdf[user][0] / time}};
        for (std::size_t level = 0; level < levels; ++level) {
            row.emplace_back(first + level, -ccdf[user][level] / ccdf[user][0]);
            level_rows[level].emplace_back(first + level, 1);
        }
        program.add_row(row, 0);
    }
    for (const LinearProgram::Terms& row : level_rows) program.add_row(row, 1);
    const Numbers solution = program.maximize();
    sharing.rate = solution[rate] / time;
    for (std::size_t at = 1; at < solution.size(); ++at)
        sharing.shares[(at - 1) / levels][(at - 1) % levels] = solution[at];
    return sharing;
}

Numbers unicast_needs(const Placement& placement, std::size_t users) {
    Numbers needs;
    for (std::uint32_t user = 0; user < users; ++user) needs.push_back(placement.misses({user})[0]);
    return needs;
}

Numbers degraded_needs(const Placement& placement, const Order& weakest_first) {
    const Numbers misses = placement.misses(weakest_first);
    Numbers needs(misses.size());
    for (std::size_t k = 0; k < misses.size(); ++k) needs[weakest_first[k]] = misses[k];
    return needs;
}

double worst_user_rate(const Matrix& ccdf, const Placement& placement) {
    double minimum = INFINITY;
    const Numbers needs = unicast_needs(placement, ccdf.size());
    for (std::size_t user = 0; user < ccdf.size(); ++user) {
        if (needs[user] > 0) minimum = std::min(minimum, strength(ccdf[user]));
    }
    return placement.load > 0 ? minimum / placement.load : INFINITY;
}

double two_user_rate(const Matrix& ccdf, const Placement& placement) {
    std::vector<std::pair<double, double>> weights{{1, 0}, {0, 1}, {1, 1}};
    for (std::size_t level = 0; level < ccdf[0].size(); ++level) weights.emplace_back(ccdf[1][level], ccdf[0][level]);
    double rate = INFINITY;
    for (const auto& [first, second] : weights) {
        double supply = 0;
        for (std::size_t level = 0; level < ccdf[0].size(); ++level)
            supply += std::max(first * ccdf[0][level], second * ccdf[1][level]);
        const double need =
            std::max(first, second) * placement.miss_by_count[1] + std::min(first, second) * placement.miss_by_count[2];
        if (need > 0) rate = std::min(rate, supply / need);
    }
    return rate;
}

}  // namespace hearsay
