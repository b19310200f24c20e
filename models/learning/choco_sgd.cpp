#include "models/learning/common.hpp"
#include "models/rounds/peer.hpp"

namespace hearsay {
namespace {

/// A node keeps Σ_j W_ij x̂_j in place of a copy for each neighbour, as in the authors' memory-efficient form.
template <class Real>
struct ChocoSgd final : Peer<Real> {
    using Peer<Real>::x;

    ChocoSgd(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          gamma(read_mixing_step(settings["gamma"])),
          compressor(settings["compressor"].make(kCompressor<Real>, setup.dimension)),
          estimate(setup.zeros<Real>()),
          mixed(estimate) {
        setup.analyze = note_expansion(compressor->is_contractive(),
                                       note_fragility("the copies of a neighbour's estimate drift apart", true));
    }

    void send(Round<Real>& round) override {
        set_to_sum(half, {{1, x}, {-round.at(step), round.gradient(x)}});
        set_to_sum(change, {{1, half}, {-1, estimate}});
        round.send(change, *compressor);
        change = round.sent();
    }

    void update(Round<Real>& round) override {
        add_scaled(estimate, 1, change);
        add_scaled(mixed, 1, round.mix(change));
        x = half + round.at(gamma) * (mixed - estimate);
    }

    void visit(StateVisit& state) override {
        state("estimate", estimate);
        state("mixed", mixed);
        state.keep(half, change);
    }

    Schedule step;
    Schedule gamma;
    CompressorPtr<Real> compressor;
    Vector<Real> estimate;
    Vector<Real> mixed;
    Vector<Real> half;
    Vector<Real> change;
};

}  // namespace

void add_choco_sgd(Registry& registry) {
    add_peer_algorithm<ChocoSgd>(
        registry, "choco_sgd",
        "CHOCO-SGD (Koloskova, Stich and Jaggi, 2019): H = X − s G(X); X̂ ← X̂ + C(H − X̂); X ← H + γ (W − I) X̂",
        {step_parameter(), {"gamma", type::schedule(), "The mixing step; at most 1"}, compressor_parameter()});
}

}  // namespace hearsay
