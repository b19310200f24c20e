#pragma once

#include "models/learning/api/step.hpp"
#include "models/network/runtime/reactive_agent.hpp"

namespace hearsay {

/// One event at an asynchronous node. `t` is one more than the number of its updates.
template <class Real>
class Turn final : public Step<Real>, public NodeActions {
public:
    Turn(NodeServices<Real>& services, ReactiveAgent& agent, DrawCounts& draws, const Vector<Real>& x,
         Vector<Real>* shared_model);

    /// Counts an update of x.
    bool count_update() override;
    void mark_done() override;
    /// W_ij, where i is this node. The algorithm must declare that it `reads_weights`.
    [[nodiscard]] double weight_of(std::uint32_t neighbour) const;
    /// A part of the message in hand.
    Vector<Real>& received(std::size_t part = 0) { return this->read_vector(in_hand(), part); }
    [[nodiscard]] double scalar(std::size_t part = 0) const { return this->read_scalar(in_hand(), part); }

    /// Whether it has counted an update past `stop.rounds`.
    bool has_excess_update = false;

private:
    MessageBuilder builder() override { return draft(); }
    [[nodiscard]] const Message* unsent() const override { return draft_; }
    Time take_work() override;

    const Vector<Real>& x_;
    Vector<Real>* shared_model_;  ///< that is measured if the nodes share their rounds; otherwise null
};

/// An algorithm without common rounds, as one node runs it. It is built and copied as a Peer is. Before `on_reset`,
/// x is set back to its start.
template <class Real>
class AsyncPeer : public Role, public EventHandlers<Turn<Real>> {
public:
    Vector<Real> x;  ///< empty at a server's clients
};

template <class Real>
std::unique_ptr<World> make_async_world(RunContext& context,
                                        const std::function<Roles<AsyncPeer<Real>>(Setup&)>& build);

/// Of two classes, the first is the clients' and the second the server's, unless a constructor sets `role_of`.
template <template <class> class... Classes>
void add_async_algorithm(Registry& registry, const char* name, const char* description, const Parameters& parameters) {
    const auto make = []<class Real>(Real, const Settings& settings, RunContext& context) {
        return make_async_world<Real>(context, [&](Setup& setup) {
            if ((defines_link_handlers<Classes<Real>, AsyncPeer<Real>> || ...))
                setup.network.link_interest = LinkInterest::waits;
            return Roles<AsyncPeer<Real>>::template of<Classes<Real>...>(settings, setup);
        });
    };
    add_algorithm(registry, name, description, parameters, make);
}

}  // namespace hearsay
