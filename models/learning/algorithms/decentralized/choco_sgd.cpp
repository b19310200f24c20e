#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/algorithms/common/shared_estimate.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct ChocoSgd final : Peer<Real> {
    using Peer<Real>::x;

    ChocoSgd(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          optimizer(read_optimizer<Real>(settings, setup)),
          gamma(read_mixing_step(settings["gamma"])),
          compressor(read_contractive_compressor<Real>(settings, setup)),
          estimate(setup) {
        setup.memory.scratch_vectors = 1;
    }

    void send(Round<Real>& round) override {
        const Vector<Real>& g = round.gradient(x);
        if (optimizer->is_plain()) {
            set_to_sum(half, {{1, x}, {-round.at(step), g}});
        } else {
            half = x;
            round.descend(*optimizer, half, g, round.at(step));
        }
        estimate.send_change(round, half, *compressor, change);
    }

    void update(Round<Real>& round) override {
        estimate.follow(round, 0);
        set_to_narrowed_sum(x, half, round.at(gamma), estimate.disagreement);
    }

    void visit(StateVisit& state) override {
        state("estimate", estimate.value);
        state.keep("estimate_disagreement", estimate.disagreement, "half", half);
    }

    Schedule step;
    OptimizerPtr<Real> optimizer;
    Schedule gamma;
    CompressorPtr<Real> compressor;
    SharedEstimate<Real> estimate;
    Vector<Real> half;
    Vector<Real> change;  ///< scratch space
};

}  // namespace

void add_choco_sgd(Registry& registry) {
    add_peer_algorithm<ChocoSgd>(
        registry, "choco_sgd",
        "CHOCO-SGD (Koloskova, Stich and Jaggi, 2019): H = X − s G(X); X̂ ← X̂ + C(H − X̂); X ← H + γ (W − I) X̂",
        {step_parameter(), optimizer_parameter(), mixing_step_parameter("gamma"), compressor_parameter()});
}

}  // namespace hearsay
