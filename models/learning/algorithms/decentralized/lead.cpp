#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/algorithms/common/shared_estimate.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Lead final : Peer<Real> {
    using Peer<Real>::x;

    Lead(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          gamma(settings["gamma"].schedule()),
          alpha(settings["alpha"].number()),
          compressor(setup.compressor<Real>(settings["compressor"])),
          h(setup),
          dual(setup.zeros<double>()) {
        note_if_biased(*compressor, setup);
    }

    void send(Round<Real>& round) override {
        g = round.gradient(x);
        round.send(x - round.at(step) * (g + narrowed<Real>(dual)) - narrowed<Real>(h.value), *compressor);
    }

    // Ŷ = H + Q
    void update(Round<Real>& round) override {
        const double dual_step = round.at(step) > 0 ? round.at(gamma) / (2 * round.at(step)) : 0;
        add_scaled(dual, -dual_step, h.disagreement);
        round.add_disagreement(dual, -dual_step, round.sent());
        h.follow(round, 0, alpha);
        x -= round.at(step) * (g + narrowed<Real>(dual));
    }

    void visit(StateVisit& state) override {
        state("h", h.value);
        state("dual", dual);
        state.keep("h_disagreement", h.disagreement, "g", g);
    }

    Schedule step;
    Schedule gamma;
    double alpha;
    CompressorPtr<Real> compressor;
    SharedEstimate<Real> h;
    Vector<double> dual;  ///< D
    Vector<Real> g;
};

}  // namespace

void add_lead(Registry& registry) {
    add_peer_algorithm<Lead>(
        registry, "lead",
        "LEAD (Liu, Li, Wang, Tang and Yan, 2021), with g = G(X): Ŷ = H + C(X − s (g + D) − H); H ← (1 − α) H + α Ŷ; "
        "D ← D + γ/(2s) (I − W) Ŷ; X ← X − s (g + D). Unlike in the paper, the first step is like the others",
        {step_parameter(),
         {"gamma", type::schedule(), "Dual step size γ"},
         {"alpha", type::fraction(), "Update rate α of the estimate H"},
         compressor_parameter()});
}

}  // namespace hearsay
