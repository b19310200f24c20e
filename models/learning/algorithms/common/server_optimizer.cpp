#include "models/learning/algorithms/common/server_optimizer.hpp"

namespace hearsay {

void add_server_optimizers(Registry& registry) {
    registry.add(kServerOptimizer, "sgd", "FedAvgM (Hsu, Qi and Brown, 2019): m ← momentum · m + Δ; x ← x + step · m",
                 {{"step", type::schedule(), "The server's step size", "1"},
                  {"momentum", type::probability(), "Of the server", "0"}},
                 [](const Settings& settings) {
                     return ServerRule{settings["step"].schedule(), settings["momentum"].number()};
                 });
    const auto add_adaptive = [&](const char* name, const std::string& rule, ServerRule::Moment moment) {
        const std::string description = rule +
                                        "; m ← β₁ m + (1 − β₁) Δ; x ← x + step · m/(√v + ε) (Reddi et al., 2021). "
                                        "Unlike in the paper, v starts at 0";
        registry.add(kServerOptimizer, name, description.c_str(),
                     {{"step", type::schedule(), "The server's step size"},
                      {"beta1", type::probability(), "β₁", "0.9"},
                      {"beta2", type::probability(), "β₂, which adagrad does not use", "0.99"},
                      {"epsilon", type::positive(), "ε", "1e-3"}},
                     [moment](const Settings& settings) {
                         const double beta1 = settings["beta1"].number();
                         return ServerRule{
                             settings["step"].schedule(), beta1, 1 - beta1, moment, settings["beta2"].number(),
                             settings["epsilon"].number()};
                     });
    };
    add_adaptive("adam", "FedAdam: v ← β₂ v + (1 − β₂) Δ²", ServerRule::Moment::adam);
    add_adaptive("yogi", "FedYogi: v ← v − (1 − β₂) Δ² sign(v − Δ²)", ServerRule::Moment::yogi);
    add_adaptive("adagrad", "FedAdagrad: v ← v + Δ²", ServerRule::Moment::adagrad);
}

}  // namespace hearsay
