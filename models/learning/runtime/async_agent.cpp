#include <fmt/format.h>

#include "models/learning/api/async_peer.hpp"
#include "models/learning/runtime/learning_world.hpp"

namespace hearsay {

/// Hands events to an asynchronous algorithm. What falls due while the node is away waits for its return.
template <class Real>
class AsyncAgent final : public NodeAgent<Real> {
public:
    AsyncAgent(Session<Real>& session, const Prototype<AsyncPeer<Real>>& prototype, std::uint32_t id)
        : session_(session), is_measured_(!session.topology.has_server || id == session.setup.nodes) {
        this->node = id;
        peer_.copy(prototype, session.kernel.arena());
        if (!is_measured_) return;
        peer_->x = session.problem->start(id);
        session.recorder->enrol(*this);
    }

    void start() override { session_.kernel.signal({}, EventKind::activation, NodeId{this->node}, 1); }

    void handle(const Event& event) override {
        const EventKind kind = event.kind();
        if (kind == EventKind::erasure || kind == EventKind::drop || (has_halted() && !carries_message(kind))) return;
        if (const std::optional<Time> back = session_.presence().away_until(this->node, event.time))
            return postpone(event, *back);
        if (session_.presence().has_forgotten(this->node) && is_measured_) {
            peer_->x = session_.problem->start(this->node);
            session_.buffers.reset(this->node);
            peer_->on_reset();
        }
        Turn<Real> turn(session_, *this);
        try {
            if (kind == EventKind::activation) peer_->on_start(turn);
            if (kind == EventKind::compute) peer_->on_computed(turn);
            if (kind == EventKind::timer && event.peer == NodeId::none) peer_->on_timer(turn, event.detail());
            if (kind == EventKind::timer && event.peer != NodeId::none) peer_->on_presence(turn, index(event.peer));
            if (kind == EventKind::nack) peer_->on_lost(turn, index(event.peer), event.message->phase);
            if (kind == EventKind::delivery) {
                turn.letter_ = {event.message, 1, index(event.peer)};
                peer_->on_message(turn, index(event.peer), event.message->phase);
            }
            if (!is_finite(peer_->x)) throw NotFinite();
        } catch (const NotFinite&) {
            session_.diverge(this->node, this->updates + 1);
        }
    }

    [[nodiscard]] const Vector<Real>& model() const override { return peer_->x; }
    [[nodiscard]] Figures state() const override { return describe_state(this->updates + 1, peer_->x, *peer_); }
    [[nodiscard]] std::optional<std::string> waiting() const override {
        if (!is_measured_ || has_halted()) return std::nullopt;
        return fmt::format("{} {} waits for {}", session_.topology.has_server ? "the server, node" : "node", this->node,
                           peer_->waits_for());
    }

    void visit(StateVisit& state) override {
        state.keep(this->updated_at, this->updates, draws_, posted_, computations_, debt_, peer_->x);
        peer_->visit(state);
    }

private:
    friend class Turn<Real>;

    [[nodiscard]] bool has_halted() const { return is_measured_ && this->updates >= session_.agenda.rounds; }

    void postpone(const Event& event, Time back) {
        if (back == Time::never()) return;
        if (event.kind() == EventKind::timer) return session_.kernel.postpone_timer(event, back);
        if (carries_message(event.kind())) {
            session_.kernel.post(back, event.kind(), event.node, event.peer, *event.message, event.detail());
        } else {
            session_.kernel.signal(back, event.kind(), event.node, event.round(), event.detail());
        }
    }

