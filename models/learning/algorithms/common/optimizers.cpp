#include "models/learning/algorithms/common/optimizers.hpp"

namespace hearsay {
namespace {

template <class Real>
class AdamW final : public Optimizer<Real> {
public:
    AdamW(const Settings& settings, std::size_t dimension) : rule_(settings) {
        this->state = StateDeclaration::of(settings, 2 * dimension);
    }

    void descend(std::span<Real> x, std::span<const Real> g, Real step, ComponentState<Real>& state) const override {
        rule_.descend(x, g, step, state);
    }

    [[nodiscard]] bool is_elementwise() const override { return true; }

private:
    AdamWRule rule_;
};

template <class Real>
std::shared_ptr<Optimizer<Real>> make_sgd(const Settings& settings, std::size_t dimension) {
    const double momentum = settings["momentum"].number();
    if (settings["nesterov"].flag() && momentum == 0) settings["nesterov"].fail("needs a momentum above 0: add one");
    const auto sgd =
        std::make_shared<Sgd<Real>>(momentum, settings["weight_decay"].number(), settings["nesterov"].flag());
    if (momentum > 0) sgd->state = StateDeclaration::of(settings, dimension);
    return sgd;
}

}  // namespace

Parameters AdamWRule::parameters() {
    return {{"beta1", type::probability(), "Decay rate β₁ of the first moment; below 1", "0.9"},
            {"beta2", type::probability(), "Decay rate β₂ of the second moment; below 1", "0.999"},
            {"epsilon", type::positive(), "Constant ε that keeps the denominator positive", "1e-8"},
            {"weight_decay", type::non_negative(), "Each step first multiplies x by 1 − step · weight_decay", "0.01"}};
}

AdamWRule::AdamWRule(const Settings& settings)
    : beta1(settings["beta1"].number()),
      beta2(settings["beta2"].number()),
      epsilon(settings["epsilon"].number()),
      decay(settings["weight_decay"].number()) {
    if (beta1 == 1 || beta2 == 1) settings[beta1 == 1 ? "beta1" : "beta2"].fail("must be below 1");
}

void add_optimizers(Registry& registry) {
    add_optimizer(registry, "sgd", "As torch.optim.SGD: v ← momentum · v + g + weight_decay · x; x ← x − s v",
                  {{"momentum", type::probability(), "Momentum coefficient", "0"},
                   {"nesterov", type::boolean(), "Uses Nesterov's momentum", "false"},
                   {"weight_decay", type::non_negative(),
                    "Adds this multiple of x to each gradient. Unlike l2, it is not part of the loss", "0"}},
                  []<class Real>(Real, const Settings& settings, std::size_t dimension) {
                      return make_sgd<Real>(settings, dimension);
                  });
    add_optimizer(registry, "adamw", "AdamW (Loshchilov and Hutter, 2019), as torch.optim.AdamW and with its defaults",
                  AdamWRule::parameters(), []<class Real>(Real, const Settings& settings, std::size_t dimension) {
                      return std::make_shared<AdamW<Real>>(settings, dimension);
                  });
}

}  // namespace hearsay
