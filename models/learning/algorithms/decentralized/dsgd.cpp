#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Dsgd final : Peer<Real> {
    using Peer<Real>::x;

    Dsgd(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          compressor(settings["compressor"].make(kCompressor<Real>, setup.dimension)) {}

    void send(Round<Real>& round) override { round.send(x, *compressor); }
    /// x ← Σ_j W_ij x_j − step · ∇f_i(x)
    void update(Round<Real>& round) override { round.mix_and_add(x, -round.at(step), round.gradient(x)); }
    void visit(StateVisit& /*state*/) override {}

    Schedule step;
    CompressorPtr<Real> compressor;
};

}  // namespace

void add_dsgd(Registry& registry) {
    add_peer_algorithm<Dsgd>(registry, "dsgd", "Decentralized gradient descent: X ← W X − s G(X)",
                             {step_parameter(), compressor_parameter()});
}

}  // namespace hearsay
