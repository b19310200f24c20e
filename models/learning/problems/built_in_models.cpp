#include "models/learning/problems/data_problem.hpp"

namespace hearsay {

Parameters data_problem_parameters() {
    const Parameters own{
        {"data", type::component("data"), "Training data"},
        {"test_data", type::component("data"),
         "Test data for accuracy and test_loss; named data sets include their own. It inherits the format "
         "options of `data`",
         kOptional},
        {"validation", type::between(0, 0.9),
         "Fraction of the training rows to hold out and use in place of test data. Tuning sets it in its trials",
         kOptional},
        {"holdout", type::between(0, 0.9),
         "Fraction of each node's rows that are its own test set, for local_accuracy. They are not trained on",
         kOptional},
        {"partition", type::component("partition"), "How the rows are split among the nodes", R"("iid")"},
        {"batch", type::either({type::integer(1), type::choice({"full"})}),
         "Batch size, drawn with replacement; the mean size for Poisson batches", R"("full")"},
        {"l2", type::non_negative(), "L2 regularization: adds l2/2 · ‖x‖², bias included", "0"},
        regularizer_parameter(),
        {"unit_norm", type::boolean(), "Scales each row, bias included, to norm 1", "false"}};
    return own + common_problem_parameters();
}

void add_data_problems(Registry& registry) {
    const Parameters with_data = data_problem_parameters();
    const Parameters linear = with_data + Parameters{{"bias", type::boolean(), "Adds a constant feature", "true"},
                                                     {"optimum", type::boolean(),
                                                      "Computes the optimum, for the metrics gap and error", "false"}};
    const auto with_loss = [](Loss loss) {
        return [loss]<class Real>(Real, const Settings& settings, std::size_t nodes, RunContext& context) {
            return make_data_problem(settings, loss, nodes, context, linear_predictor<Real>(settings, loss));
        };
    };
    add_problem(registry, "least_squares", "Mean of (prediction − target)²/2", linear, with_loss(Loss::squared));
    add_problem(registry, "logistic", "Mean of ln(1 + exp(−y · prediction)); the smaller label is y = −1", linear,
                with_loss(Loss::logistic));
    add_problem(registry, "softmax", "Mean cross-entropy of a linear classifier", linear,
                with_loss(Loss::cross_entropy));
    add_problem(registry, "neural_net", "Mean cross-entropy of a neural net", neural_net_parameters() + with_data,
                []<class Real>(Real, const Settings& settings, std::size_t nodes, RunContext& context) {
                    return make_data_problem<Real>(settings, Loss::cross_entropy, nodes, context,
                                                   [&](const Data<Real>& data, std::size_t classes) {
                                                       require_one_label(settings, data);
                                                       return make_neural_net(settings, context.seed(), data, classes);
                                                   });
                });
}

}  // namespace hearsay
