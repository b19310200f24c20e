#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "models/caching/bounds/linear_program.hpp"
#include "models/caching/bounds/rates.hpp"
#include "sim/base/interruption.hpp"

namespace hearsay {
namespace {

constexpr std::size_t kMaxUsersListed = 6;
constexpr std::size_t kMaxUsersPermuted = 7;

/// Maximises (w sorted downward) · c / Σ θ over the levels' prices θ, where w_k = min_l θ_l / F_k(l).
///
/// The maximum is where ties w_k F_k(l) = θ_l connect all levels. The search prices one more level at a time through a
/// user tied to it. To meet each such point once it takes the first tie, by user and then level: the ties passed over
/// are barred until their user's w changes.
class PriceSearch {
public:
    PriceSearch(const Matrix& ccdf, Numbers misses) : ccdf_(ccdf), misses_(std::move(misses)), stack_(ccdf[0].size()) {
        Random random = Streams(0, "ties")();
        for (Numbers& user : ccdf_) {
            const double floor = 1e-12 * user[0];
            for (double& chance : user) chance = std::max(chance, floor) * (1 + 1e-9 * random.uniform());
        }
    }

    std::pair<Order, bool> run() {
        Point& root = stack_[0];
        root.prices.resize(stack_.size());
        root.first_open_level.resize(ccdf_.size());
        root.is_priced.resize(stack_.size());
        root.order = identity_order(ccdf_.size());
        root.prices[0] = 1;
        root.is_priced[0] = 1;
        for (const Numbers& user : ccdf_) root.w.push_back(1 / user[0]);
        visit(0);
        return {best_order_, work_ < kMaxWork};
    }

private:
    static constexpr double kMaxWork = 1.5e9;

    struct Point {
        Numbers w;
        Numbers prices;  ///< of a level not yet priced: its lower limit
        std::vector<std::uint32_t> first_open_level;
        std::vector<char> is_priced;
        Order order;  ///< by falling w
    };

    /// An upper bound on the value of every point below this one, since w can only fall and prices only rise.
    double optimistic_value(Point& point) {
        for (std::size_t k = 1; k < point.order.size(); ++k) {  // nearly sorted already
            const std::uint32_t user = point.order[k];
            std::size_t at = k;
            for (; at > 0 && point.w[point.order[at - 1]] < point.w[user]; --at) point.order[at] = point.order[at - 1];
            point.order[at] = user;
        }
        double value = 0;
        for (std::size_t k = 0; k < misses_.size(); ++k) value += misses_[k] * point.w[point.order[k]];
        work_ += static_cast<double>(misses_.size() + 20);
        return value / std::accumulate(point.prices.begin(), point.prices.end(), 0.0);
    }

    void visit(std::size_t depth) {
        Point& point = stack_[depth];
        const double value = optimistic_value(point);
        if (value <= best_ * (1 + 1e-8) || work_ >= kMaxWork) return;
        if (depth + 1 == stack_.size()) {
            best_ = value;
            best_order_ = point.order;
            return;
        }
        if (depth < 4) check_interruption();
        const double numerator = value * std::accumulate(point.prices.begin(), point.prices.end(), 0.0);
        for (std::uint32_t user = 0; user < ccdf_.size(); ++user) {
            double min_sum = 0;  // if this user's w is final
            for (std::size_t level = 0; level < stack_.size(); ++level)
                min_sum += std::max(point.prices[level], point.w[user] * ccdf_[user][level]);
            for (std::uint32_t& level = point.first_open_level[user]; level < stack_.size(); ++level) {
                const bool is_tie =
                    point.is_priced[level] == 0 && point.w[user] * ccdf_[user][level] >= point.prices[level];
                if (is_tie && numerator > best_ * (1 + 1e-8) * min_sum) descend(depth, user, level);
            }
        }
    }

