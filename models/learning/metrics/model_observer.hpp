#pragma once

#include "models/learning/api/node_services.hpp"
#include "models/learning/metrics/learning_metrics.hpp"
#include "models/network/metrics/metric_choice.hpp"
#include "models/network/metrics/state_observer.hpp"

namespace hearsay {

/// A node's x.
template <class Real>
using ModelSource = std::function<const Vector<Real>&(std::uint32_t node)>;

/// Measures the nodes' models: what each has published, or else its x. The run's result is the mean by shares over the
/// nodes of a RoundDefinition.
template <class Real>
class ModelObserver final : public StateObserver {
public:
    ModelObserver(NodeServices<Real>& services, RoundDefinition rounds, ModelSource<Real> x_of);

    [[nodiscard]] const Vector<Real>& model_of(std::uint32_t node) const {
        const Vector<Real>* published = services_.reports.published(node);
        return published != nullptr ? *published : x_of_(node);
    }

    /// Which metrics the problem and the algorithm have.
    [[nodiscard]] MetricOptions options() const;
    void plan(unsigned needs) override;
    /// Just before the run: takes its threads if evaluation is expensive, and finds the optimum if a metric needs it.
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

private:
    [[nodiscard]] EvaluationQuery query_for(unsigned needs) const;
    [[nodiscard]] bool is_measured(std::uint32_t node) const { return !std::ranges::binary_search(unmeasured_, node); }
    /// The number of measured nodes from `first` up to `end`.
    [[nodiscard]] std::size_t count_measured(std::uint32_t first, std::uint32_t end) const;
    /// Whether the nodes whose models make the result hold data.
    [[nodiscard]] bool holds_data() const { return rounds_.first_node < services_.setup.nodes; }
    /// For the metrics of each node's own model.
    void score_node(RunningMoments& moments, std::uint32_t node, const Vector<Real>& x, Vector<Real> buffers,
                    unsigned needs);
    /// The same for all nodes with data, where the result is a server's model or one that passes between them.
    void score_other_nodes(RunningMoments& moments, unsigned needs);
    void add_model(RunningMoments& moments, std::uint32_t node, unsigned needs);
    ModelPoint complete(RunningMoments moments, unsigned needs);
    Evaluation evaluate(const Vector<Real>& x, Vector<Real> buffers, const EvaluationQuery& query);

    NodeServices<Real>& services_;
    RoundDefinition rounds_;
    ModelSource<Real> x_of_;
    std::vector<std::uint32_t> unmeasured_;  ///< the faulty nodes and the relays, ascending
    unsigned recorded_needs_ = 0;
    std::optional<Optimum> optimum_;
    std::size_t samples_ = 0;  ///< rows on which the loss is measured; 0 is all
    ProblemScratch<Real> scratch_;
    std::map<std::uint32_t, RunningMoments> open_;  ///< by round
};

}  // namespace hearsay
