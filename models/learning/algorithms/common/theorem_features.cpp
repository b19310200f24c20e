#include "models/learning/algorithms/common/theorem_features.hpp"

namespace hearsay {

Features plain_problems(bool allows_batches) {
    const Features choices{
        {"problem", {"quadratic", "l1", "least_squares", "logistic", "softmax", "neural_net"}},
        {"problem.layers", {"dense", "convolution", "tanh"}},
        {"problem.regularizer", {"nonconvex"}},
        {"problem.partition",
         {"column", "contiguous", "dirichlet", "iid", "label_shards", "natural", "random_sizes", "replicated"}},
        {"problem.batch", allows_batches ? Lines() : Lines{"full"}}};
    return choices + features_under("problem", {"centers", "dimension", "seed", "curvatures", "shares", "start", "data",
                                                "test_data", "validation", "holdout", "l2", "unit_norm", "bias",
                                                "optimum", "init", "simulated_dimension"});
}

}  // namespace hearsay
