#include "models/learning/algorithms/common/local_training.hpp"

#include <numeric>

#include <fmt/format.h>

#include "models/learning/algorithms/common/common.hpp"

namespace hearsay {

Parameters local_training_parameters(bool by_node) {
    Parameter steps = local_steps_parameter();
    if (by_node) steps.type = type::either({steps.type, type::list(steps.type, 1)});
    return {
        steps,
        {"local_epochs", type::integer(1, 1e4),
         "Number of passes over the node's rows per round, each reshuffled; replaces local_steps", kOptional},
        {"local_momentum", type::probability(), "Momentum of the local steps; its buffer resets each round", kOptional},
        {"weight_decay", type::non_negative(),
         "Adds this multiple of the local model to each local gradient. Unlike l2, it is not part of the loss",
         kOptional}};
}

LocalTraining::LocalTraining(const Settings& settings, Setup& setup)
    : epochs_(settings["local_epochs"] ? settings["local_epochs"].count() : 0),
      momentum_(settings["local_momentum"] ? settings["local_momentum"].number() : 0),
      decay_(settings["weight_decay"] ? settings["weight_decay"].number() : 0) {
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

}  // namespace hearsay
