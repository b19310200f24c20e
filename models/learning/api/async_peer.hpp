#pragma once

#include "models/learning/api/step.hpp"
#include "models/network/runtime/reactive_agent.hpp"

namespace hearsay {

/// One event at an asynchronous node. `t` is one more than the number of its updates.
template <class Real>
class Turn final : public Step<Real>, public NodeActions {
public:
    Turn(NodeServices<Real>& services, ReactiveAgent& agent, DrawCounts& draws, const Vector<Real>& x);

    /// Counts an update of x.
    bool count_update() override;
    /// A part of the message in hand.
    Vector<Real>& received(std::size_t part = 0) { return this->read_vector(in_hand(), part); }
    [[nodiscard]] double scalar(std::size_t part = 0) const { return this->read_scalar(in_hand(), part); }

private:
    MessageBuilder builder() override { return draft(); }
    [[nodiscard]] const Message* unsent() const override { return draft_; }
    Time take_work() override;

    const Vector<Real>& x_;
};

/// An algorithm without common rounds, as one node runs it. It is built and copied as a Peer is. Before `on_reset`,
/// x is set back to its start.
template <class Real>
class AsyncPeer : public Role, public EventHandlers<Turn<Real>> {
public:
    /// What the node waits for, should the run stall.
    [[nodiscard]] virtual std::string waits_for() const { return "a message"; }

    Vector<Real> x;  ///< empty at a server's clients
};

/// The second prototype is the server's, and is empty if there is none.
template <class Real>
using AsyncRoles = std::pair<Prototype<AsyncPeer<Real>>, Prototype<AsyncPeer<Real>>>;

template <class Real>
std::unique_ptr<World> make_async_world(RunContext& context, const std::function<AsyncRoles<Real>(Setup&)>& build);

template <template <class> class Algorithm, template <class> class... ServerSide>
void add_async_algorithm(Registry& registry, const char* name, const char* description, const Parameters& parameters) {
    const auto make = []<class Real>(Real, const Settings& settings, RunContext& context) {
        return make_async_world<Real>(context, [&](Setup& setup) {
            AsyncRoles<Real> roles{Prototype<AsyncPeer<Real>>::of(Algorithm<Real>(settings, setup)), {}};
            ((roles.second = Prototype<AsyncPeer<Real>>::of(ServerSide<Real>(settings, setup))), ...);
            return roles;
        });
    };
    add_algorithm(registry, name, description, parameters, make);
}

}  // namespace hearsay
