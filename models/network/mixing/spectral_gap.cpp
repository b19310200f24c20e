#include <algorithm>
#include <cmath>
#include <utility>

#include <Eigen/Eigenvalues>
#ifdef HEARSAY_HAS_SPECTRA
#include <Spectra/GenEigsSolver.h>
#endif

#include "models/network/mixing/spectrum.hpp"
#include "sim/base/interruption.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {
namespace {

constexpr double kMaxMultiplications = 5e8;

/// W − uuᵀ has W's eigenvalues, with one 1 turned into 0, if the unit vector u is a left or a right eigenvector for it.
struct DeflatedMixing {
    using Scalar = double;

    [[nodiscard]] Eigen::Index rows() const { return static_cast<Eigen::Index>(mixing.own.size()); }
    void perform_op(const double* x, double* y) const {
        check_interruption();
        const double along = Eigen::Map<const Eigen::VectorXd>(x, rows()).dot(eigenvector);
        for (std::uint32_t i = 0; i < rows(); ++i) {
            const double* weight = mixing.weights_from(mixing.in->first_link(i));
            const std::span<const std::uint32_t> senders = mixing.in->receivers(i);
            double sum = mixing.own[i] * x[i] - along * eigenvector[i];
            for (const std::uint32_t j : senders) sum += *weight++ * x[j];
            y[i] = sum;
        }
    }

    const Mixing& mixing;
    Eigen::VectorXd eigenvector;
};

/// Whether r_i W_ij = r_j W_ji.
bool is_reversible(const Mixing& mixing, const Numbers& shares) {
    bool holds = true;
    mixing.in->for_each_link([&](std::uint32_t link, std::uint32_t i, std::uint32_t j) {
        const auto back = mixing.in->link(j, i);
        const double flow = shares[i] * *mixing.weights_from(link);
        holds &= back && std::abs(shares[j] * *mixing.weights_from(*back) - flow) <= 1e-12 * flow;
    });
    return holds;
}

/// The spectral radius of a tridiagonal matrix T, by bisection: x exceeds it if x ± T are definite.
double tridiagonal_radius(const Numbers& diagonal, const Numbers& off_diagonal) {
    const auto is_definite = [&](double x, double sign) {
        double pivot = 1;
        for (std::size_t k = 0; k < diagonal.size() && pivot > 0; ++k)
            pivot = x + sign * diagonal[k] - off_diagonal[k] * off_diagonal[k] / pivot;
        return pivot > 0;
    };
    double radius = 1;
    for (int bit = 1; bit <= 52; ++bit) {
        const double lower = radius - std::ldexp(1, -bit);
        if (is_definite(lower, 1) && is_definite(lower, -1)) radius = lower;
    }
    return radius;
}

/// Lanczos's recursion. Its extreme eigenvalues need no reorthogonalisation, so a step is one pass over the links.
std::optional<double> symmetric_gap(const DeflatedMixing& deflated, std::size_t max_steps) {
    Eigen::VectorXd before = Eigen::VectorXd::Zero(deflated.rows());
    Eigen::VectorXd now = before;
    Eigen::VectorXd next = before;
    Streams(0, "lanczos")().add_normal(std::span(now.data(), now.size()), 1);
    now.normalize();
    Numbers diagonal;
    Numbers off_diagonal{0};
    double gap = 2;
    for (std::size_t next_test = 20; diagonal.size() < max_steps;) {
        deflated.perform_op(now.data(), next.data());
        next -= off_diagonal.back() * before;
        next -= diagonal.emplace_back(now.dot(next)) * now;
        const bool is_exhausted = off_diagonal.emplace_back(next.norm()) < 1e-13;
        if (is_exhausted || diagonal.size() == next_test) {
            const double earlier = std::exchange(gap, 1 - tridiagonal_radius(diagonal, off_diagonal));
            if (is_exhausted || earlier - gap <= 1e-9 * gap + 1e-15) return gap;
            next_test += next_test / 5;
        }
        before.swap(now);
        now = next / off_diagonal.back();
    }
    return std::nullopt;
}

/// The implicitly restarted Arnoldi method.
std::optional<double> asymmetric_gap([[maybe_unused]] DeflatedMixing deflated, [[maybe_unused]] double step_cost) {
#ifdef HEARSAY_HAS_SPECTRA
    constexpr Eigen::Index kBasis = 40;
    const double restart_cost = 0.5 * kBasis * (step_cost + 4 * kBasis * static_cast<double>(deflated.rows()));
    const auto restarts = static_cast<Eigen::Index>(std::min(2 * kMaxMultiplications / restart_cost, 300.0));
    if (restarts < 6) return std::nullopt;
    // Near the unit circle, a search for the largest eigenvalue alone may converge to another.
    constexpr Eigen::Index kWanted = 6;
    Spectra::GenEigsSolver solver(deflated, kWanted, kBasis);
    solver.init();
    solver.compute(Spectra::SortRule::LargestMagn, restarts, 1e-11);
    if (solver.info() == Spectra::CompInfo::Successful) return std::max(0.0, 1 - std::abs(solver.eigenvalues()[0]));
#endif
    return std::nullopt;
}

std::optional<double> iterate_to_gap(const Mixing& mixing, const Numbers& shares, double step_cost) {
    const auto n = static_cast<Eigen::Index>(mixing.own.size());
    const auto max_steps = static_cast<std::size_t>(kMaxMultiplications / step_cost);
    const DeflatedMixing deflated{mixing, Eigen::VectorXd::Ones(n).normalized()};
    if (is_reversible(mixing, Numbers(mixing.own.size(), 1))) return symmetric_gap(deflated, max_steps);
    if (shares.empty() || !is_reversible(mixing, shares)) return asymmetric_gap(deflated, step_cost);
    // diag(√r) W diag(1/√r) is symmetric, has the same eigenvalues, and has the eigenvector √r.
    Mixing symmetric{
        .out = mixing.out, .in = mixing.in, .weights = Numbers(mixing.in->link_count()), .own = mixing.own};
    mixing.in->for_each_link([&](std::uint32_t link, std::uint32_t i, std::uint32_t j) {
        symmetric.weights[link] = *mixing.weights_from(link) * std::sqrt(shares[i] / shares[j]);
    });
    const Eigen::VectorXd roots = Eigen::Map<const Eigen::VectorXd>(shares.data(), n).cwiseSqrt();
    return symmetric_gap({symmetric, roots.normalized()}, max_steps);
}

}  // namespace

std::optional<double> spectral_gap(const Mixing& mixing, const Numbers& shares) {
    constexpr Eigen::Index kAlwaysDense = 60;
    constexpr Eigen::Index kMaxDense = 600;
    const auto n = static_cast<Eigen::Index>(mixing.own.size());
    const auto step_cost = static_cast<double>(6 * n + mixing.in->link_count());
    if (n > kAlwaysDense) {
        if (kMaxMultiplications / step_cost < 400) return std::nullopt;
        const std::optional<double> gap = iterate_to_gap(mixing, shares, step_cost);
        if (gap || n > kMaxDense) return gap;
    }
    Eigen::MatrixXd dense = Eigen::MatrixXd::Constant(n, n, -1 / static_cast<double>(n));
    mixing.for_each_entry([&](std::uint32_t i, std::uint32_t j, double weight) { dense(i, j) += weight; });
    const Eigen::EigenSolver<Eigen::MatrixXd> solver(dense, false);
    if (solver.info() != Eigen::Success) return std::nullopt;
    return std::max(0.0, 1 - solver.eigenvalues().cwiseAbs().maxCoeff());
}

}  // namespace hearsay
