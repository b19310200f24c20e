#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Consensus final : Peer<Real> {
    using Peer<Real>::x;

    Consensus(const Settings& /*settings*/, Setup& setup) {
        setup.scheduling.needs_gradient = false;
        setup.conserved_sum = "the nodes agree on a value other than the mean";
    }

    void send(Round<Real>& round) override { round.send(x); }
    void update(Round<Real>& round) override { x = round.mix(x); }
    void visit(StateVisit& /*state*/) override {}
};

}  // namespace

void add_consensus(Registry& registry) {
    add_peer_algorithm<Consensus>(registry, "consensus", "Average consensus in synchronous rounds: X ← W X", {});
}

}  // namespace hearsay
