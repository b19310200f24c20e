#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "models/coding/model_shape.hpp"
#include "models/learning/problems/batch_sampler.hpp"
#include "models/learning/problems/regularizer.hpp"
#include "sim/base/workers.hpp"
#include "sim/numeric/random.hpp"
#include "sim/numeric/vector.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

struct EvaluationQuery {
    bool loss = true;
    bool gradient_norm = false;
    bool accuracy = false;
    bool test_loss = false;
    std::size_t samples = 0;  ///< about how many training rows to use for the loss and its gradient; 0 is all
};

struct Evaluation {
    double loss = NAN;
    double gradient_norm = NAN;
    double accuracy = NAN;
    double test_loss = NAN;
    double perplexity = NAN;  ///< found with the accuracy, on the same rows
};

/// The minimisers are the box from `low` to `high`, which is mostly a point.
struct Optimum {
    double value = 0;
    Numbers low;
    Numbers high;
    std::string caveat{};
};

/// Minimises a smooth convex function plus l1 · ‖x‖₁, from 0. objective(x, gradient) returns the smooth part's value.
Optimum minimize(std::size_t dimension, double l1,
                 const std::function<double(const Vector<double>&, Vector<double>&)>& objective);

/// Lipschitz constants of one sample's gradient.
struct Smoothness {
    std::optional<double> for_any_sample{};
    std::optional<double> for_this_data{};
};

/// Rounds a number of values up, so that they fill whole cache lines in either precision.
constexpr std::size_t whole_lines(std::size_t values) { return (values + 15) / 16 * 16; }

/// One thread's scratch space.
template <class Real>
struct ProblemScratch {
    /// At least `size` values, on a cache line, with room for kernels to run past the end.
    Real* buffer(std::size_t slot, std::size_t size) {
        if (buffers.size() <= slot) buffers.resize(slot + 1);
        if (buffers[slot].size() < size + 96) buffers[slot].resize(size + 96);
        const std::size_t bytes_to_next_line = -reinterpret_cast<std::uintptr_t>(buffers[slot].data()) & 63U;
        return &buffers[slot][bytes_to_next_line / sizeof(Real)];
    }

    std::vector<std::vector<Real>> buffers;
    std::vector<std::vector<std::uint32_t>> indices;
    std::vector<std::uint32_t> offsets;
    std::vector<const Real*> pointers;
    BatchScratch batches;
    /// Set by the caller: the current model's buffers, which a gradient may change. Empty means `buffer_start`.
    std::span<Real> model_buffers;
    /// Set by the caller, if `evaluate` may use other threads. `helpers` is then their scratch space, from thread 1 on.
    Workers* workers = nullptr;
    std::vector<ProblemScratch> helpers;

    /// Calls work(part, scratch) for each part, on several threads if there are workers.
    template <class Work>
    void for_each_part(std::size_t parts, Work work) {
        if (workers != nullptr)
            return workers->share(parts, [&](std::size_t part, unsigned thread) {
                work(part, thread == 0 ? *this : helpers[thread - 1]);
            });
        for (std::size_t part = 0; part < parts; ++part) work(part, *this);
    }
};

/// f = Σ r_i f_i, where node i knows f_i alone. After set-up it is constant, so threads share it.
template <class Real>
class Problem {
public:
    virtual ~Problem() = default;

    virtual void gradient(const GradientQuery& query, const Vector<Real>& x, Vector<Real>& g,
                          ProblemScratch<Real>& scratch) const = 0;
    /// `gradient` on raw arrays of the model's length. By default it copies them.
    virtual void gradient_in_place(const GradientQuery& query, const Real* x, Real* g,
                                   ProblemScratch<Real>& scratch) const;
    /// If it `gives_tensors`: `gradient` without gathering it into one vector.
    virtual void gradient_by_tensor(const GradientQuery& /*query*/, const Real* /*x*/, const TensorSink<Real>& /*sink*/,
                                    ProblemScratch<Real>& /*scratch*/) const {}
    /// If it `takes_rows`: several gradients in one call. x and g have a row for each query.
    virtual void gradients(std::span<const GradientQuery> /*queries*/, const Real* /*x*/, Real* /*g*/) const {}
    /// f_i, on all of the node's data.
    virtual double local_loss(std::uint32_t node, const Vector<Real>& x, ProblemScratch<Real>& scratch) const;
    /// If it `has_holdout`: the accuracy on the node's own test rows.
    virtual double local_accuracy(std::uint32_t /*node*/, const Vector<Real>& /*x*/,
                                  ProblemScratch<Real>& /*scratch*/) const {
        return NAN;
    }
    virtual Evaluation evaluate(const Vector<Real>& x, const EvaluationQuery& query,
                                ProblemScratch<Real>& scratch) const = 0;
    /// Empty if the problem is not convex. It may take a while, unless `knows_optimum`.
    [[nodiscard]] virtual std::optional<Optimum> optimum(RunContext& /*context*/) const { return std::nullopt; }
    [[nodiscard]] virtual Smoothness smoothness() const { return {}; }
    /// What `evaluate` costs, in the unit of `work_per_row`.
    [[nodiscard]] virtual double evaluation_work(const EvaluationQuery& query) const;

