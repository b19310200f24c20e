#include "models/learning/algorithms/common/local_training.hpp"

#include <numeric>

#include <fmt/format.h>

#include "models/learning/algorithms/common/common.hpp"

namespace hearsay {

namespace {

template <class Real>
OptimizerPtr<Real> read_local_optimizer(const Settings& settings, Setup& setup, std::size_t models) {
    const Settings momentum = settings["local_momentum"];
    const Settings decay = settings["weight_decay"];
    if (!settings["optimizer"]) {
        const auto sgd = std::make_shared<Sgd<Real>>(momentum ? momentum.number() : 0, decay ? decay.number() : 0);
        sgd->keeps_state = false;
        return sgd;
    }
    if (momentum || decay) (momentum ? momentum : decay).fail("`optimizer` replaces this key: set it there");
    OptimizerPtr<Real> optimizer = settings["optimizer"].make(kOptimizer<Real>, setup.dimension);
    if (optimizer->keeps_state) setup.memory.count_state(models * optimizer->state.values, {});
    return optimizer;
}

}  // namespace

Parameters local_training_parameters(bool by_node) {
    Parameter steps = local_steps_parameter();
    if (by_node) steps.type = type::either({steps.type, type::list(steps.type, 1)});
    return {
        steps,
        {"local_epochs", type::integer(1, 1e4),
         "Number of passes over the node's rows per round, each reshuffled; replaces local_steps", kOptional},
        optimizer_parameter(),
        {"local_momentum", type::probability(),
         "Shorthand for the optimizer sgd with this momentum, and without keep_state", kOptional},
        {"weight_decay", type::non_negative(), "Shorthand for the optimizer sgd with this weight_decay", kOptional}};
}

template <class Real>
LocalTraining<Real>::LocalTraining(const Settings& settings, Setup& setup, std::size_t models)
    : epochs_(settings["local_epochs"] ? settings["local_epochs"].count() : 0),
      optimizer_(read_local_optimizer<Real>(settings, setup, models)) {
    const Settings key = settings["local_steps"];
    const Numbers steps = key.is_list() ? key.numbers() : Numbers{key.number()};
    if (key.is_list() && steps.size() != setup.nodes)
        key.fail(fmt::format("expected one number, or {}: one for each node", setup.nodes));
    if (epochs_ > 0 && steps != Numbers{1})
        key.fail("local_epochs already sets the number of steps: remove one of them");
    steps_ = std::make_shared<std::vector<std::size_t>>(steps.begin(), steps.end());
    setup.scheduling.local_steps = epochs_ > 0
                                       ? epochs_ * setup.batches_in_pass
                                       : std::accumulate(steps_->begin(), steps_->end(), std::size_t{0}) / steps.size();
    setup.gradients_per_round = std::bind_front(&LocalTraining::steps_of, *this);
    const bool has_poisson_epochs = epochs_ > 0 && setup.is_private && !protects_nodes(settings);
    if (has_poisson_epochs)
        setup.analysis.notes.emplace_back(
            "With privacy, an epoch is as many Poisson batches as a pass over the rows would have.");
}

template <class Real>
void LocalTraining<Real>::require_linear_steps(const Settings& settings) const {
    if (optimizer_->effective_steps(1) && !(optimizer_->state && optimizer_->keeps_state)) return;
    settings["optimizer"].fail(
        fmt::format(R"({} divides a round's change by its number of plain steps: use sgd, with "keep_state": false)",
                    settings.type()));
}

template class LocalTraining<float>;
template class LocalTraining<double>;

}  // namespace hearsay
