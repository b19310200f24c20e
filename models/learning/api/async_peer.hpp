#pragma once

#include "models/learning/api/step.hpp"
#include "sim/core/simulator.hpp"

namespace hearsay {

template <class Real>
class AsyncAgent;

/// One event at an asynchronous node. `t` is one more than the number of its updates.
template <class Real>
class Turn final : public Step<Real> {
public:
    Turn(NodeServices<Real>& services, AsyncAgent<Real>& agent);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    /// Posts what `send` has gathered, and starts a new message. `kind` is below 32.
    void post(std::uint32_t receiver, std::uint32_t kind = 0);
    /// Calls `on_computed` after the node's compute time. This and a timer are put off by the gradients taken before.
    void compute();
    TimerId set_timer(Time delay, std::uint32_t tag = 0);
    /// Calls `on_presence` when that neighbour next leaves, or returns if it is away now.
    TimerId watch_presence(std::uint32_t neighbour);
    void cancel(TimerId timer);
    [[nodiscard]] bool is_away(std::uint32_t neighbour) const;
    /// Counts an update of x, and returns whether more may follow. After `stop.rounds` the node only answers messages.
    bool count_update();
    /// Adds to the metric `staleness`.
    void count_staleness(double staleness);
    [[nodiscard]] std::span<const std::uint32_t> neighbours() const;

    /// The message in hand.
    Vector<Real>& received(std::size_t part = 0) { return this->read_vector(in_hand(), part); }
    [[nodiscard]] double scalar(std::size_t part = 0) const { return this->read_scalar(in_hand(), part); }

private:
    friend class AsyncAgent<Real>;
    MessageBuilder builder() override;
    /// The time of the gradients that the node has taken, and has not yet spent.
    Time take_debt();
    [[nodiscard]] const ReceivedMessage& in_hand() const;

    AsyncAgent<Real>& agent_;
    ReceivedMessage letter_{};
    MessageCost own_cost_;
};

/// An algorithm without common rounds, as one node runs it. It is built and copied as a Peer is.
template <class Real>
class AsyncPeer : public Role<Real> {
public:
    virtual void on_start(Turn<Real>& turn) = 0;
    virtual void on_message(Turn<Real>& turn, std::uint32_t sender, std::uint32_t kind) = 0;
    virtual void on_timer(Turn<Real>& /*turn*/, std::uint32_t /*tag*/) {}
    virtual void on_computed(Turn<Real>& /*turn*/) {}
    /// A message of this node's was lost, and is not resent.
    virtual void on_lost(Turn<Real>& /*turn*/, std::uint32_t /*receiver*/, std::uint32_t /*kind*/) {}
    /// Follows `watch_presence`.
    virtual void on_presence(Turn<Real>& /*turn*/, std::uint32_t /*neighbour*/) {}
    /// The node has returned with x set back to its start.
    virtual void on_reset() {}
    /// What the node waits for, should the run stall.
    [[nodiscard]] virtual std::string waits_for() const { return "a message"; }

    Vector<Real> x;  ///< empty at a server's clients
};

/// The second prototype is the server's, if `Setup::needs_server`.
template <class Real>
using AsyncRoles = std::pair<Prototype<AsyncPeer<Real>>, Prototype<AsyncPeer<Real>>>;

template <class Real>
std::unique_ptr<World> make_async_world(const Settings& settings, RunContext& context,
                                        const std::function<AsyncRoles<Real>(Setup&)>& build);

template <template <class> class Algorithm, template <class> class... ServerSide>
void add_async_algorithm(Registry& registry, const char* name, const char* description, const Parameters& parameters) {
    add_algorithm(registry, name, description, parameters,
                  []<class Real>(Real, const Settings& settings, RunContext& context) {
                      return make_async_world<Real>(settings, context, [&](Setup& setup) {
                          AsyncRoles<Real> roles{Prototype<AsyncPeer<Real>>::of(Algorithm<Real>(settings, setup)), {}};
                          ((roles.second = Prototype<AsyncPeer<Real>>::of(ServerSide<Real>(settings, setup))), ...);
                          setup.needs_server = sizeof...(ServerSide) > 0;
                          return roles;
                      });
                  });
}

}  // namespace hearsay
