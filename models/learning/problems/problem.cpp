#include "models/learning/problems/problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "sim/config/limits.hpp"

namespace hearsay {

Parameters common_problem_parameters() {
    const Type row = type::list(type::number(), 1);
    return {
        {"shares", type::either({type::list(type::positive(), 1), type::choice({"equal"})}),
         "Node weights r, which are normalized. By default they are proportional to the numbers of rows", kOptional},
        {"start", type::either({type::number(), row, type::list(row, 1)}),
         "Initial model: a number, one vector for all nodes, or one per node", kOptional},
        {"simulated_dimension", type::integer(1, 1e13),
         "Simulates the traffic of a model of this dimension: each vector's bits are multiplied by this value divided "
         "by the real dimension",
         kOptional}};
}

Parameter regularizer_parameter() {
    return {"regularizer", type::component("regularizer"), "Extra penalty term added to every fᵢ", kOptional};
}

// A pass without a gradient is half the work. A problem without rows has one for each node.
template <class Real>
double Problem<Real>::evaluation_work(const EvaluationQuery& query) const {
    const auto all = static_cast<double>(std::max(rows, shares.size()));
    const double used = query.samples > 0 ? std::min(all, static_cast<double>(query.samples)) : all;
    const double training = query.gradient_norm ? used : query.loss ? used / 2 : 0;
    const double scored = has_test_data ? static_cast<double>(test_rows) : all;
    constexpr double kRowOverhead = 1000;
    return (work_per_row + kRowOverhead) * (training + (query.accuracy || query.test_loss ? scored / 2 : 0));
}

template <class Real>
void Problem<Real>::gradient_in_place(const GradientQuery& query, const Real* x, Real* g,
                                      ProblemScratch<Real>& scratch) const {
    Vector<Real> result(dimension);
    gradient(query, Eigen::Map<const Vector<Real>>(x, result.size()), result, scratch);
    std::ranges::copy(result, g);
}

template <class Real>
double Problem<Real>::local_loss(std::uint32_t /*node*/, const Vector<Real>& /*x*/,
                                 ProblemScratch<Real>& /*scratch*/) const {
    throw InputError("the algorithm requests a node's loss, which this problem does not provide");
}

template <class Real>
bool Problem<Real>::has_common_start() const {
    return std::equal(starts.begin() + static_cast<std::ptrdiff_t>(dimension), starts.end(), starts.begin());
}

template <class Real>
double Problem<Real>::gradient_norm(const Vector<Real>& x, Vector<Real> g) const {
    if (regularizer) regularizer->complete_gradient(span_of(x), g.data());
    return std::sqrt(squared_norm(g));
}

template <class Real>
Smoothness Problem<Real>::with_regularizer(Smoothness bounds, double l2) const {
    const std::optional<double> of_penalty = regularizer ? regularizer->smoothness() : 0.0;
    if (!of_penalty) return {};
    if (bounds.for_any_sample) *bounds.for_any_sample += l2 + *of_penalty;
    if (bounds.for_this_data) *bounds.for_this_data += l2 + *of_penalty;
    return bounds;
}

template class Problem<float>;
template class Problem<double>;

namespace {

template <class Real>
void read_regularizer(const Settings& key, Problem<Real>& problem) {
    if (key) problem.regularizer = key.make(kRegularizer<Real>);
    if (!problem.regularizer) return;
    problem.has_unclipped_term = true;
    if (problem.l1_scale() > 0) {
        problem.is_smooth = false;
    } else {
        problem.is_convex = problem.knows_optimum = false;
        problem.strong_convexity = 0;
    }
}

}  // namespace

template <class Real>
void read_common_parameters(const Settings& settings, Numbers sizes, const RunContext& context,
                            Problem<Real>& problem) {
    const std::size_t nodes = sizes.size();
    if (problem.dimension > limits::kDimension) {
        settings.fail(fmt::format("the dimension {} exceeds the limit of {}: make it smaller", problem.dimension,
                                  limits::kDimension));
    }
    settings.require_memory(64 * static_cast<double>(problem.dimension), "a model of this dimension");
    if (problem.shape.tensors.empty()) problem.shape = ModelShape::flat(problem.dimension);
    read_regularizer(settings["regularizer"], problem);
    if (settings["shares"].is_text()) sizes.assign(nodes, 1);
    problem.shares = settings["shares"].is_list() ? settings["shares"].numbers() : std::move(sizes);
    if (problem.shares.size() != nodes)
        settings["shares"].fail(fmt::format("expected {} numbers, one for each node", nodes));
    const auto normalise = [&] {
        const double total = std::accumulate(problem.shares.begin(), problem.shares.end(), 0.0);
        for (double& share : problem.shares) share /= total;
    };
    normalise();
    if (!context.faulty_nodes.empty()) problem.nominal_shares = problem.shares;
    for (const std::uint32_t node : context.faulty_nodes) problem.shares[node] = 0;
    if (!context.faulty_nodes.empty()) normalise();

    const Settings start = settings["start"];
    if (start.is_list()) {
        const Matrix rows = start.items()[0].is_list() ? start.matrix() : Matrix{start.numbers()};
        if ((rows.size() != 1 && rows.size() != nodes) || rows[0].size() != problem.dimension) {
            start.fail(fmt::format("expected one row or {} rows, of {} numbers each", nodes, problem.dimension));
        }
        problem.starts.clear();
        for (const Numbers& row : rows) problem.starts.insert(problem.starts.end(), row.begin(), row.end());
    } else if (start || problem.starts.empty()) {
        problem.starts.assign(problem.dimension, start ? static_cast<Real>(start.number()) : 0);
    }
}

template void read_common_parameters(const Settings&, Numbers, const RunContext&, Problem<float>&);
template void read_common_parameters(const Settings&, Numbers, const RunContext&, Problem<double>&);

}  // namespace hearsay