    [[nodiscard]] virtual std::size_t batches_in_pass(std::uint32_t /*node*/) const { return 1; }
    /// Turns each of the node's labels y into classes − 1 − y. Returns whether it has such labels.
    virtual bool flip_labels(std::uint32_t /*node*/) { return false; }

    /// From now on, batches are fixed blocks of a permuted shard and not drawn.
    virtual void use_cyclic_batches() {}
    /// The number of blocks and their size.
    [[nodiscard]] virtual std::pair<std::size_t, std::size_t> cycle(std::uint32_t /*node*/) const { return {1, 1}; }
    [[nodiscard]] virtual std::size_t rows_of(std::uint32_t /*node*/) const { return 1; }
    /// The rows that this gradient reads. For a Poisson batch it is their mean number, since the true one is secret.
    [[nodiscard]] virtual std::size_t rows_in(const GradientQuery& /*query*/) const { return 1; }
    /// The problem of the nodes that hold data, which is this one unless there are relays.
    [[nodiscard]] virtual const Problem& without_relays() const { return *this; }
    /// Puts a canary in place of the node's first row, or of all its rows. Returns whether it can.
    virtual bool plant(std::uint32_t /*node*/, Canary /*canary*/, PrivacyUnit /*unit*/) { return false; }

    /// The shares by which the nodes weight one another, not knowing which are faulty.
    [[nodiscard]] const Numbers& claimed_shares() const { return nominal_shares.empty() ? shares : nominal_shares; }

    [[nodiscard]] Vector<Real> start(std::uint32_t node) const {
        const std::size_t row = starts.size() > dimension ? node % shares.size() : 0;
        return Eigen::Map<const Vector<Real>>(&starts[row * dimension], static_cast<Eigen::Index>(dimension));
    }

    [[nodiscard]] bool has_common_start() const;

    // For the problems themselves, which add the regularizer after any clipping:

    [[nodiscard]] double regularizer_at(const Vector<Real>& x) const {
        return regularizer ? regularizer->value(span_of(x)) : 0;
    }
    void add_regularizer(const GradientQuery& query, const Real* x, Real* g) const {
        if (regularizer && !query.omits_regularizer) regularizer->add_gradient({x, dimension}, g);
    }
    /// ‖∇f(x)‖, from the gradient of all terms but the regularizer.
    [[nodiscard]] double gradient_norm(const Vector<Real>& x, Vector<Real> g) const;
    /// The smoothness with the regularizer, from that without.
    [[nodiscard]] Smoothness with_regularizer(Smoothness bounds, double l2 = 0) const;
    [[nodiscard]] double l1_scale() const { return regularizer ? regularizer->l1_scale() : 0; }

    std::size_t dimension = 0;
    ModelShape shape;
    RegularizerPtr<Real> regularizer;
    Numbers shares;            ///< r, which is 0 for a faulty node or a relay
    Numbers nominal_shares;    ///< with those of faulty nodes and relays; empty if there are none
    std::vector<Real> starts;  ///< one row, or one for each node
    /// What a model keeps besides x and changes as it trains, such as BatchNorm's running means. Mostly empty.
    std::vector<Real> buffer_start;
    bool sends_buffers = false;
    bool has_constant_buffers = false;  ///< which are not among those
    bool has_gradient = true;
    bool knows_optimum = false;
    bool is_convex = true;
    bool is_smooth = true;
    bool classifies = false;
    bool has_perplexity = false;  ///< it predicts a class at each position of a row
    bool has_test_data = false;
    bool has_holdout = false;         ///< each node has test rows of its own
    bool has_shared_rows = false;     ///< some row belongs to several nodes
    bool clips = true;                ///< honours GradientQuery::clip and GradientQuery::poisson
    bool has_unclipped_term = false;  ///< in its gradient, which reads no data
    bool takes_rows = false;
    bool gives_tensors = false;
    std::size_t rows_per_gradient = 1;
    std::size_t rows = 0;  ///< training rows
    std::size_t test_rows = 0;
    std::size_t validation_rows = 0;  ///< held out of the training data; they are then the test rows
    Lines inferred;                   ///< what was inferred from private rows and affects messages, such as "classes"
    double reading_work = 0;          ///< cost of reading the data, in the unit of `work_per_row`
    double work_per_row = 0;          ///< multiplications, roughly
    double strong_convexity = 0;      ///< a known lower bound for every f_i
};

template <class Real>
using ProblemPtr = std::unique_ptr<Problem<Real>>;

template <class Real>
constexpr Kind<ProblemPtr<Real>(const Settings&, std::size_t nodes, RunContext&)> kProblem{"problem"};

/// Registers a problem for both precisions. make(Real{}, settings, nodes, context) builds it.
template <class Make>
Component& add_problem(Registry& registry, const char* name, const char* description, const Parameters& parameters,
                       const Make& make) {
    return registry.add(kProblem<float>, name, description, parameters, std::bind_front(make, 0.0F))
        .with(kProblem<double>, std::bind_front(make, 0.0));
}

Parameters common_problem_parameters();
Parameter regularizer_parameter();
/// Reads `regularizer`, `shares` and `start`, once the problem has set its properties. `sizes` are the default shares;
/// `starts` is kept if `start` is not given.
template <class Real>
void read_common_parameters(const Settings& settings, Numbers sizes, const RunContext& context, Problem<Real>& problem);

}  // namespace hearsay
