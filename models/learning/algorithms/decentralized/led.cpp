#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Led final : Peer<Real> {
    using Peer<Real>::x;

    Led(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          local_steps(settings["local_steps"].count()),
          dual_step(static_cast<Real>(settings["dual_step"] ? settings["dual_step"].number()
                                                            : 1.0 / static_cast<double>(local_steps))),
          drift(setup.zeros<double>()) {
        setup.conserved_sum = "the corrections D no longer add up to 0";
    }

    void send(Round<Real>& round) override {
        const Real s = round.at(step);
        Vector<Real> phi = x;
        if (s > 0) {
            take_steps(round, phi, s, local_steps,
                       [&](const auto& g) { return g + dual_step / s * narrowed<Real>(drift); });
        } else {
            phi -= static_cast<Real>(local_steps) * dual_step * narrowed<Real>(drift);
        }
        round.send(phi);
    }

    void update(Round<Real>& round) override {
        const Vector<Real>& phi = round.sent();
        const Vector<double>& disagreement = round.disagreement(phi);
        x = phi;
        add_narrowed(x, 1, disagreement);
        add_scaled(drift, -1, disagreement);
    }

    void visit(StateVisit& state) override { state("drift", drift); }

    Schedule step;
    std::size_t local_steps;
    Real dual_step;
    Vector<double> drift;  ///< D
};

}  // namespace

void add_led(Registry& registry) {
    add_peer_algorithm<Led>(
        registry, "led",
        "Local exact diffusion (Alghunaim, 2023): Φ = K steps along G + (β/s) D; X ← W Φ; D ← D + Φ − X",
        {step_parameter(),
         local_steps_parameter(),
         {"dual_step", type::positive(), "Dual step size β; 1/K by default", kOptional}});
}

}  // namespace hearsay
