#include <fmt/format.h>

#include "models/learning/api/async_peer.hpp"
#include "models/learning/runtime/learning_world.hpp"

namespace hearsay {

/// Hands events to an asynchronous algorithm. What falls due while the node is away waits for its return.
template <class Real>
class AsyncAgent final : public NodeAgent<Real> {
public:
    AsyncAgent(NodeServices<Real>& services, const Prototype<AsyncPeer<Real>>& prototype, std::uint32_t id)
        : services_(services), is_measured_(!services.topology.servers || id == services.setup.nodes) {
        this->node = id;
        peer_.copy(prototype, services.kernel.arena());
        if (!is_measured_) return;
        peer_->x = services.problem->start(id);
        services.recorder->enrol(*this);
    }

    void start() override { services_.kernel.signal({}, events::kActivation, NodeId{this->node}, 1); }

    void handle(const Event& event) override {
        const EventKind kind = event.kind();
        if (kind == events::kErasure || kind == events::kDrop || (has_halted() && !carries_message(kind))) return;
        if (const std::optional<Time> back = services_.availability().away_until(this->node, event.time))
            return postpone(event, *back);
        if (services_.availability().has_forgotten(this->node) && is_measured_) {
            peer_->x = services_.problem->start(this->node);
            services_.buffers.reset(this->node);
            peer_->on_reset();
        }
        Turn<Real> turn(services_, *this);
        try {
            if (kind == events::kActivation) peer_->on_start(turn);
            if (kind == events::kCompute) peer_->on_computed(turn);
            if (kind == events::kTimer && event.peer == NodeId::none) peer_->on_timer(turn, event.detail());
            if (kind == events::kTimer && event.peer != NodeId::none) peer_->on_presence(turn, index(event.peer));
            if (kind == events::kNack) peer_->on_lost(turn, index(event.peer), event.message->phase);
            if (kind == events::kDelivery) {
                turn.letter_ = {event.message, 1, index(event.peer)};
                peer_->on_message(turn, index(event.peer), event.message->phase);
            }
            if (!is_finite(peer_->x)) throw NotFinite();
        } catch (const NotFinite&) {
            services_.diverge(this->node, this->updates + 1);
        }
    }

    [[nodiscard]] const Vector<Real>& model() const override { return peer_->x; }
    [[nodiscard]] NamedValues state() const override { return describe_state(this->updates + 1, peer_->x, *peer_); }
    [[nodiscard]] std::optional<std::string> waiting() const override {
        if (!is_measured_ || has_halted()) return std::nullopt;
        return fmt::format("{} {} waits for {}", services_.topology.servers ? "the server, node" : "node", this->node,
                           peer_->waits_for());
    }

    void visit(StateVisit& state) override {
        state.keep("updated_at", this->updated_at, "updates", this->updates, "draws", draws_, "posted", posted_,
                   "computations", computations_, "debt", debt_, "x", peer_->x);
        peer_->visit(state);
    }

private:
    friend class Turn<Real>;

    [[nodiscard]] bool has_halted() const { return is_measured_ && this->updates >= services_.agenda.rounds; }

    void postpone(const Event& event, Time back) {
        if (back == Time::never()) return;
        if (event.kind() == events::kTimer) return services_.kernel.postpone_timer(event, back);
        if (carries_message(event.kind())) {
            services_.kernel.post(back, event.kind(), event.node, event.peer, *event.message, event.detail());
        } else {
            services_.kernel.signal(back, event.kind(), event.node, event.round(), event.detail());
        }
    }

