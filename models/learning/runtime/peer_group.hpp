#pragma once

#include "models/learning/api/all_reduce.hpp"
#include "models/learning/api/node_services.hpp"
#include "models/network/runtime/network_world.hpp"

namespace hearsay {

/// The update that opens a task.
struct Update {
    const Mixing* mixing = nullptr;  ///< null if there is none
    std::uint32_t round = 0;
    std::uint32_t exchange = 0;
};

template <class Real>
class PeerAgent;

/// What the peers of a run share.
template <class Real>
struct PeerGroup {
    PeerAgent<Real>& agent(std::uint32_t node) {
        return *static_cast<PeerAgent<Real>*>(services.kernel.agents()[node]);
    }

    void send(Peer<Real>& peer, Round<Real>& round) {
        if (all_reduces.empty()) return peer.send(round);
        all_reduces[round.node].send(peer, round);
    }
    void update(Peer<Real>& peer, Round<Real>& round) {
        if (all_reduces.empty()) return peer.update(round);
        all_reduces[round.node].update(peer, round);
    }

    NodeServices<Real>& services;
    RecordedWorld& world;
    Roles<Peer<Real>> roles;
    std::unique_ptr<Negotiation> negotiation{};
    /// By node, if tasks run together: its deferred task, and when that began.
    std::vector<std::pair<Update, Time>> deferred{};
    /// One list, or one for each node if tasks overlap.
    std::vector<std::vector<ReceivedMessage>> received{};
    /// By node: what x was, while the gradients of its update take their time. Empty if updates wait for the next task.
    std::vector<Vector<Real>> models_before{};
    std::vector<RingAllReduce<Real>> all_reduces{};  ///< by node, if the algorithm declares them
};

}  // namespace hearsay
