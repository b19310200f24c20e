#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct ExactDiffusion final : Peer<Real> {
    using Peer<Real>::x;

    ExactDiffusion(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()), dual(setup.zeros<double>()) {
        setup.conserved_sum = "its correction terms no longer cancel";
        setup.analysis.describe = note_proof_for_fixed_weights;
    }

    // The primal-dual form, with D = X − Ψ₋: Φ = X − s G(X) + D; X⁺ = Φ + (W − I) Φ/2; D⁺ = D + (W − I) Φ/2.
    void send(Round<Real>& round) override {
        phi = x + (narrowed<Real>(dual) - round.at(step) * round.gradient(x));
        round.send(phi);
    }

    void update(Round<Real>& round) override {
        const Vector<double>& disagreement = round.disagreement(phi);
        x = phi;
        add_narrowed(x, 0.5, disagreement);
        add_scaled(dual, 0.5, disagreement);
    }

    void visit(StateVisit& state) override {
        state("dual", dual);
        state.keep("phi", phi);
    }

    Schedule step;
    Vector<double> dual;  ///< D
    Vector<Real> phi;
};

}  // namespace

void add_exact_diffusion(Registry& registry) {
    add_peer_algorithm<ExactDiffusion>(registry, "exact_diffusion",
                                       "Exact diffusion (Yuan, Ying, Zhao and Sayed, 2019), also known as NIDS and D²: "
                                       "Ψ = X − s G(X); X ← (I + W)/2 (Ψ + X − Ψ₋), where Ψ₋ starts at X",
                                       {step_parameter()});
}

}  // namespace hearsay
