#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct PushPull final : Peer<Real> {
    using Peer<Real>::x;

    PushPull(const Settings& settings, Setup& setup) : step(settings["step"].schedule()), y(setup.zeros<Real>()), g(y) {
        setup.network.uses_weights = false;
        setup.memory.message_vectors = 2;
        setup.conserved_sum = "the trackers y no longer add up to the gradients";
    }

    void send(Round<Real>& round) override {
        const Vector<Real>& fresh = round.gradient(x);
        y += static_cast<Real>(round.relative_share(round.node)) * (fresh - g);
        g = fresh;
        round.send(x - round.at(step) * y);
        round.send(y / static_cast<Real>(1 + round.neighbours().size()));
    }

    void update(Round<Real>& round) override {
        x = round.sent(0);
        y = round.sent(1);
        const auto letters = round.inbox();
        for (const auto& letter : letters) {
            x += letter.vector(0);
            y += letter.vector(1);
        }
        x /= static_cast<Real>(1 + letters.size());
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

void add_push_pull(Registry& registry) {
    add_peer_algorithm<PushPull>(
        registry, "push_pull",
        "Push-pull for directed graphs (Pu, Shi, Xu and Nedić, 2021): X⁺ = R (X − s Y); Y ← P Y + G(X⁺) − G(X), "
        "where Y starts at G(X). R averages evenly over a node and its in-neighbours, and P splits evenly among a "
        "node and its out-neighbours. Row i of G is weighted by n rᵢ",
        {step_parameter()});
}

}  // namespace hearsay
