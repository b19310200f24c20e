#include "models/learning/problems/clipping.hpp"
#include "models/learning/problems/problem.hpp"
#include "sim/numeric/random.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {
namespace {

/// f_i is function(x, node, seed) → (loss, gradient). The seed picks a batch; None asks for all of the node's data. A
/// row-wise function gets, and gives, a row for each of several nodes.
template <class Real>
class PythonObjective final : public Problem<Real> {
public:
    PythonObjective(const Definition& definition, const Settings& settings, std::size_t nodes,
                    const RunContext& context)
        : name_(settings.type()),
          function_(definition.bind(settings)),
          accuracy_(definition.option("accuracy")),
          batches_(context.seed(), "batches") {
        this->starts = definition.option("start").cast<std::vector<Real>>();
        this->dimension = this->starts.size();
        this->shape = read_shape(definition.option("tensors"));
        this->is_convex = this->clips = false;
        this->takes_rows = definition.option("row_wise").cast<bool>();
        this->work_per_row = 1e5;  // about the cost of a call
        this->classifies = !accuracy_.is_none();
        read_common_parameters(settings, Numbers(nodes, 1), context, *this);
    }

    void gradient(const GradientQuery& query, const Vector<Real>& x, Vector<Real>& g,
                  ProblemScratch<Real>& /*scratch*/) const override {
        g.resize(x.size());
        gradients({&query, 1}, x.data(), g.data());
    }

    void gradients(std::span<const GradientQuery> queries, const Real* x, Real* g) const override {
        call(queries, x, g);
        for (std::size_t at = 0; at < queries.size(); ++at) {
            const std::size_t first = at * this->dimension;
            if (queries[at].clip > 0) clip_gradient(std::span(g + first, this->dimension), queries[at].clip);
            this->add_regularizer(queries[at], x + first, g + first);
        }
    }

    double local_loss(std::uint32_t node, const Vector<Real>& x, ProblemScratch<Real>& /*scratch*/) const override {
        Vector<Real> g(x.size());
        return call(std::array{on_all_data(node)}, x.data(), g.data())[0] + this->regularizer_at(x);
    }

    /// Nothing is known of its data, so a pass over all of a node's counts as ten batches.
    [[nodiscard]] double evaluation_work(const EvaluationQuery& query) const override {
        const bool reads_data = query.loss || query.gradient_norm || query.accuracy;
        return reads_data ? 10 * Problem<Real>::evaluation_work({.gradient_norm = true}) : 0;
    }

    Evaluation evaluate(const Vector<Real>& x, const EvaluationQuery& query,
                        ProblemScratch<Real>& /*scratch*/) const override {
        constexpr std::size_t kValuesInCall = 1U << 22U;
        Evaluation evaluation;
        if (query.accuracy) evaluation.accuracy = py::float_(accuracy_(to_array(x)));
        if (!query.loss && !query.gradient_norm) return evaluation;
        const std::size_t nodes = this->shares.size();
        const std::size_t most =
            this->takes_rows ? std::clamp<std::size_t>(kValuesInCall / this->dimension, 1, nodes) : 1;
        const Vector<Real> copies = x.replicate(most, 1);
        Vector<Real> g(copies.size());
        Vector<Real> sum = Vector<Real>::Zero(x.size());
        evaluation.loss = this->regularizer_at(x);
        for (std::size_t first = 0; first < nodes; first += most) {
            std::vector<GradientQuery> queries(std::min(most, nodes - first));
            for (std::size_t at = 0; at < queries.size(); ++at) queries[at] = on_all_data(first + at);
            const Vector<double> losses = call(queries, copies.data(), g.data());
            for (std::size_t at = 0; at < queries.size(); ++at) {
                evaluation.loss += this->shares[first + at] * losses[at];
                sum += static_cast<Real>(this->shares[first + at]) * g.segment(at * this->dimension, this->dimension);
            }
        }
        evaluation.gradient_norm = this->gradient_norm(x, std::move(sum));
        return evaluation;
    }

private:
    static GradientQuery on_all_data(std::uint32_t node) { return {.node = node, .round = 0, .is_full = true}; }

    /// Returns the losses. Unless the function is row-wise, there is one query.
    Vector<double> call(std::span<const GradientQuery> queries, const Real* x, Real* g) const {
        const std::size_t rows = queries.size();
        std::vector<std::int64_t> nodes;
        std::vector<std::int64_t> seeds;
        for (const GradientQuery& query : queries) {
            nodes.push_back(query.node);
            seeds.push_back(batches_({query.node, 0, query.round, query.draw})());
        }
        py::object models = to_array(std::span(x, rows * this->dimension));
        if (this->takes_rows) models = models.attr("reshape")(rows, -1);
        const auto one_or_all = [&](const std::vector<std::int64_t>& values) {
            return this->takes_rows ? py::object(to_array(values)) : py::int_(values[0]);
        };
        Vector<double> losses;
        const auto call_function = [&] {
            const py::object batches = queries[0].is_full ? py::none() : one_or_all(seeds);
            const py::tuple result = function_(models, one_or_all(nodes), batches);
            read_array(result[0], rows, "the loss", losses);
            Vector<Real> values;
            read_array(result[1], rows * this->dimension, "the gradient", values);
            std::ranges::copy(values, g);
        };
        call_noting(call_function, [&] {
            const char* others = rows > 1 ? " and others" : "";
            const std::string when = queries[0].round > 0 ? fmt::format(", round {}", queries[0].round) : "";
            return fmt::format("in the objective {} of node {}{}{}", name_, nodes[0], others, when);
        });
        return losses;
    }

    std::string name_;
    py::object function_;
    py::object accuracy_;
    Streams batches_;
};

}  // namespace

Component& add_python_objective(Registry& registry, const Definition& definition) {
    const auto make = [definition]<class Real>(Real, const Settings& settings, std::size_t nodes,
                                               RunContext& context) -> ProblemPtr<Real> {
        return std::make_unique<PythonObjective<Real>>(definition, settings, nodes, context);
    };
    return add_problem(registry, definition.name.c_str(), definition.description.c_str(),
                       definition.parameters + common_problem_parameters() + Parameters{regularizer_parameter()}, make);
}

}  // namespace hearsay
