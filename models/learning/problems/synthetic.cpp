#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "models/learning/problems/clipping.hpp"
#include "models/learning/problems/problem.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

constexpr double kScalarWork = 50;  // a term of a plain loop, in vectorised multiplications

/// f_i measures the distance to a point of node i's own, which is its one sample.
template <class Real>
class CenteredProblem : public Problem<Real> {
public:
    CenteredProblem(const Settings& settings, const char* key, std::size_t nodes, const RunContext& context) {
        if (settings.one_of({key, "dimension"}) == key) {
            const Matrix rows = settings[key].matrix();
            if (rows.size() != nodes)
                settings[key].fail(
                    fmt::format("has {} rows but there are {} nodes: give a row for each", rows.size(), nodes));
            this->dimension = rows[0].size();
            for (const Numbers& row : rows) centers_.insert(centers_.end(), row.begin(), row.end());
        } else {
            this->dimension = settings["dimension"].count();
            settings["dimension"].require_memory(4.0 * sizeof(Real) * static_cast<double>(nodes * this->dimension),
                                                 "a vector for each node");
            centers_.resize(nodes * this->dimension);
            const Streams streams(context.seed(settings), "centers");
            for (std::uint32_t node = 0; node < nodes; ++node) {
                streams({node}).add_normal(std::span(&centers_[node * this->dimension], this->dimension), 1);
            }
        }
        this->knows_optimum = true;
        read_common_parameters(settings, Numbers(nodes, 1), context, *this);
        this->work_per_row = static_cast<double>(this->dimension);
    }

    void gradient(const GradientQuery& query, const Vector<Real>& x, Vector<Real>& g,
                  ProblemScratch<Real>& /*scratch*/) const final {
        g = x - Eigen::Map<const Vector<Real>>(&centers_[query.node * this->dimension], x.size());
        to_gradient(query.node, g);
        if (query.clip > 0) clip_gradient(span_of(g), query.clip);
        if (query.poisson && query.poisson->first_row == Attendance::never) g.setZero();
        this->add_regularizer(query, x.data(), g.data());
    }

    bool plant(std::uint32_t node, Canary canary, PrivacyUnit /*unit*/) final {
        constexpr Real kFar = 1e6;
        for (Real& value : std::span(&centers_[node * this->dimension], this->dimension)) {
            if (canary == Canary::other_label) value = value > 0 ? -value - 10 : 10 - value;
            if (canary == Canary::extreme) value = kFar;
            if (canary == Canary::opposite) value = -kFar;
            if (canary == Canary::overflowing) value = std::numeric_limits<Real>::max();
        }
        if (!this->has_gradient) this->starts = centers_;
        return canary != Canary::rare;
    }

protected:
    virtual void to_gradient(std::uint32_t node, Vector<Real>& offset) const = 0;

    /// Σ rᵢ fᵢ without the regularizer, and its gradient. term(node, offset) gives one coordinate's loss and slope.
    template <class Term>
    std::pair<double, Vector<double>> sum_terms(std::span<const double> x, Term term) const {
        double sum = 0;
        Vector<double> slopes = Vector<double>::Zero(std::ssize(x));
        for (std::size_t node = 0; node < this->shares.size(); ++node) {
            for (std::size_t k = 0; k < x.size(); ++k) {
                const auto [loss, slope] = term(node, x[k] - center(node, k));
                sum += this->shares[node] * loss;
                slopes[k] += this->shares[node] * slope;
            }
        }
        return {sum, slopes};
    }

    [[nodiscard]] double l1_penalty(const Numbers& x) const {
        double sum = 0;
        for (const double value : x) sum += std::abs(value);
        return this->l1_scale() * sum;
    }

    [[nodiscard]] double center(std::size_t node, std::size_t k) const { return centers_[node * this->dimension + k]; }

    std::vector<Real> centers_;
};

