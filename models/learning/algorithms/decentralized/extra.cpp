#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Extra final : Peer<Real> {
    using Peer<Real>::x;

    Extra(const Settings& settings, Setup& setup) : step(settings["step"].schedule()), dual(setup.zeros<double>()) {
        setup.scheduling.is_proximal = true;
        setup.conserved_sum = "its correction terms no longer cancel";
        setup.analysis.describe = note_proof_for_fixed_weights;
    }

    void send(Round<Real>& round) override { round.send(x); }

    // The primal-dual form: X⁺ = W X + D − s G(X) and D⁺ = D + (W − I) X/2, from D = 0.
    void update(Round<Real>& round) override {
        const Vector<double>& disagreement = round.disagreement(x);
        x += narrowed<Real>(disagreement + dual) - round.at(step) * round.gradient(x);
        round.proximal_step(x, round.at(step));
        add_scaled(dual, 0.5, disagreement);
    }

    void visit(StateVisit& state) override { state("dual", dual); }

    Schedule step;
    Vector<double> dual;  ///< D
};

}  // namespace

void add_extra(Registry& registry) {
    add_peer_algorithm<Extra>(
        registry, "extra",
        "EXTRA (Shi, Ling, Wu and Yin, 2015): first X₁ = W X₀ − s G(X₀), and then "
        "X⁺ = (I + W) X − (I + W)/2 X₋ − s (G(X) − G(X₋)). With the regularizer l1 it is PG-EXTRA",
        {step_parameter()});
}

}  // namespace hearsay
