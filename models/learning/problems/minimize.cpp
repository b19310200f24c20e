#include <fmt/format.h>

#include <deque>

#include "models/learning/problems/problem.hpp"

namespace hearsay {
namespace {

struct CurvaturePair {
    Vector<double> step;
    Vector<double> change;
    double product;
};

/// The two-loop recursion (Nocedal, 1980).
Vector<double> quasi_newton_direction(Vector<double> direction, const std::deque<CurvaturePair>& history) {
    Numbers factors(history.size());
    for (std::size_t at = history.size(); at-- > 0;) {
        factors[at] = dot(history[at].step, direction) / history[at].product;
        direction -= factors[at] * history[at].change;
    }
    if (!history.empty()) direction *= history.back().product / squared_norm(history.back().change);
    for (std::size_t at = 0; at < history.size(); ++at) {
        direction += (factors[at] - dot(history[at].change, direction) / history[at].product) * history[at].step;
    }
    return -direction;
}

Vector<double> shortest_subgradient(const Vector<double>& x, Vector<double> g, double l1) {
    for (Eigen::Index k = 0; l1 > 0 && k < x.size(); ++k)
        g[k] = x[k] == 0 ? soft_threshold(g[k], l1) : g[k] + std::copysign(l1, x[k]);
    return g;
}

/// A coordinate that would leave the orthant stops at 0.
Vector<double> step_within(const Vector<double>& orthant, const Vector<double>& x, const Vector<double>& direction) {
    return ((x + direction).array() * orthant.array() > 0).select(direction, -x);
}

}  // namespace

// L-BFGS, within one orthant at a time if there is an l1 term (Andrew and Gao, 2007).
Optimum minimize(std::size_t dimension, double l1,
                 const std::function<double(const Vector<double>&, Vector<double>&)>& objective) {
    constexpr int kMaxEvaluations = 3000;
    constexpr std::size_t kMemory = 40;
    const auto value_at = [&](const Vector<double>& at, Vector<double>& gradient) {
        const double smooth = objective(at, gradient);
        return l1 > 0 ? smooth + l1 * dot<double>(at, at.cwiseSign()) : smooth;
    };
    Vector<double> x = Vector<double>::Zero(static_cast<Eigen::Index>(dimension));
    Vector<double> smooth_g = x;
    Vector<double> next_g = x;
    double value = value_at(x, smooth_g);
    Vector<double> g = shortest_subgradient(x, smooth_g, l1);
    const double first_norm = std::sqrt(squared_norm(g));
    std::deque<CurvaturePair> history;
    for (int evaluations = 0; evaluations < kMaxEvaluations && std::sqrt(squared_norm(g)) > 1e-10 * first_norm;) {
        const Vector<double> orthant = (x.array() == 0).select(-g.cwiseSign(), x.cwiseSign());
        Vector<double> direction = quasi_newton_direction(g, history);
        Vector<double> step;
        double next_value = 0;
        // Near the optimum, rounding hides the decrease; but a convex function has decreased if its slope is negative.
        const auto has_decreased = [&] {
            const double slope = dot(g, step);
            return slope < 0 && (next_value <= value + 1e-4 * slope || dot<double>(next_g + l1 * orthant, step) <= 0);
        };
        do {
            step = l1 > 0 ? step_within(orthant, x, direction) : direction;
            next_value = value_at(x + step, next_g);
            direction /= 2;
        } while (++evaluations < kMaxEvaluations && !has_decreased());
        x += step;
        value = next_value;
        Vector<double> change = next_g - smooth_g;
        if (l1 > 0) change = (step.array() == 0).select(0, change);
        smooth_g = next_g;
        g = shortest_subgradient(x, smooth_g, l1);
        if (dot(step, change) <= 0) break;
        history.push_back({step, change, dot(step, change)});
        if (history.size() > kMemory) history.pop_front();
    }
    Optimum optimum{value, Numbers(x.begin(), x.end()), Numbers(x.begin(), x.end())};
    if (const double norm = std::sqrt(squared_norm(g)); !(norm <= 1e-7 * first_norm)) {
        optimum.caveat = fmt::format(
            "The search for the optimum stopped at a gradient norm of {:.2g}, so gap and error are approximate; a "
            "larger l2 helps.",
            norm);
    }
    return optimum;
}

}  // namespace hearsay