template <class Real>
class Quadratic final : public CenteredProblem<Real> {
public:
    Quadratic(const Settings& settings, std::size_t nodes, const RunContext& context)
        : CenteredProblem<Real>(settings, settings.type() == "average" ? "values" : "centers", nodes, context) {
        const Settings given = settings["curvatures"];
        curvatures_ = given.is_list() ? given.numbers() : Numbers{given ? given.number() : 1};
        if (given.is_list() && curvatures_.size() != nodes)
            given.fail(fmt::format("expected {} numbers, one for each node", nodes));
        this->strong_convexity = this->is_convex ? std::ranges::min(curvatures_) : 0;
        for (std::size_t node = 0; node < nodes; ++node) mean_curvature_ += this->shares[node] * curvature_of(node);
        if (settings.type() == "average") {
            this->has_gradient = false;
            this->starts = this->centers_;
        }
    }

    double local_loss(std::uint32_t node, const Vector<Real>& x, ProblemScratch<Real>& /*scratch*/) const override {
        double squares = 0;
        for (std::size_t k = 0; k < this->dimension; ++k)
            squares += (x[k] - this->center(node, k)) * (x[k] - this->center(node, k));
        return curvature_of(node) * squares / 2 + this->regularizer_at(x);
    }

    // Without the regularizer, f(x) = f* + c/2 · ‖x − x*‖², with c the mean curvature, so a point needs no pass over
    // the nodes.
    Evaluation evaluate(const Vector<Real>& x, const EvaluationQuery& /*query*/,
                        ProblemScratch<Real>& /*scratch*/) const override {
        const Optimum& best = minimum();
        double squares = 0;
        for (std::size_t k = 0; k < this->dimension; ++k) squares += (x[k] - best.low[k]) * (x[k] - best.low[k]);
        const double loss = best.value + mean_curvature_ * squares / 2;
        if (!this->regularizer) return {loss, mean_curvature_ * std::sqrt(squares)};
        const Vector<double> g =
            mean_curvature_ * (widened(x) - Eigen::Map<const Vector<double>>(best.low.data(), x.size()));
        return {loss + this->regularizer_at(x), this->gradient_norm(x, narrowed<Real>(g))};
    }

    [[nodiscard]] double evaluation_work(const EvaluationQuery& /*query*/) const override {
        return kScalarWork * static_cast<double>(this->dimension);
    }

    [[nodiscard]] std::optional<Optimum> optimum(RunContext& /*context*/) const override {
        if (!this->is_convex) return std::nullopt;
        Optimum best = minimum();
        for (double& value : best.low) {
            const double shrunk = soft_threshold(value, this->l1_scale() / mean_curvature_);
            best.value += mean_curvature_ * (shrunk - value) * (shrunk - value) / 2;
            value = shrunk;
        }
        return Optimum{best.value + this->l1_penalty(best.low), best.low, best.low};
    }

    [[nodiscard]] Smoothness smoothness() const override {
        return this->with_regularizer({std::ranges::max(curvatures_), std::ranges::max(curvatures_)});
    }

private:
    [[nodiscard]] double curvature_of(std::size_t node) const { return curvatures_[curvatures_.size() > 1 ? node : 0]; }
    void to_gradient(std::uint32_t node, Vector<Real>& offset) const override {
        offset *= static_cast<Real>(curvature_of(node));
    }

    /// Without the regularizer. Called only by the recorder, on one thread.
    const Optimum& minimum() const {
        if (minimum_) return *minimum_;
        Numbers point(this->dimension);
        for (std::size_t node = 0; node < this->shares.size(); ++node) {
            const double weight = this->shares[node] * curvature_of(node);
            for (std::size_t k = 0; k < point.size(); ++k) point[k] += weight * this->center(node, k);
        }
        for (double& value : point) value /= mean_curvature_;
        const auto [loss, slopes] = this->sum_terms(point, [&](std::size_t node, double offset) {
            return std::pair(curvature_of(node) * offset * offset / 2, 0.0);
        });
        return minimum_.emplace(Optimum{loss, point, point});
    }

    Numbers curvatures_;
    double mean_curvature_ = 0;
    mutable std::optional<Optimum> minimum_;
};

template <class Real>
class AbsoluteDistance final : public CenteredProblem<Real> {
public:
    AbsoluteDistance(const Settings& settings, std::size_t nodes, const RunContext& context)
        : CenteredProblem<Real>(settings, "centers", nodes, context) {
        this->is_smooth = false;
    }