    NodeServices<Real>& services_;
    ArenaObject<AsyncPeer<Real>> peer_;
    DrawCounts draws_;
    std::uint32_t posted_ = 0;
    std::uint32_t computations_ = 0;
    Time debt_;  ///< for gradients of earlier rounds
    bool is_measured_;
};

template <class Real>
Turn<Real>::Turn(NodeServices<Real>& services, AsyncAgent<Real>& agent)
    : Step<Real>(services, 0, services.kernel.now(), agent.node, agent.updates + 1, agent.draws_), agent_(agent) {}

template <class Real>
Turn<Real>::~Turn() {
    this->services_.kernel.messages().release(this->builder_.message);
}

template <class Real>
MessageBuilder Turn<Real>::builder() {
    if (this->builder_.message == nullptr) {
        own_cost_ = {};
        this->builder_ = {&this->services_.kernel.messages().acquire(this->round_, 0), &own_cost_};
    }
    return this->builder_;
}

template <class Real>
Time Turn<Real>::take_debt() {
    return std::exchange(agent_.debt_, {}) + this->services_.take_work(this->node, this->round_, agent_.draws_);
}

template <class Real>
const ReceivedMessage& Turn<Real>::in_hand() const {
    if (letter_.message == nullptr) throw InputError("the algorithm reads a message outside its message handler");
    return letter_;
}

template <class Real>
void Turn<Real>::post(std::uint32_t receiver, std::uint32_t kind) {
    NodeServices<Real>& services = this->services_;
    const std::optional<std::uint32_t> link = services.topology.graph.link(this->node, receiver);
    if (!link)
        throw InputError(fmt::format("the algorithm posts from node {} to node {}, which is not its neighbour",
                                     this->node, receiver));
    if (kind >= 32) throw InputError("a message's kind must be below 32");
    Message& message = *builder().message;
    message.phase = kind;
    message.serial = agent_.posted_++;
    seal(message);
    if (services.transport.send(this->node, {std::span(&receiver, 1), *link}, message))
        services.charge(message, own_cost_, 1);
    services.kernel.messages().release(std::exchange(this->builder_.message, nullptr));
}

template <class Real>
void Turn<Real>::compute() {
    if (agent_.has_halted()) return;
    const Time span = this->services_.availability().compute_time(this->node, ++agent_.computations_) + take_debt();
    this->services_.transport.spend(this->node, Effort::compute, this->now, this->now + span);
    this->services_.kernel.signal(this->now + span, events::kCompute, NodeId{this->node}, this->round_);
}

template <class Real>
TimerId Turn<Real>::set_timer(Time delay, std::uint32_t tag) {
    if (agent_.has_halted()) return {};
    const Time debt = delay < Time{} ? Time{} : take_debt();
    this->services_.transport.spend(this->node, Effort::compute, this->now, this->now + debt);
    return this->services_.kernel.set_timer(delay + debt, NodeId{this->node}, this->round_, tag);
}

template <class Real>
TimerId Turn<Real>::watch_presence(std::uint32_t neighbour) {
    Availability& availability = this->services_.availability();
    const Time change =
        availability.away_until(neighbour, this->now).value_or(availability.next_departure(neighbour, this->now));
    if (change == Time::never()) return {};
    return this->services_.kernel.set_alarm(change, events::kTimer, NodeId{this->node}, this->round_, 0,
                                            NodeId{neighbour});
}

template <class Real>
bool Turn<Real>::is_away(std::uint32_t neighbour) const {
    return this->services_.availability().is_away(neighbour);
}

template <class Real>
void Turn<Real>::cancel(TimerId timer) {
    this->services_.kernel.cancel(timer);
}

template <class Real>
bool Turn<Real>::count_update() {
    if (agent_.has_halted()) return false;
    if (!is_finite(agent_.model())) throw NotFinite();
    agent_.updated_at = this->now;
    this->services_.has_worked = true;
    agent_.debt_ = take_debt();
    agent_.draws_ = {};
    agent_.posted_ = 0;
    this->t = this->round_ = ++agent_.updates + 1;
    if (!agent_.is_measured_) return true;
    this->services_.recorder->note_update(agent_.updates);
    this->services_.recorder->count(agent_, agent_.updates);
    if (!agent_.has_halted()) return true;
    this->services_.recorder->halt();
    return false;
}

template <class Real>
void Turn<Real>::count_staleness(double staleness) {
    this->services_.recorder->count_staleness(staleness);
}

template <class Real>
std::span<const std::uint32_t> Turn<Real>::neighbours() const {
    return this->services_.topology.graph.receivers(this->node);
}

template class Turn<float>;
template class Turn<double>;

namespace {

template <class Real>
class AsyncWorld final : public LearningWorld<Real> {
public:
    using LearningWorld<Real>::services;

    AsyncWorld(const Settings& settings, RunContext& context, const std::function<AsyncRoles<Real>(Setup&)>& build)
        : LearningWorld<Real>(settings, context), roles_(build(services.setup)) {
        services.setup.is_asynchronous = true;
        services.transport.serve_asynchronous_agents();
        this->settle(roles_.first.state);
    }

private:
    void spawn_agents() override {
        for (std::uint32_t node = 0; node < services.topology.graph.nodes(); ++node)
            services.kernel.template spawn<AsyncAgent<Real>>(
                services, node < services.setup.nodes ? roles_.first : roles_.second, node);
    }

    AsyncRoles<Real> roles_;
};

}  // namespace

template <class Real>
std::unique_ptr<World> make_async_world(const Settings& settings, RunContext& context,
                                        const std::function<AsyncRoles<Real>(Setup&)>& build) {
    return std::make_unique<AsyncWorld<Real>>(settings, context, build);
}

template std::unique_ptr<World> make_async_world(const Settings&, RunContext&,
                                                 const std::function<AsyncRoles<float>(Setup&)>&);
template std::unique_ptr<World> make_async_world(const Settings&, RunContext&,
                                                 const std::function<AsyncRoles<double>(Setup&)>&);

}  // namespace hearsay
