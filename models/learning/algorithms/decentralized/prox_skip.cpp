#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct ProxSkip final : Peer<Real> {
    using Peer<Real>::x;

    ProxSkip(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          probability(settings["probability"].number()),
          drift(setup.zeros<double>()) {
        setup.conserved_sum = "the corrections D no longer add up to 0";
    }

    void send(Round<Real>& round) override {
        z = x - (round.at(step) * round.gradient(x) + narrowed<Real>(drift));
        if (communicates(round)) {
            round.send(z);
        } else {
            round.set_exchanges(0);
        }
    }

    void update(Round<Real>& round) override {
        x = z;
        if (!communicates(round)) return;
        const Vector<double>& disagreement = round.disagreement(z);
        add_narrowed(x, 0.5, disagreement);
        add_scaled(drift, -probability / 2, disagreement);
    }

    bool communicates(Round<Real>& round) const { return round.shared_random().chance(probability); }

    void visit(StateVisit& state) override {
        state("z", z);
        state("drift", drift);
    }

    Schedule step;
    double probability;
    Vector<double> drift;  ///< D
    Vector<Real> z;
};

}  // namespace

void add_prox_skip(Registry& registry) {
    add_peer_algorithm<ProxSkip>(
        registry, "prox_skip",
        "ProxSkip (Mishchenko, Malinovsky, Stich and Richtárik, 2022): Z = X − s G(X) − D; with probability p all "
        "nodes mix, X ← (I + W)/2 Z, and otherwise X ← Z and nothing is sent; D ← D + p (Z − X)",
        {step_parameter(), {"probability", type::fraction(), "Probability p that a round has communication"}});
}

}  // namespace hearsay
