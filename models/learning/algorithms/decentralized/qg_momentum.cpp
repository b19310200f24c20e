#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct QgMomentum final : Peer<Real> {
    using Peer<Real>::x;

    QgMomentum(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          beta(static_cast<Real>(settings["momentum"].number())),
          m(setup.zeros<Real>()) {}

    void send(Round<Real>& round) override { round.send(x - round.at(step) * (beta * m + round.gradient(x))); }

    void update(Round<Real>& round) override {
        const Vector<Real>& next = round.mix(round.sent());
        m = beta * m + (1 - beta) / round.at(step) * (x - next);
        x = next;
    }

    void visit(StateVisit& state) override { state("m", m); }

    Schedule step;
    Real beta;
    Vector<Real> m;
};

}  // namespace

void add_qg_momentum(Registry& registry) {
    add_peer_algorithm<QgMomentum>(
        registry, "qg_momentum",
        "Quasi-global momentum (Lin, Karimireddy, Stich and Jaggi, 2021): "
        "X⁺ = W (X − s (β M + G(X))); M ← β M + (1 − β)(X − X⁺)/s",
        {step_parameter(), {"momentum", type::probability(), "Momentum coefficient β", "0.9"}});
}

}  // namespace hearsay