    void descend(std::size_t depth, std::uint32_t user, std::uint32_t level) {
        Point& next = stack_[depth + 1] = stack_[depth];
        for (std::size_t other = 0; other < stack_.size(); ++other) {
            if (next.is_priced[other] == 0)
                next.prices[other] = std::max(next.prices[other], next.w[user] * ccdf_[user][other]);
        }
        next.is_priced[level] = 1;
        for (std::uint32_t other = 0; other < ccdf_.size(); ++other) {
            if (other == user || next.w[other] * ccdf_[other][level] <= next.prices[level]) continue;
            next.w[other] = next.prices[level] / ccdf_[other][level];
            next.first_open_level[other] = 0;
        }
        visit(depth + 1);
    }

    Matrix ccdf_;
    Numbers misses_;
    std::vector<Point> stack_;
    double best_ = 0;
    Order best_order_ = by_rising_strength(ccdf_);
    double work_ = 0;
};

/// The best order of a subset of users, assuming that their misses are the same in every order.
Order order_within(const Matrix& ccdf, const Placement& placement, const Order& weakest_first) {
    Matrix own;
    for (const std::uint32_t user : weakest_first) own.push_back(ccdf[user]);
    const Numbers misses = placement.misses(weakest_first);
    if (own[0][0] == 0 || misses[0] == 0 || degraded_order(own)) return weakest_first;
    Order order = PriceSearch(own, misses).run().first;
    for (std::uint32_t& user : order) user = weakest_first[user];
    return order;
}

/// An order that begins with a subset of users gives a bound no higher than that subset's. So the candidates begin with
/// the users of one cache size, those up to a size, or those above some strength.
std::set<Order> candidate_orders(const Matrix& ccdf, const Placement& placement) {
    constexpr std::size_t kMaxThresholds = 16;
    const Order weakest_first = by_rising_strength(ccdf);
    std::set<Order> orders;
    const auto begin_with = [&](const std::function<bool(std::uint32_t)>& is_chosen, bool are_alike) {
        Order order = weakest_first;
        const auto end = std::stable_partition(order.begin(), order.end(), is_chosen);
        if (are_alike) std::ranges::copy(order_within(ccdf, placement, {order.begin(), end}), order.begin());
        orders.insert(order);
    };
    const auto thresholds = [](const std::set<double>& values) {
        Numbers some;
        const Numbers all(values.begin(), values.end());
        for (std::size_t at = 0; at < all.size(); at += (all.size() + kMaxThresholds - 1) / kMaxThresholds)
            some.push_back(all[at]);
        return some;
    };
    for (const double cache : thresholds({placement.caches.begin(), placement.caches.end()})) {
        begin_with([&](std::uint32_t user) { return placement.caches[user] == cache; }, true);
        begin_with([&](std::uint32_t user) { return placement.caches[user] <= cache; }, false);
    }
    std::set<double> strengths;
    for (const Numbers& user : ccdf) strengths.insert(strength(user));
    for (const double minimum : thresholds(strengths))
        begin_with([&](std::uint32_t user) { return strength(ccdf[user]) >= minimum; }, false);
    return orders;
}

/// Local search from the best candidate order, moving one user at a time to the end or the front.
Order searched_order(const Matrix& ccdf, const Placement& placement) {
    constexpr std::size_t kMaxRowsInMoves = 50'000;
    Order best;
    double minimum = INFINITY;
    const auto consider = [&](const Order& order) {
        check_interruption();
        const double bound = order_bound(ccdf, placement, order);
        if (!best.empty() && bound >= minimum) return;
        best = order;
        minimum = bound;
    };
    for (const Order& order : candidate_orders(ccdf, placement)) consider(order);
    const std::size_t moves = std::min(4 * ccdf.size(), kMaxRowsInMoves / (ccdf.size() * ccdf[0].size()));
    for (std::size_t move = 0; move < moves; ++move) {
        Order order = best;
        const auto moved = order.begin() + static_cast<std::ptrdiff_t>(move / 2 % order.size());
        std::rotate(move % 2 == 0 ? moved : order.begin(), move % 2 == 0 ? moved + 1 : moved,
                    move % 2 == 0 ? order.end() : moved + 1);
        consider(order);
    }
    return best;
}

// 1/f = max Σ c_k w_k, with w_k F_k(l) ≤ θ_l, Σ θ ≤ 1, and w falling along the order.
UpperBound solve_order(const Matrix& ccdf, const Placement& placement, const Order& order) {
    const Numbers misses = placement.misses(order);
    if (misses[0] == 0) return {INFINITY, false, {}, order};
    const double unit = ccdf[order[0]][0];  // of 1/w
    if (unit == 0) return {0, false, {}, order};
    const std::size_t levels = ccdf[0].size();
    LinearProgram program;
    program.add_variables(levels);
    LinearProgram::Terms prices;
    for (std::size_t level = 0; level < levels; ++level) prices.emplace_back(level, 1);
    program.add_row(prices, 1);
    for (std::size_t k = 0; k < order.size(); ++k) {
        const std::size_t w = program.add_variables(1, misses[k]);
        if (k > 0) program.add_row({{w, 1}, {w - 1, -1}}, 0);
        for (std::size_t level = 0; level < levels; ++level)
            program.add_row({{w, ccdf[order[k]][level] / unit}, {level, -1}}, 0);
    }
    const Numbers solution = program.maximize();
    const std::span<const double> w = std::span(solution).subspan(levels);
    UpperBound bound{unit / std::inner_product(misses.begin(), misses.end(), w.begin(), 0.0), false, {}, order};

    // A user who misses nothing adds nothing to the bound, whatever its w.
    std::size_t counted = 1;
    while (counted < order.size() && misses[counted] > 0 && w[counted] > 1e-9 * w[0]) ++counted;
    bound.weights.resize(order.size());
    for (std::size_t k = 0; k < counted; ++k) bound.weights[order[k]] = w[k] / w[counted - 1];
    return bound;
}

}  // namespace

double order_bound(const Matrix& ccdf, const Placement& placement, const Order& order) {
    return solve_order(ccdf, placement, order).rate;
}

std::pair<Order, bool> search_orders(const Matrix& ccdf, const Placement& placement) {
    const Order weakest_first = by_rising_strength(ccdf);
    if (ccdf[weakest_first[0]][0] == 0 || placement.load == 0 || degraded_order(ccdf)) return {weakest_first, true};
    return PriceSearch(ccdf, placement.misses(weakest_first)).run();
}

UpperBound upper_bound(const Matrix& ccdf, const Placement& placement) {
    if (placement.is_symmetric() && ccdf.size() > kMaxUsersListed) {
        const auto [order, is_minimum] = search_orders(ccdf, placement);
        UpperBound bound = std::ranges::min(
            {solve_order(ccdf, placement, order), solve_order(ccdf, placement, by_rising_strength(ccdf))}, {},
            &UpperBound::rate);
        bound.is_minimum = is_minimum;
        return bound;
    }
    if (ccdf.size() > kMaxUsersPermuted) return solve_order(ccdf, placement, searched_order(ccdf, placement));
    std::vector<UpperBound> bounds;
    Order order = identity_order(ccdf.size());
    do {
        bounds.push_back(solve_order(ccdf, placement, order));
    } while (std::next_permutation(order.begin(), order.end()));

    // Of orders that tie up to rounding, the first is named.
    const double minimum = std::ranges::min(bounds, {}, &UpperBound::rate).rate;
    UpperBound bound =
        *std::ranges::find_if(bounds, [&](const UpperBound& other) { return other.rate <= minimum * (1 + 1e-9); });
    bound.rate = minimum;
    bound.is_minimum = true;
    for (const UpperBound& other : bounds) {
        if (ccdf.size() <= kMaxUsersListed) bound.by_order.push_back(other.rate);
    }
    return bound;
}

Matrix enhanced_ccdf(const Matrix& ccdf, const UpperBound& bound) {
    Matrix enhanced = ccdf;
    for (std::size_t k = 1; k < bound.order.size(); ++k) {
        const std::uint32_t user = bound.order[k];
        const std::uint32_t before = bound.order[k - 1];
        for (std::size_t level = 0; level < ccdf[0].size(); ++level) {
            if (enhanced[before][level] == 0) continue;
            const double weight = bound.weights[user];
            const double lifted = weight > 0 ? bound.weights[before] / weight * enhanced[before][level] : 1;
            enhanced[user][level] = std::min(1.0, std::max(ccdf[user][level], lifted));
        }
    }
    return enhanced;
}

}  // namespace hearsay
