#include <algorithm>
#include <cmath>

#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Dpdo final : Peer<Real> {
    using Peer<Real>::x;

    Dpdo(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule(0)),
          gamma(read_mixing_step(settings["gamma"], 0)),
          uses_released(settings["variant"].text() == "released") {
        setup.scheduling.first_round = 0;
        Numbers steps;  // the accountant reads these once for each block of a shard
        Numbers kept;
        for (std::size_t t = 0; t < (settings["privacy"] ? setup.rounds : 0); ++t) {
            steps.push_back(step(static_cast<double>(t)));
            kept.push_back(std::abs(1 - gamma(static_cast<double>(t))));
        }
        const bool is_memoryless = uses_released && std::ranges::all_of(kept, std::logical_not());
        const auto advance = [steps, kept, uses_released = uses_released](
                                 std::size_t t, const GradientGap& gap, HiddenGaps& hidden, std::span<double> bounds) {
            double& distance = hidden[0];
            bounds[0] = distance = kept[t] * distance + steps[t] * gap(uses_released ? 0 : distance);
        };
        const auto shape = [step = step](std::size_t t, std::size_t /*release*/) {
            return step(static_cast<double>(t));
        };
        setup.privacy.state_noise = PrivacyDesign{
            .shape = shape, .needs_smoothness = !uses_released, .advance = advance, .is_memoryless = is_memoryless};
    }

    void send(Round<Real>& round) override {
        if (x_hat.size() == 0) x_hat = x;
        round.send(x_hat);
    }

    void update(Round<Real>& round) override {
        const Real c = round.at(gamma);
        x_hat = x = (1 - c) * x + c * round.mix(x_hat) - round.at(step) * round.gradient(uses_released ? x_hat : x);
        round.privatize(x_hat);
    }

    void visit(StateVisit& state) override { state("x_hat", x_hat); }

    Schedule step;
    Schedule gamma;
    bool uses_released;
    Vector<Real> x_hat;
};

}  // namespace

void add_dpdo(Registry& registry) {
    const Parameter variant{
        "variant", type::choice({"published", "released"}),
        "Where the gradient is computed: at the exact model, as published, or at the released (noisy) one",
        R"("published")"};
    add_peer_algorithm<Dpdo>(registry, "dpdo",
                             "Private descent with weakening coupling (Wang and Nedić): x ← (1 − γ) x + γ W x̂ − s g(x)",
                             {step_parameter(), mixing_step_parameter("gamma"), variant, privacy_parameter()});
}

}  // namespace hearsay
