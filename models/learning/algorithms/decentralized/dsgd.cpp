#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Dsgd final : Peer<Real> {
    using Peer<Real>::x;

    Dsgd(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          optimizer(read_optimizer<Real>(settings, setup)),
          compressor(setup.compressor<Real>(settings["compressor"])) {}

    void send(Round<Real>& round) override { round.send(x, *compressor); }
    /// x ← Σ_j W_ij x_j − step · ∇f_i(x)
    void update(Round<Real>& round) override {
        const Vector<Real>& g = round.gradient(x);
        if (optimizer->is_plain()) return round.mix_and_add(x, -round.at(step), g);
        x = round.mix(x);
        round.descend(*optimizer, x, g, round.at(step));
    }
    void visit(StateVisit& /*state*/) override {}

    Schedule step;
    OptimizerPtr<Real> optimizer;
    CompressorPtr<Real> compressor;
};

}  // namespace

void add_dsgd(Registry& registry) {
    add_peer_algorithm<Dsgd>(registry, "dsgd", "Decentralized gradient descent: X ← W X − s G(X)",
                             {step_parameter(), optimizer_parameter(), compressor_parameter()});
}

}  // namespace hearsay