    Session<Real>& session_;
    Resident<AsyncPeer<Real>> peer_;
    DrawCounts draws_;
    std::uint32_t posted_ = 0;
    std::uint32_t computations_ = 0;
    Time debt_;  ///< for gradients of earlier rounds
    bool is_measured_;
};

template <class Real>
Turn<Real>::Turn(Session<Real>& session, AsyncAgent<Real>& agent)
    : Step<Real>(session, 0, session.kernel.now(), agent.node, agent.updates + 1, agent.draws_), agent_(agent) {}

template <class Real>
Turn<Real>::~Turn() {
    this->session_.kernel.messages().release(this->sheet_.message);
}

template <class Real>
Sheet Turn<Real>::sheet() {
    if (this->sheet_.message == nullptr) {
        own_cost_ = {};
        this->sheet_ = {&this->session_.kernel.messages().acquire(this->round_, 0), &own_cost_};
    }
    return this->sheet_;
}

template <class Real>
Time Turn<Real>::take_debt() {
    return std::exchange(agent_.debt_, {}) + this->session_.take_work(this->node, this->round_, agent_.draws_);
}

template <class Real>
const Heard& Turn<Real>::in_hand() const {
    if (letter_.message == nullptr) throw InputError("the algorithm reads a message outside its message handler");
    return letter_;
}

template <class Real>
void Turn<Real>::post(std::uint32_t receiver, std::uint32_t kind) {
    Session<Real>& session = this->session_;
    const std::optional<std::uint32_t> link = session.topology.graph.link(this->node, receiver);
    if (!link)
        throw InputError(fmt::format("the algorithm posts from node {} to node {}, which is not its neighbour",
                                     this->node, receiver));
    if (kind >= 32) throw InputError("a message's kind must be below 32");
    Message& message = *sheet().message;
    message.phase = kind;
    message.serial = agent_.posted_++;
    seal(message);
    if (session.courier.send(this->node, {std::span(&receiver, 1), *link}, message))
        session.charge(message, own_cost_, 1);
    session.kernel.messages().release(std::exchange(this->sheet_.message, nullptr));
}

template <class Real>
void Turn<Real>::compute() {
    if (agent_.has_halted()) return;
    const Time span = this->session_.presence().compute_time(this->node, ++agent_.computations_) + take_debt();
    this->session_.courier.spend(this->node, Effort::compute, this->now, this->now + span);
    this->session_.kernel.signal(this->now + span, EventKind::compute, NodeId{this->node}, this->round_);
}

template <class Real>
TimerId Turn<Real>::set_timer(Time delay, std::uint32_t tag) {
    if (agent_.has_halted()) return {};
    const Time debt = delay < Time{} ? Time{} : take_debt();
    this->session_.courier.spend(this->node, Effort::compute, this->now, this->now + debt);
    return this->session_.kernel.set_timer(delay + debt, NodeId{this->node}, this->round_, tag);
}

template <class Real>
TimerId Turn<Real>::watch_presence(std::uint32_t neighbour) {
    Presence& presence = this->session_.presence();
    const Time change =
        presence.away_until(neighbour, this->now).value_or(presence.next_departure(neighbour, this->now));
    if (change == Time::never()) return {};
    return this->session_.kernel.set_alarm(change, EventKind::timer, NodeId{this->node}, this->round_, 0,
                                           NodeId{neighbour});
}

template <class Real>
bool Turn<Real>::is_away(std::uint32_t neighbour) const {
    return this->session_.presence().is_away(neighbour);
}

template <class Real>
void Turn<Real>::cancel(TimerId timer) {
    this->session_.kernel.cancel(timer);
}

template <class Real>
bool Turn<Real>::count_update() {
    if (agent_.has_halted()) return false;
    if (!is_finite(agent_.model())) throw NotFinite();
    agent_.updated_at = this->now;
    this->session_.has_worked = true;
    agent_.debt_ = take_debt();
    agent_.draws_ = {};
    agent_.posted_ = 0;
    this->t = this->round_ = ++agent_.updates + 1;
    if (!agent_.is_measured_) return true;
    this->session_.recorder->note_update(agent_.updates);
    this->session_.recorder->count(agent_, agent_.updates);
    if (!agent_.has_halted()) return true;
    this->session_.recorder->halt();
    return false;
}

template <class Real>
void Turn<Real>::count_staleness(double staleness) {
    this->session_.recorder->count_staleness(staleness);
}

template <class Real>
std::span<const std::uint32_t> Turn<Real>::neighbours() const {
    return this->session_.topology.graph.receivers(this->node);
}

template class Turn<float>;
template class Turn<double>;

namespace {

template <class Real>
class AsyncWorld final : public LearningWorld<Real> {
public:
    using LearningWorld<Real>::session;

    AsyncWorld(const Settings& settings, RunContext& context, const std::function<AsyncRoles<Real>(Setup&)>& build)
        : LearningWorld<Real>(settings, context), roles_(build(session.setup)) {
        session.setup.is_asynchronous = true;
        session.courier.serve_asynchronous_agents();
        this->settle(roles_.first.state);
    }

private:
    void spawn_agents() override {
        for (std::uint32_t node = 0; node < session.topology.graph.nodes(); ++node)
            session.kernel.template spawn<AsyncAgent<Real>>(
                session, node < session.setup.nodes ? roles_.first : roles_.second, node);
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
