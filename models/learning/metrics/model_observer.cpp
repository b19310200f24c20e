#include "models/learning/metrics/model_observer.hpp"

#include <fmt/format.h>
#include "models/learning/metrics/growth.hpp"

namespace hearsay {

template <class Real>
ModelObserver<Real>::ModelObserver(NodeServices<Real>& services, RoundDefinition rounds, ModelSource<Real> x_of)
    : services_(services), rounds_(rounds), x_of_(std::move(x_of)) {
    std::ranges::set_union(services.network.context.faulty_nodes, services.relays, std::back_inserter(unmeasured_));
}

template <class Real>
MetricOptions ModelObserver<Real>::options() const {
    const Problem<Real>& problem = *services_.problem;
    const Setup& setup = services_.setup;
    MetricOptions options{.features = {"model"}, .own_metrics = setup.analysis.metrics};
    if (problem.has_gradient) options.features.insert("gradient");
    if (problem.classifies) options.features.insert("classes");
    if (problem.has_perplexity) options.features.insert("positions");
    const bool has_personal_models = setup.analysis.publishes && !holds_data() && !rounds_.is_shared;
    if (problem.classifies && (holds_data() || has_personal_models)) {
        options.features.insert("node accuracy");
    } else if (problem.classifies) {
        for (const char* name : {"mean_node_accuracy", "worst_node_accuracy"})
            options.absent[name] = "its nodes have no models of their own, so use accuracy";
    }
    if (problem.classifies && problem.has_holdout) options.features.insert("holdout");
    if (!rounds_.is_common) options.features.insert("staleness");
    if (problem.has_test_data) options.features.insert("test data");
    if (!services_.simulated_size.is_real()) options.features.insert("simulated size");
    if (problem.is_convex) options.features.insert("convex");
    if (services_.buffers.exist() || problem.has_constant_buffers) options.features.insert("buffers");
    if (setup.is_private || setup.privacy.state_noise) options.features.insert("privacy");

    const Settings record = services_.scenario["record"];
    const Settings optimum = services_.scenario["problem"]["optimum"];
    const bool is_optimum_free = problem.knows_optimum && !record["metrics"];
    if (is_optimum_free || (optimum && optimum.flag())) options.recorded.insert({"gap", "error"});
    if (has_personal_models && !record["metrics"]) options.recorded.insert("local_loss");
    if (record["states"].flag()) options.recorded.insert({"model", "states", "buffers"});
    options.add_free_metrics = [](MetricNames& wanted) {
        if (wanted.contains("gap")) wanted.insert({"loss", "error"});
        if (wanted.contains("error") && wanted.contains("loss")) wanted.insert("gap");
    };
    return options;
}

// A gap is to the optimum of all the rows, so it cannot be measured on a sample.
template <class Real>
void ModelObserver<Real>::plan(unsigned needs) {
    recorded_needs_ = needs;
    const Settings samples = services_.scenario["record"]["samples"];
    const bool has_gap = needs::has(needs, needs::kLoss | needs::kOptimum);
    if (samples.is_number() && !has_gap && samples.count() < services_.problem->rows) samples_ = samples.count();
}

template <class Real>
void ModelObserver<Real>::prepare() {
    if (services_.problem->evaluation_work({}) >= 20 * kWorthATask) scratch_.workers = services_.workers();
    if (scratch_.workers != nullptr) scratch_.helpers.resize(scratch_.workers->threads() - 1);
    if (needs::has(recorded_needs_, needs::kOptimum)) optimum_ = services_.problem->optimum(services_.network.context);
}

template <class Real>
EvaluationQuery ModelObserver<Real>::query_for(unsigned needs) const {
    return {needs::has(needs, needs::kLoss), needs::has(needs, needs::kGradient), needs::has(needs, needs::kAccuracy),
            needs::has(needs, needs::kTestLoss), samples_};
}

template <class Real>
double ModelObserver<Real>::work_of_point(unsigned needs) const {
    const Problem<Real>& problem = *services_.problem;
    const double scoring =
        needs::has(needs, needs::kEachNodesAccuracy) ? problem.evaluation_work({.loss = false, .accuracy = true}) : 0;
    const double summing = needs::has(needs, needs::kModels) ? 60 * static_cast<double>(problem.dimension) : 0;
    const auto nodes = static_cast<double>(services_.setup.nodes);
    const bool reads_own_rows = needs::has(needs, needs::kLocalLoss) || needs::has(needs, needs::kLocalAccuracy);
    const double local = reads_own_rows ? problem.evaluation_work({}) + nodes * summing : 0;
    return problem.evaluation_work(query_for(needs)) + rounds_.nodes * (500 + summing) + nodes * scoring + local;
}

template <class Real>
double ModelObserver<Real>::work_of_round() const {
    constexpr double kSmallBatch = 1.25;  // its rows come from memory at random, and cost that much more
    const Setup& setup = services_.setup;
    const auto rows = static_cast<double>(services_.problem->rows_per_gradient * setup.scheduling.local_steps);
    const double each = 5000 + 20 * static_cast<double>(setup.dimension) +
                        rows * (kSmallBatch * services_.problem->work_per_row + 1000);
    return static_cast<double>(setup.nodes_at_work() * setup.answers_per_round()) * each;
}

template <class Real>
std::size_t ModelObserver<Real>::count_measured(std::uint32_t first, std::uint32_t end) const {
    return end - first - (std::ranges::lower_bound(unmeasured_, end) - std::ranges::lower_bound(unmeasured_, first));
}

template <class Real>
void ModelObserver<Real>::score_node(RunningMoments& moments, std::uint32_t node, const Vector<Real>& x,
                                     Vector<Real> buffers, unsigned needs) {
    const Problem<Real>& problem = *services_.problem;
    scratch_.model_buffers = span_of(buffers);
    if (needs::has(needs, needs::kLocalLoss))
        moments.local_loss += problem.shares[node] * problem.local_loss(node, x, scratch_);
    if (needs::has(needs, needs::kLocalAccuracy)) {
        const double accuracy = problem.local_accuracy(node, x, scratch_);
        moments.local_accuracy += problem.shares[node] * accuracy;
        moments.worst_local_accuracy = std::min(moments.worst_local_accuracy, accuracy);
    }
    if (needs::has(needs, needs::kEachNodesAccuracy)) {
        const double accuracy = problem.evaluate(x, {.loss = false, .accuracy = true}, scratch_).accuracy;
        moments.mean_accuracy += accuracy / static_cast<double>(count_measured(0, services_.setup.nodes));
        moments.worst_accuracy = std::min(moments.worst_accuracy, accuracy);
    }
}

template <class Real>
void ModelObserver<Real>::score_other_nodes(RunningMoments& moments, unsigned needs) {
    const Vector<Real>& result = model_of(rounds_.first_node);
    for (std::uint32_t node = 0; node < services_.setup.nodes; ++node) {
        if (!is_measured(node)) continue;
        const Vector<Real>* own = rounds_.is_shared ? nullptr : services_.reports.published(node);
        const Vector<Real>& x = own != nullptr ? *own : result;
        Vector<Real> buffers = moments.buffers.template cast<Real>();
        if (services_.buffers.exist() && &x != &result) {
            services_.tasks.join(node);
            buffers = services_.buffers.to_measure(node);
        }
        score_node(moments, node, x, std::move(buffers), needs);
    }
}

template <class Real>
void ModelObserver<Real>::add_model(RunningMoments& moments, std::uint32_t node, unsigned needs) {
    if (!needs::has(needs, needs::kModels) || !is_measured(node)) return;
    const bool is_first = moments.mean.size() == 0;
    const Vector<Real>& x = model_of(node);
    const Numbers& shares = services_.problem->shares;
    const double share = node < shares.size() ? shares[node] : 1;
    if (is_first) moments.mean.setZero(x.size());
    moments.is_finite &= is_finite(x);
    if (needs::has(needs, needs::kEachModel)) {
        moments.states.resize(count_measured(rounds_.first_node, rounds_.end_node()));
        moments.states[count_measured(rounds_.first_node, node)].assign(x.begin(), x.end());
    }

    const double before = std::exchange(moments.weight, moments.weight + share);
    const double fraction = share > 0 ? share / moments.weight : 0;
    double spread = 0;
    for (Eigen::Index k = 0; k < x.size(); ++k) {
        const double offset = x[k] - moments.mean[k];
        moments.mean[k] += fraction * offset;
        spread += offset * offset;
    }
    moments.spread += before * fraction * spread;
    for (Eigen::Index k = 0; needs::has(needs, needs::kOptimum) && k < x.size(); ++k) {
        const double offset = x[k] - std::clamp<double>(x[k], optimum_->low[k], optimum_->high[k]);
        moments.error += share * offset * offset;
    }

    Vector<Real> buffers;
    if (services_.buffers.exist()) {
        buffers = services_.buffers.to_measure(node);
        if (is_first) moments.buffers.setZero(buffers.size());
        moments.buffers += fraction * (buffers.template cast<double>() - moments.buffers);
    }
    if (moments.is_finite && holds_data()) score_node(moments, node, x, std::move(buffers), needs);
}

template <class Real>
Evaluation ModelObserver<Real>::evaluate(const Vector<Real>& x, Vector<Real> buffers, const EvaluationQuery& query) {
    scratch_.model_buffers = span_of(buffers);
    return services_.problem->evaluate(x, query, scratch_);
}

template <class Real>
std::any ModelObserver<Real>::read_now(unsigned needs) {
    RunningMoments moments;
    if (needs::has(needs, needs::kModels) || needs::has(needs, needs::kLogs)) services_.tasks.join_all();
    if (needs::has(needs, needs::kModels)) {
        for (std::uint32_t node = rounds_.first_node; node < rounds_.end_node(); ++node)
            add_model(moments, node, needs);
    }
    return complete(std::move(moments), needs);
}

template <class Real>
ModelPoint ModelObserver<Real>::complete(RunningMoments moments, unsigned needs) {
    ModelPoint point{.simulated_dimension = static_cast<double>(services_.simulated_size.simulated),
                     .problem = services_.problem.get()};
    const EvaluationQuery query = query_for(needs);
    if (moments.is_finite && (query.loss || query.gradient_norm || query.accuracy || query.test_loss))
        point.at_mean = evaluate(moments.mean.template cast<Real>(), moments.buffers.template cast<Real>(), query);
    constexpr unsigned kOwnModels =
        (needs::kLocalLoss | needs::kLocalAccuracy | needs::kEachNodesAccuracy) & ~needs::kModels;
    if ((needs & kOwnModels) != 0 && moments.is_finite && !holds_data()) score_other_nodes(moments, needs);
    point.moments = std::move(moments);
    if (optimum_) point.minimum_loss = optimum_->value;
    point.epsilon = [this](std::optional<std::uint32_t> round) -> double {
        if (!services_.privacy) return NAN;
        services_.tasks.join_all();
        return round ? services_.privacy->spent_in(*round) : services_.privacy->spent();
    };
    return point;
}

// A pass over the data may be expensive, so it is made only if a model has grown very large.
template <class Real>
bool ModelObserver<Real>::has_unrecorded_loss_blown_up() {
    if (needs::has(recorded_needs_, needs::kLoss)) return false;
    std::uint32_t node = rounds_.first_node;
    while (!is_measured(node)) ++node;
    const Vector<Real> start = services_.problem->start(node);
    const Vector<Real>& x = model_of(node);
    if (!(squared_norm(x) > 1e4 * (squared_norm(start) + 1))) return false;
    return is_finite(x) && has_loss_grown(evaluate(start, {}, {}).loss, evaluate(x, {}, {}).loss, kBlowUp);
}

template <class Real>
void ModelObserver<Real>::remark(Measurements& measured) const {
    if (optimum_ && !optimum_->caveat.empty()) measured.notes.push_back(optimum_->caveat);
    if (samples_ == 0) return;
    measured.notes.push_back(
        fmt::format("Loss and gradient_norm are measured on about {} of the {} rows, including at the end. This "
                    "overestimates gradient_norm.",
                    samples_, services_.problem->rows));
    measured.cautions.push_back(fmt::format("measured the loss on a sample of {}", samples_));
}

template <class Real>
void ModelObserver<Real>::visit(StateVisit& state) {
    state.require_same("samples", samples_,
                       "it was saved with metrics or targets that differ from those requested now");
    state.keep("open", open_);
}

template class ModelObserver<float>;
template class ModelObserver<double>;

}  // namespace hearsay
