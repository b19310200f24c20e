#pragma once

#include "models/learning/api/node_services.hpp"
#include "models/learning/metrics/learning_metrics.hpp"
#include "models/network/metrics/metric_choice.hpp"
#include "models/network/metrics/state_observer.hpp"

namespace hearsay {

/// The model that a node has published.
template <class Real>
using ModelSource = std::function<const Vector<Real>&(std::uint32_t node)>;

/// Measures the models that the nodes of a RoundDefinition publish. The run's result is their mean by shares.
template <class Real>
class ModelObserver final : public StateObserver {
public:
    ModelObserver(NodeServices<Real>& services, RoundDefinition rounds, ModelSource<Real> model_of)
        : model_of(std::move(model_of)), services_(services), rounds_(rounds) {}

    /// Which metrics the problem and the algorithm have.
    [[nodiscard]] MetricOptions options() const;
    void plan(unsigned needs) override;
    /// Finds the optimum, if a metric needs it.
    void prepare();

    void add(std::uint32_t round, std::uint32_t node, unsigned needs) override { add_model(open_[round], node, needs); }
    std::any close(std::uint32_t round, unsigned needs) override {
        return complete(std::move(open_.extract(round).mapped()), needs);
    }
    void discard(std::uint32_t round) override { open_.erase(round); }
    std::any read_now(unsigned needs) override;

    [[nodiscard]] double work_of_point(unsigned needs) const override;
    [[nodiscard]] double work_of_round() const override;
    [[nodiscard]] double work_of_setup() const override { return services_.problem->reading_work; }

    /// After the run: whether the loss has blown up, although no curve shows it.
    bool has_unrecorded_loss_blown_up();
    /// Adds notes on how the metrics were measured.
    void remark(Measurements& measured) const;
    void visit(StateVisit& state);

    const ModelSource<Real> model_of;

private:
    [[nodiscard]] EvaluationQuery query_for(unsigned needs) const;
    /// The number of honest nodes that publish a model and are numbered below `end`.
    [[nodiscard]] std::size_t honest_below(std::uint32_t end) const;
    void add_model(RunningMoments& moments, std::uint32_t node, unsigned needs);
    ModelPoint complete(RunningMoments moments, unsigned needs);
    Evaluation evaluate(const Vector<Real>& x, Vector<Real> buffers, const EvaluationQuery& query);

    NodeServices<Real>& services_;
    RoundDefinition rounds_;
    unsigned recorded_needs_ = 0;
    std::optional<Optimum> optimum_;
    std::size_t samples_ = 0;  ///< rows on which the loss is measured; 0 is all
    ProblemScratch<Real> scratch_;
    std::map<std::uint32_t, RunningMoments> open_;  ///< by round
};

}  // namespace hearsay
