#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct AugDgm final : Peer<Real> {
    using Peer<Real>::x;

    AugDgm(const Settings& settings, Setup& setup) : step(settings["step"].schedule()), y(setup.zeros<Real>()) {
        setup.initial_gradients = 1;
        setup.conserved_sum = "the trackers y no longer add up to the gradients";
    }

    void send(Round<Real>& round) override {
        if (round.exchange == 0) round.set_exchanges(2);
        if (round.exchange == 1 || g.size() == 0) track_gradient(round);
        if (round.exchange == 0) {
            round.send(x - round.at(step) * y);
        } else {
            round.send(y);
        }
    }

    void update(Round<Real>& round) override { (round.exchange == 0 ? x : y) = round.mix(round.sent()); }

    void track_gradient(Round<Real>& round) {
        const Vector<Real>& fresh = round.gradient(x);
        if (g.size() == 0) g.setZero(x.size());
        y += fresh - g;
        g = fresh;
    }

    void visit(StateVisit& state) override {
        state("y", y);
        state("g", g);
    }

    Schedule step;
    Vector<Real> y;
    Vector<Real> g;
};

}  // namespace

void add_aug_dgm(Registry& registry) {
    add_peer_algorithm<AugDgm>(registry, "aug_dgm",
                               "Aug-DGM (Xu, Zhu, Soh and Xie, 2015), in two exchanges: "
                               "X⁺ = W (X − s Y); Y ← W (Y + G(X⁺) − G(X)), where Y starts at G(X)",
                               {step_parameter()});
}

}  // namespace hearsay
