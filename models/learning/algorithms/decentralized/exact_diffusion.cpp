#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct ExactDiffusion final : Peer<Real> {
    using Peer<Real>::x;

    ExactDiffusion(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()), dual(setup.zeros<double>()) {
        setup.scheduling.is_proximal = true;
        setup.conserved_sum = "its correction terms no longer cancel";
        setup.analysis.describe = note_proof_for_fixed_weights;
    }

    // The primal-dual form, with D = X − Ψ₋: Φ = X − s G(X) + D; X⁺ = Φ + (W − I) Φ/2; D⁺ = D + (W − I) Φ/2.
    // With a proximal step p and its change C: Φ has the further term C; Z = Φ − C + (W − I) Φ/2; X⁺ = p(Z).
    void send(Round<Real>& round) override {
        phi = x + (narrowed<Real>(dual) - round.at(step) * round.gradient(x));
        if (proximal_change.size() > 0) phi += proximal_change;
        round.send(phi);
    }

    void update(Round<Real>& round) override {
        const Vector<double>& disagreement = round.disagreement(phi);
        x = phi;
        add_narrowed(x, 0.5, disagreement);
        add_scaled(dual, 0.5, disagreement);
        if (!round.has_proximal_step()) return;
        if (proximal_change.size() > 0) x -= proximal_change;
        proximal_change = -x;
        round.proximal_step(x, round.at(step));
        proximal_change += x;
    }

    void visit(StateVisit& state) override {
        state("dual", dual);
        state.keep("phi", phi, "proximal_change", proximal_change);
    }

    Schedule step;
    Vector<double> dual;  ///< D
    Vector<Real> phi;
    Vector<Real> proximal_change;  ///< C = X − Z; empty without a proximal step
};

}  // namespace

void add_exact_diffusion(Registry& registry) {
    add_peer_algorithm<ExactDiffusion>(registry, "exact_diffusion",
                                       "Exact diffusion (Yuan, Ying, Zhao and Sayed, 2019), also known as NIDS and D²: "
                                       "Ψ = X − s G(X); X ← (I + W)/2 (Ψ + X − Ψ₋), where Ψ₋ starts at X. With the "
                                       "regularizer l1 it takes the proximal step of NIDS (Li, Shi and Yan, 2019)",
                                       {step_parameter()});
}

}  // namespace hearsay
