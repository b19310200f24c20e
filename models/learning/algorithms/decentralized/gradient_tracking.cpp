#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct GradientTracking final : Peer<Real> {
    using Peer<Real>::x;

    GradientTracking(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()), y(setup.zeros<Real>()), g(y) {
        setup.memory.message_vectors = 2;
        setup.conserved_sum = "the trackers y no longer add up to the gradients";
    }

    void send(Round<Real>& round) override {
        const Vector<Real>& fresh = round.gradient(x);
        y += fresh - g;
        g = fresh;
        round.send(x);
        round.send(y);
    }

    void update(Round<Real>& round) override {
        round.mix_and_add(x, -round.at(step), y, 0);
        y = round.mix(y, 1);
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

void add_gradient_tracking(Registry& registry) {
    add_peer_algorithm<GradientTracking>(
        registry, "gradient_tracking",
        "Gradient tracking (Nedić, Olshevsky and Shi, 2017; Qu and Li, 2018): X⁺ = W X − s Y; Y ← W Y + G(X⁺) − G(X)",
        {step_parameter()});
}

}  // namespace hearsay