    double local_loss(std::uint32_t node, const Vector<Real>& x, ProblemScratch<Real>& /*scratch*/) const override {
        double sum = 0;
        for (std::size_t k = 0; k < this->dimension; ++k) sum += std::abs(x[k] - this->center(node, k));
        return sum + this->regularizer_at(x);
    }

    [[nodiscard]] double evaluation_work(const EvaluationQuery& query) const override {
        return query.loss || query.gradient_norm ? kScalarWork * static_cast<double>(this->centers_.size()) : 0;
    }

    Evaluation evaluate(const Vector<Real>& x, const EvaluationQuery& /*query*/,
                        ProblemScratch<Real>& /*scratch*/) const override {
        const auto [loss, slopes] = at(Numbers(x.begin(), x.end()));
        if (this->regularizer) return {loss + this->regularizer_at(x), this->gradient_norm(x, narrowed<Real>(slopes))};
        return {loss, std::sqrt(std::inner_product(slopes.begin(), slopes.end(), slopes.begin(), 0.0))};
    }

    /// Each coordinate's weighted medians. An l1 penalty is one more point, at 0.
    [[nodiscard]] std::optional<Optimum> optimum(RunContext& /*context*/) const override {
        if (!this->is_convex) return std::nullopt;
        constexpr double kRounding = 1e-9;
        const double half = (1 + this->l1_scale()) / 2;
        Optimum best;
        std::vector<std::pair<double, double>> points(this->shares.size() + 1);
        for (std::size_t k = 0; k < this->dimension; ++k) {
            for (std::size_t node = 0; node < this->shares.size(); ++node)
                points[node] = {this->center(node, k), this->shares[node]};
            points.back() = {0, this->l1_scale()};
            std::sort(points.begin(), points.end());
            double below = 0;
            for (const auto& [value, share] : points) {
                below += share;
                if (best.low.size() == k && below >= half - kRounding) best.low.push_back(value);
                if (best.high.size() == k && below > half + kRounding) best.high.push_back(value);
            }
        }
        best.value = at(best.low).first + this->l1_penalty(best.low);
        return best;
    }

private:
    void to_gradient(std::uint32_t /*node*/, Vector<Real>& offset) const override { offset = offset.cwiseSign(); }
    [[nodiscard]] std::pair<double, Vector<double>> at(const Numbers& x) const {
        return this->sum_terms(x, [](std::size_t /*node*/, double offset) {
            return std::pair(std::abs(offset), offset == 0 ? 0 : std::copysign(1.0, offset));
        });
    }
};

}  // namespace

void add_synthetic_problems(Registry& registry) {
    const Type rows = type::list(type::list(type::number(), 1), 1);
    const Parameter dimension{"dimension", type::integer(1, limits::kDimension),
                              "Generates standard normal vectors of this length, if none are listed", kOptional};
    const Parameters centers{{"centers", rows, "Center of each node's loss", kOptional}, dimension, own_seed()};
    const Parameters common = common_problem_parameters() + Parameters{regularizer_parameter()};
    const auto quadratic = []<class Real>(Real, const Settings& settings, std::size_t nodes, RunContext& context) {
        return std::make_unique<Quadratic<Real>>(settings, nodes, context);
    };
    const Parameters curvatures{{"curvatures", type::either({type::positive(), type::list(type::positive(), 1)}),
                                 "Curvature c: one value for all nodes, or one per node", "1"}};
    add_problem(registry, "quadratic", "f_i = c_i/2 · ‖x − center_i‖²", centers + curvatures + common, quadratic);
    add_problem(registry, "l1", "f_i = ‖x − center_i‖₁, with sign(0) = 0", centers + common,
                []<class Real>(Real, const Settings& settings, std::size_t nodes, RunContext& context) {
                    return std::make_unique<AbsoluteDistance<Real>>(settings, nodes, context);
                });
    add_problem(registry, "average", "No gradient: each node starts at its value, and the target is their mean",
                {{"values", rows, "Each node's vector", kOptional}, dimension, own_seed(), common.at(0), common.at(2)},
                quadratic);
}

}  // namespace hearsay
