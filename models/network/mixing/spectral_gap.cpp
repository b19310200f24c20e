#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <Eigen/Eigenvalues>

#include "models/network/mixing/spectrum.hpp"
#include "sim/core/interruption.hpp"
#include "sim/numeric/dispatch.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {
namespace {

constexpr double kMostMultiplications = 5e8;

/// W − uuᵀ has W's eigenvalues, with one 1 turned into 0, if the unit vector u is a left or a right eigenvector for it.
struct DeflatedMixing {
    [[nodiscard]] Eigen::Index rows() const { return static_cast<Eigen::Index>(mixing.own.size()); }
    void apply(const double* x, double* y) const {
        heed_interruption();
        const double along = Eigen::Map<const Eigen::VectorXd>(x, rows()).dot(eigenvector);
        const double* weight = mixing.weights.data();
        for (std::uint32_t i = 0; i < rows(); ++i) {
            double sum = mixing.own[i] * x[i] - along * eigenvector[i];
            for (const std::uint32_t j : mixing.in->receivers(i)) sum += *weight++ * x[j];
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
        const double flow = shares[i] * mixing.weights[link];
        holds &= back && std::abs(shares[j] * mixing.weights[*back] - flow) <= 1e-12 * flow;
    });
    return holds;
}

/// The greatest modulus of a tridiagonal matrix's eigenvalues, by bisection: x exceeds it if x ± T are definite.
double tridiagonal_radius(const Numbers& diagonal, const Numbers& beside) {
    const auto is_definite = [&](double x, double sign) {
        double pivot = 1;
        for (std::size_t k = 0; k < diagonal.size() && pivot > 0; ++k)
            pivot = x + sign * diagonal[k] - beside[k] * beside[k] / pivot;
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
std::optional<double> symmetric_gap(const DeflatedMixing& deflated, std::size_t most_steps) {
    Eigen::VectorXd before = Eigen::VectorXd::Zero(deflated.rows());
    Eigen::VectorXd now = before;
    Eigen::VectorXd next = before;
    Streams(0, "lanczos")().add_normal(std::span(now.data(), now.size()), 1);
    now.normalize();
    Numbers diagonal;
    Numbers beside{0};
    double gap = 2;
    for (std::size_t next_test = 20; diagonal.size() < most_steps;) {
        deflated.apply(now.data(), next.data());
        next -= beside.back() * before;
        next -= diagonal.emplace_back(now.dot(next)) * now;
        const bool is_exhausted = beside.emplace_back(next.norm()) < 1e-13;
        if (is_exhausted || diagonal.size() == next_test) {
            const double earlier = std::exchange(gap, 1 - tridiagonal_radius(diagonal, beside));
            if (is_exhausted || earlier - gap <= 1e-9 * gap + 1e-15) return gap;
            next_test += next_test / 5;
        }
        before.swap(now);
        now = next / beside.back();
    }
    return std::nullopt;
}

/// Takes from v its parts along the first columns of an orthonormal basis, and returns their sizes. One pass would
/// leave rounding errors that grow.
Eigen::VectorXd take_out(const Eigen::MatrixXd& basis, Eigen::Index columns, Eigen::VectorXd& v) {
    Eigen::VectorXd sizes = Eigen::VectorXd::Zero(columns);
    for (Eigen::Index step = 0; step < 2 * columns; ++step) {
        const Eigen::Index column = step % columns;
        const double size = kernels().float64.dot(basis.col(column).data(), v.data(), v.size());
        kernels().float64.add_scaled(v.data(), -size, basis.col(column).data(), v.size());
        sizes[column] += size;
    }
    return sizes;
}

/// Arnoldi's method with thick restarts (Stewart, 2001). It keeps A V = V H + v hᵀ, where the next vector v is the
/// column after V, and hᵀ the row below H.
class Arnoldi {
public:
    static constexpr Eigen::Index kBasis = 40;

    explicit Arnoldi(const DeflatedMixing& deflated) : deflated_(deflated), v_(deflated.rows(), kBasis + 1) {
        v_.setZero();
        Streams(0, "arnoldi")().add_normal(std::span(v_.data(), deflated.rows()), 1);
        v_.col(0).normalize();
    }

    /// One more cycle. Returns the greatest modulus of an eigenvalue, once that has settled.
    std::optional<double> improve() {
        extend();
        const Eigen::EigenSolver<Eigen::MatrixXd> ritz(Eigen::MatrixXd(h_.topLeftCorner(size_, size_)));
        if (ritz.info() != Eigen::Success) return std::nullopt;
        const Eigen::MatrixXcd vectors = ritz.eigenvectors();
        std::vector<Eigen::Index> by_modulus(size_);
        std::iota(by_modulus.begin(), by_modulus.end(), 0);
        std::ranges::stable_sort(by_modulus, std::greater(),
                                 [&](Eigen::Index k) { return std::abs(ritz.eigenvalues()[k]); });
        const double residual = std::abs(h_(size_, size_ - 1) * vectors(size_ - 1, by_modulus[0]));
        if (residual < 1e-11) return std::abs(ritz.eigenvalues()[by_modulus[0]]);
        by_modulus.resize(kBasis / 2);
        restart(real_basis(vectors, by_modulus));
        return std::nullopt;
    }

private:
    void extend() {
        Eigen::VectorXd next(v_.rows());
        while (size_ < kBasis) {
            deflated_.apply(v_.col(size_).data(), next.data());
            h_.col(size_).head(size_ + 1) = take_out(v_, size_ + 1, next);
            const double length = h_(size_ + 1, size_) = next.norm();
            v_.col(++size_) = next / length;
            if (length < 1e-12) return;  // the space is exhausted
        }
    }

    /// Of the span of the chosen vectors and their conjugates.
    static Eigen::MatrixXd real_basis(const Eigen::MatrixXcd& vectors, const std::vector<Eigen::Index>& chosen) {
        Eigen::MatrixXd basis(vectors.rows(), vectors.rows());
        Eigen::Index count = 0;
        const auto add = [&](Eigen::VectorXd part) {
            take_out(basis, count, part);
            if (part.norm() > 1e-9) basis.col(count++) = part.normalized();
        };
        for (const Eigen::Index column : chosen) {
            add(vectors.col(column).real());
            add(vectors.col(column).imag());
        }
        return basis.leftCols(count);
    }

    void restart(const Eigen::MatrixXd& kept) {
        Eigen::MatrixXd v = Eigen::MatrixXd::Zero(v_.rows(), v_.cols());
        for (Eigen::Index column = 0; column < kept.cols(); ++column) {
            for (Eigen::Index row = 0; row < kBasis; ++row)
                kernels().float64.add_scaled(v.col(column).data(), kept(row, column), v_.col(row).data(), v.rows());
        }
        size_ = kept.cols();
        v.col(size_) = v_.col(kBasis);
        v_.swap(v);
        const Eigen::MatrixXd images = h_.lazyProduct(kept);
        h_.setZero();
        h_.topLeftCorner(size_, size_) = kept.transpose().lazyProduct(images.topRows(kBasis));
        h_.row(size_).head(size_) = images.row(kBasis);
    }

    const DeflatedMixing& deflated_;
    Eigen::MatrixXd v_;
    Eigen::MatrixXd h_ = Eigen::MatrixXd::Zero(kBasis + 1, kBasis);
    Eigen::Index size_ = 0;
};

std::optional<double> asymmetric_gap(const DeflatedMixing& deflated, double step_cost) {
    constexpr double kBasis = Arnoldi::kBasis;
    const double cycle_cost = kBasis / 2 * (step_cost + 4 * kBasis * static_cast<double>(deflated.rows()));
    const auto cycles = static_cast<int>(std::min(2 * kMostMultiplications / cycle_cost, 300.0));
    if (cycles < 6) return std::nullopt;
    Arnoldi arnoldi(deflated);
    for (int cycle = 0; cycle < cycles; ++cycle) {
        if (const std::optional<double> modulus = arnoldi.improve()) return std::max(0.0, 1 - *modulus);
    }
    return std::nullopt;
}

std::optional<double> iterate_to_gap(const Mixing& mixing, const Numbers& shares, double step_cost) {
    const auto n = static_cast<Eigen::Index>(mixing.own.size());
    const auto most_steps = static_cast<std::size_t>(kMostMultiplications / step_cost);
    const DeflatedMixing deflated{mixing, Eigen::VectorXd::Ones(n).normalized()};
    if (is_reversible(mixing, Numbers(mixing.own.size(), 1))) return symmetric_gap(deflated, most_steps);
    if (shares.empty() || !is_reversible(mixing, shares)) return asymmetric_gap(deflated, step_cost);
    // diag(√r) W diag(1/√r) is symmetric, has the same eigenvalues, and has the eigenvector √r.
    Mixing symmetric = mixing;
    mixing.in->for_each_link([&](std::uint32_t link, std::uint32_t i, std::uint32_t j) {
        symmetric.weights[link] *= std::sqrt(shares[i] / shares[j]);
    });
    const Eigen::VectorXd roots = Eigen::Map<const Eigen::VectorXd>(shares.data(), n).cwiseSqrt();
    return symmetric_gap({symmetric, roots.normalized()}, most_steps);
}

}  // namespace

std::optional<double> spectral_gap(const Mixing& mixing, const Numbers& shares) {
    constexpr Eigen::Index kAlwaysDense = 60;
    constexpr Eigen::Index kMostDense = 600;
    const auto n = static_cast<Eigen::Index>(mixing.own.size());
    const auto step_cost = static_cast<double>(6 * n + mixing.weights.size());
    if (n > kAlwaysDense) {
        if (kMostMultiplications / step_cost < 400) return std::nullopt;
        const std::optional<double> gap = iterate_to_gap(mixing, shares, step_cost);
        if (gap || n > kMostDense) return gap;
    }
    Eigen::MatrixXd dense = Eigen::MatrixXd::Constant(n, n, -1 / static_cast<double>(n));
    mixing.for_each_entry([&](std::uint32_t i, std::uint32_t j, double weight) { dense(i, j) += weight; });
    const Eigen::EigenSolver<Eigen::MatrixXd> solver(dense, false);
    if (solver.info() != Eigen::Success) return std::nullopt;
    return std::max(0.0, 1 - solver.eigenvalues().cwiseAbs().maxCoeff());
}

}  // namespace hearsay
