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

}  // namespace

Optimum minimize(std::size_t dimension,
                 const std::function<double(const Vector<double>&, Vector<double>&)>& objective) {
    constexpr int kMaxEvaluations = 3000;
    constexpr std::size_t kMemory = 40;
    Vector<double> x = Vector<double>::Zero(static_cast<Eigen::Index>(dimension));
    Vector<double> g = x;
    Vector<double> next_g = x;
    double value = objective(x, g);
    const double first_norm = std::sqrt(squared_norm(g));
    std::deque<CurvaturePair> history;
    for (int evaluations = 0; evaluations < kMaxEvaluations && std::sqrt(squared_norm(g)) > 1e-10 * first_norm;) {
        Vector<double> step = quasi_newton_direction(g, history);
        double next_value = objective(x + step, next_g);
        // Near the optimum, rounding hides the decrease; but a convex function has decreased if its slope is negative.
        while (++evaluations < kMaxEvaluations &&
               !(next_value <= value + 1e-4 * dot(g, step) || dot(next_g, step) <= 0)) {
            step /= 2;
            next_value = objective(x + step, next_g);
        }
        x += step;
        value = next_value;
        const Vector<double> change = next_g - g;
        g = next_g;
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
