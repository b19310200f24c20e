#include "models/learning/algorithms/common/server_optimizer.hpp"

namespace hearsay {
namespace {

ServerRule momentum_rule(const Settings& settings) {
    return {.step = settings["step"].schedule(),
            .keep_m = settings["momentum"].number(),
            .is_nesterov = settings["nesterov"] && settings["nesterov"].flag()};
}

ServerRule adaptive_rule(ServerRule::Moment moment, const Settings& settings) {
    const double beta1 = settings["beta1"].number();
    const double beta2 = settings["beta2"].number();
    return {settings["step"].schedule(), beta1, 1 - beta1, moment, beta2, settings["epsilon"].number()};
}

}  // namespace

void add_server_optimizers(Registry& registry) {
    registry.add(
        kServerOptimizer, "sgd", "FedAvgM (Hsu, Qi and Brown, 2019): m ← momentum · m + Δ; x ← x + step · m",
        {{"step", type::schedule(), "Step size of the server", "1"},
         {"momentum", type::probability(), "Momentum coefficient of the server", "0"},
         {"nesterov", type::boolean(),
          "Uses x ← x + step · (Δ + momentum · m). With adamw at the clients, this is DiLoCo (Douillard et al., 2023)",
          kOptional}},
        momentum_rule);
    registry.add(kServerOptimizer, "adamw", "The optimizer adamw, with −Δ as its gradient",
                 Parameters{{"step", type::schedule(), "Step size of the server"}} + AdamWRule::parameters(),
                 [](const Settings& settings) {
                     return ServerRule{.step = settings["step"].schedule(), .adamw = AdamWRule(settings)};
                 });
    const Parameters adaptive{
        {"step", type::schedule(), "Step size of the server"},
        {"beta1", type::probability(), "Decay rate β₁ of the first moment", "0.9"},
        {"beta2", type::probability(), "Decay rate β₂ of the second moment; unused by adagrad", "0.99"},
        {"epsilon", type::positive(), "Constant ε that keeps the denominator positive", "1e-3"}};
    const auto add_adaptive = [&](const char* name, std::string rule, ServerRule::Moment moment) {
        rule += "; m ← β₁ m + (1 − β₁) Δ; x ← x + step · m/(√v + ε) (Reddi et al., 2021). ";
        rule += "Unlike in the paper, v starts at 0";
        registry.add(kServerOptimizer, name, rule.c_str(), adaptive, std::bind_front(adaptive_rule, moment));
    };
    add_adaptive("adam", "FedAdam: v ← β₂ v + (1 − β₂) Δ²", ServerRule::Moment::adam);
    add_adaptive("yogi", "FedYogi: v ← v − (1 − β₂) Δ² sign(v − Δ²)", ServerRule::Moment::yogi);
    add_adaptive("adagrad", "FedAdagrad: v ← v + Δ²", ServerRule::Moment::adagrad);
}

}  // namespace hearsay
