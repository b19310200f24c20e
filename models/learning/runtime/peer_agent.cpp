#include <fmt/format.h>

#include "models/learning/api/row_peer.hpp"
#include "models/learning/runtime/learning_world.hpp"

namespace hearsay {
namespace {

template <class Real>
class PeerAgent;

/// The update that opens a task.
struct Update {
    const Mixing* mixing = nullptr;  ///< null if there is none
    std::uint32_t round = 0;
    std::uint32_t exchange = 0;
};

template <class Real>
class PeerWorld final : public LearningWorld<Real> {
public:
    using LearningWorld<Real>::services;

    PeerWorld(const Settings& settings, RunContext& context, const std::function<Prototype<Peer<Real>>(Setup&)>& build)
        : LearningWorld<Real>(settings, context), prototype(build(services.setup)) {
        this->settle(prototype.state);
        if (!services.setup.make_negotiation) return;
        negotiation =
            services.setup.make_negotiation(services, [this](std::uint32_t node) { agent(node).end_negotiation(); });
    }
    PeerWorld(const PeerWorld&) = delete;
    PeerWorld& operator=(const PeerWorld&) = delete;
    ~PeerWorld() override { services.tasks.abandon(); }

    PeerAgent<Real>& agent(std::uint32_t node) {
        return *static_cast<PeerAgent<Real>*>(services.recorder->agents()[node]);
    }

    Prototype<Peer<Real>> prototype;
    std::vector<std::pair<Update, Time>> put_off;  ///< by node, if tasks run together: its task, and when that began
    std::unique_ptr<Negotiation> negotiation;
    std::vector<std::vector<ReceivedMessage>> heard;  ///< one list, or one for each node if tasks overlap
    std::vector<Vector<Real>>
        models_before;  ///< by node: what x was, while the gradients of its update take their time

private:
    void spawn_agents() override {
        const std::uint32_t nodes = services.topology.graph.nodes();
        if (services.setup.is_row_wise) {
            put_off.resize(nodes);
            services.tasks.run_together(nodes, std::bind_front(PeerAgent<Real>::run_together, std::ref(*this)));
        }
        heard.resize(services.tasks.end_later() ? nodes : 1);
        if (services.availability().times_gradients()) models_before.resize(nodes);
        for (std::uint32_t node = 0; node < nodes; ++node)
            services.recorder->enrol(services.kernel.template spawn<PeerAgent<Real>>(*this, node));
        if (negotiation) negotiation->populate();
    }

    void visit_models(StateVisit& state) override {
        LearningWorld<Real>::visit_models(state);
        state.keep("models_before", models_before);
        if (negotiation) negotiation->visit(state);
    }
};

/// A node in synchronous rounds. It computes, and then in each exchange sends, waits for each active in-neighbour, and
/// updates.
///
/// An update and the next send are one task, which starts at the last arrival and is committed when the compute time
/// ends. A node that is away keeps the round clock, so that nobody waits for it, but says and learns nothing.
template <class Real>
class PeerAgent final : public NodeAgent<Real> {
public:
    using NodeAgent<Real>::node;
    using NodeAgent<Real>::updates;

    PeerAgent(PeerWorld<Real>& world, std::uint32_t id) : world_(world) {
        node = id;
        reset();
        exchange_.reserve(exchanges(), services().topology.graph.degree(id));
    }

    void start() override { begin_round({}); }

    void handle(const Event& event) override {
        if (world_.negotiation && belongs_to_negotiation(event)) [[unlikely]] {
            if (event.kind() != events::kErasure && event.kind() != events::kDrop) world_.negotiation->handle(event);
        } else if (event.kind() == events::kActivation) {
            signal_computed(services().availability().compute_time(node, round()));
            exchange_.start_deadline(exchanges(), node);
        } else if (event.kind() == events::kCompute || event.kind() == events::kHalt) {
            go_on_after_computing();
        } else if (exchange_.take(exchanges(), event) && activity_ == Activity::waiting) {
            close_exchange();
        }
    }

    void prepare(const Event& event) const override {
        if (event.kind() == events::kCompute) {
            outbox_.prefetch_message();
            services().transport.medium().prefetch(first_out_link_);
            mixing_->out->prefetch(node, first_out_link_);
            __builtin_prefetch(&mixing_->own[node]);
        } else if (event.kind() == events::kDelivery) {
            __builtin_prefetch(exchange_.entries().data() + exchange_.entries().size());
            // The mixing of a node that has halted may be gone.
            if (exchange_.missing() > 1 || has_halted()) return;
            __builtin_prefetch(&*peer_);
            __builtin_prefetch(x_address_);
            prefetch_values<kLinksFetchedAhead>(mixing_->weights.data() + first_in_link_);
            __builtin_prefetch(&mixing_->own[node]);
            mixing_->in->prefetch(node, first_in_link_);
            outbox_.prefetch_sent();
            for (const InboxEntry& entry : exchange_.entries()) __builtin_prefetch(entry.message());
        }
    }

    void end_negotiation() {
        run_send(0, services().kernel.now());
        has_diverged_ ? services().diverge(node, round()) : transmit();
    }

    /// The tasks of several nodes: first all their updates, and then all their sends.
    static void run_together(PeerWorld<Real>& world, const std::vector<std::uint32_t>& nodes) {
        std::vector<Round<Real>> steps;
        steps.reserve(2 * nodes.size());
        std::vector<Row<Real>> rows;
        for (const std::uint32_t node : nodes) {
            const auto& [update, now] = world.put_off[node];
            PeerAgent& agent = world.agent(node);
            if (update.mixing != nullptr)
                rows.push_back({&*agent.peer_, &steps.emplace_back(agent.open_update(0, now, update))});
        }
        call_by_exchange(rows, &RowPeer<Real>::update_rows);
        for (const Row<Real>& row : rows) world.agent(row.round->node).has_diverged_ = !is_finite(row.peer->x);

        rows.clear();
        for (const std::uint32_t node : nodes) {
            PeerAgent& agent = world.agent(node);
            if (agent.turn_to_sending())
                rows.push_back({&*agent.peer_, &steps.emplace_back(agent.open_send(0, world.put_off[node].second))});
        }
        call_by_exchange(rows, &RowPeer<Real>::send_rows);
        for (const Row<Real>& row : rows) {
            world.agent(row.round->node).write_message([&] {
                if (row.has_diverged) throw NotFinite();
            });
        }
    }

    [[nodiscard]] const Vector<Real>& model() const override {
        return activity_ == Activity::updating ? world_.models_before[node] : peer_->x;
    }

    [[nodiscard]] std::optional<std::string> waiting() const override {
        if (has_halted()) return std::nullopt;
        if (activity_ != Activity::waiting && world_.negotiation)
            return fmt::format("node {} waits for node {} in round {}", node, world_.negotiation->awaited(node),
                               round());
        return fmt::format("node {} {}", node, exchange_.describe_wait(mixing_->in->receivers(node)));
    }

    [[nodiscard]] NamedValues state() const override {
        services().tasks.join(node);
        return describe_state(std::min(round(), services().agenda.rounds), peer_->x, *peer_);
    }

    void visit(StateVisit& state) override {
        if (services().tasks.end_later()) clear_up();
        exchange_.visit(exchanges(), state);
        state.keep("updated_at", this->updated_at, "updates", updates, "counted", counted_, "activity", activity_,
                   "has_diverged", has_diverged_, "is_out_of_round", is_out_of_round_, "has_withdrawn", has_withdrawn_,
                   "exchange_count", exchange_count_, "outbox", outbox_, "draws", draws_, "x", peer_->x);
        peer_->visit(state);
        if (state.loads()) take_mixing(std::min(round(), services().agenda.rounds));
    }

private:
    enum class Activity : std::uint8_t { computing, waiting, updating };

    [[nodiscard]] NodeServices<Real>& services() const { return world_.services; }
    [[nodiscard]] Exchanges& exchanges() const { return *world_.services.exchanges; }
    [[nodiscard]] std::uint32_t round() const { return updates + 1; }
    [[nodiscard]] bool has_halted() const { return updates == services().agenda.rounds; }
    std::vector<ReceivedMessage>& heard() { return world_.heard[services().tasks.end_later() ? node : 0]; }

    static bool belongs_to_negotiation(const Event& event) {
        return carries_message(event.kind()) ? event.message->phase != 0
                                             : event.kind() == events::kActivation && event.detail() != 0;
    }

    void reset() {
        peer_.copy(world_.prototype, services().kernel.arena());
        peer_->x = services().problem->start(node);
        x_address_ = peer_->x.data();
        services().buffers.reset(node);
    }

    void take_mixing(std::uint32_t of_round) {
        mixing_ = &services().mixing->acquire(of_round);
        first_in_link_ = mixing_->in->first_link(node);
        first_out_link_ = mixing_->out->first_link(node);
    }

    [[nodiscard]] Recipients recipients() const {
        const std::uint32_t* links = mixing_->links.empty() ? nullptr : mixing_->links.data() + first_out_link_;
        return {mixing_->out->receivers(node), first_out_link_, links};
    }

    void signal_computed(Time span) {
        services().kernel.signal(services().work_for(node, span), events::kCompute, NodeId{node}, round(),
                                 exchange_.number());
    }

    void begin_round(Update update) {
        const bool is_last = has_halted();
        if (!is_last) take_mixing(round());
        exchange_.open(exchanges(), node, round(), 0, is_last ? 0 : mixing_->in->degree(node));
        is_out_of_round_ = services().availability().is_away(node);
        has_withdrawn_ = false;
        start_task(update, !is_last && !is_out_of_round_);
        services().kernel.signal(services().kernel.now(), is_last ? events::kHalt : events::kActivation, NodeId{node},
                                 is_last ? updates : round());
    }

    void begin_next_exchange(Update update) {
        exchange_.open(exchanges(), node, round(), exchange_.number() + 1, mixing_->in->degree(node));
        start_task(update, true);
        signal_computed({});
    }

    void start_task(Update update, bool sends) {
        activity_ = Activity::computing;
        if (sends) outbox_.prepare(services().kernel.messages(), node, round(), exchange_.number());
        if (!world_.put_off.empty()) [[unlikely]] {
            world_.put_off[node] = {update, services().kernel.now()};
            return services().tasks.put_off(node);
        }
        services().tasks.start(node, [this, update, now = services().kernel.now()](unsigned thread) {
            if (update.mixing != nullptr) run_update(thread, now, update);
            if (turn_to_sending()) run_send(thread, now);
        });
        if (!services().tasks.end_later()) clear_up();
    }

    Round<Real> open_update(unsigned thread, Time now, const Update& update) {
        Round<Real> step(services(), thread, now, node, update.round, draws_, *update.mixing, update.exchange);
        step.heard = heard();
        step.read_back(outbox_);
        if (services().buffers.are_sent() && update.exchange == 0)
            services().buffers.mix(node, step.own_weight, heard());
        return step;
    }

    void run_update(unsigned thread, Time now, const Update& update) {
        Round<Real> step = open_update(thread, now, update);
        peer_->update(step);
        has_diverged_ = !is_finite(peer_->x);
    }

    /// Between a task's update and its send. Returns whether it has a send.
    bool turn_to_sending() {
        if (exchange_.number() == 0) {
            draws_ = {};
            exchange_count_ = 1;
        }
        return outbox_.is_prepared() && !has_diverged_ && !world_.negotiation;
    }

    Round<Real> open_send(unsigned thread, Time now) {
        Round<Real> step(services(), thread, now, node, round(), draws_, *mixing_, exchange_.number(),
                         &exchange_count_);
        step.write_to(outbox_);
        return step;
    }

    template <class Write>
    void write_message(Write write) {
        try {
            write();
            if (services().buffers.are_sent() && exchange_.number() == 0) services().buffers.attach(node, outbox_);
            outbox_.seal();
        } catch (const NotFinite&) {
            has_diverged_ = true;
        }
    }

    void run_send(unsigned thread, Time now) {
        Round<Real> step = open_send(thread, now);
        write_message([&] { peer_->send(step); });
    }

    /// Once a task has ended: lets go of what its update read.
    void clear_up() {
        exchanges().release(heard());
        if (activity_ == Activity::computing) outbox_.forget_sent(services().kernel.messages());
    }

    /// A faulty node's own model is not measured, and other faulty nodes may ruin it. It then sits out the round.
    void restart_faulty_node() {
        reset();
        has_diverged_ = false;
        is_out_of_round_ = true;
    }

    void go_on_after_computing() {
        if (activity_ == Activity::updating) return finish_exchange({});
        if (services().tasks.end_later()) {
            services().tasks.join(node);
            clear_up();
        }
        if (has_diverged_ && services().byzantine.is_faulty(node)) restart_faulty_node();
        if (has_diverged_)
            return services().diverge(node, is_finite(peer_->x) || exchange_.number() > 0 ? round() : updates);
        while (counted_ < updates) {
            services().recorder->count(*this, ++counted_);
            services().mixing->release(counted_);
        }
        if (has_halted()) return services().recorder->halt();
        const Time work = services().take_work(node, round(), draws_);
        if (work > Time{} && !services().availability().is_away(node)) return signal_computed(work);
        if (!world_.negotiation) return transmit();
        const double entry = peer_->negotiation_input(mixing_->own[node]);
        std::isfinite(static_cast<Real>(entry)) ? world_.negotiation->begin(node, round(), entry)
                                                : services().diverge(node, round());
    }

    void transmit() {
        const bool has_no_exchange = outbox_.is_prepared() && exchange_count_ == 0;
        if (has_withdrawn_) {
            outbox_.withdraw(services(), node, {}, round(), exchange_.number());
        } else if (!outbox_.is_prepared() || is_out_of_round_ || has_no_exchange ||
                   services().availability().is_away(node)) {
            outbox_.withdraw(services(), node, recipients(), round(), exchange_.number());
            has_withdrawn_ = true;
        } else {
            outbox_.transmit(services(), recipients(), 1 - mixing_->own[node]);
        }
        activity_ = Activity::waiting;
        if (exchange_.is_complete() || has_no_exchange) close_exchange();
    }

    [[nodiscard]] bool has_more_exchanges() const {
        return !is_out_of_round_ && exchange_.number() + 1 < exchange_count_;
    }

    void close_exchange() {
        std::vector<ReceivedMessage>& terms = heard();
        exchange_.close(exchanges(), mixing_->in->receivers(node), mixing_->weights.data() + first_in_link_,
                        has_more_exchanges(), terms);
        if (exchange_count_ > 0) exchanges().stand_in(node, exchange_.number(), terms);
        for (std::size_t at = 0; exchange_count_ == 0 && at < terms.size(); ++at)
            services().kernel.messages().release(std::exchange(terms[at].message, nullptr));
        if (services().availability().has_churn()) meet_absence();

        const Update update{is_out_of_round_ ? nullptr : mixing_, round(), exchange_.number()};
        const bool may_take_time = !is_out_of_round_ && services().availability().times_gradients();
        may_take_time ? update_in_time(update) : finish_exchange(update);
    }

    /// A node that is away, or is back with its memory wiped, leaves the rest of the round out.
    void meet_absence() {
        const bool has_forgotten = services().availability().has_forgotten(node);
        if (has_forgotten) reset();
        if (!has_forgotten && !services().availability().is_away(node)) return;
        if (has_more_exchanges() && !has_withdrawn_)
            outbox_.withdraw(services(), node, recipients(), round(), exchange_.number() + 1);
        is_out_of_round_ = true;
    }

    /// The update ends only when its gradients have taken their time, so it cannot wait for the next task.
    void update_in_time(const Update& update) {
        world_.models_before[node] = peer_->x;
        run_update(0, services().kernel.now(), update);
        exchanges().release(heard());
        const Time work = services().take_work(node, round(), draws_);
        if (work == Time{}) return finish_exchange({});
        activity_ = Activity::updating;
        signal_computed(work);
    }

    void finish_exchange(const Update& update) {
        if (has_more_exchanges()) return begin_next_exchange(update);
        exchange_.end_round(exchanges(), node);
        this->updated_at = services().kernel.now();
        services().has_worked |= !is_out_of_round_;
        const std::uint32_t last_skipped = exchanges().catches_up() ? exchange_.latest_round(exchanges(), node) - 1 : 0;
        const std::uint32_t last_ended = std::max(round(), last_skipped);
        for (std::uint32_t ended = round(); ended <= last_ended; ++ended) {
            updates = ended;
            services().recorder->note_update(ended);
        }
        begin_round(update);
    }

    // What a delivery touches comes first, in the agent's first cache line.
    Exchange exchange_;
    PeerWorld<Real>& world_;
    Activity activity_ = Activity::computing;
    bool has_diverged_ = false;
    bool is_out_of_round_ = false;  ///< it began the round absent, or has left it
    bool has_withdrawn_ = false;    ///< it has told its neighbours that nothing more comes in this round
    std::uint32_t exchange_count_ = 1;
    const Mixing* mixing_ = nullptr;
    ArenaObject<Peer<Real>> peer_;
    const Real* x_address_ = nullptr;  ///< only for fetching ahead, so it may be out of date
    std::uint32_t first_in_link_ = 0;
    std::uint32_t first_out_link_ = 0;
    Outbox outbox_;
    DrawCounts draws_;
    std::uint32_t counted_ = 0;  ///< of its updates, those that the recorder has seen
};

}  // namespace

template <class Real>
std::unique_ptr<World> make_peer_world(const Settings& settings, RunContext& context,
                                       const std::function<Prototype<Peer<Real>>(Setup&)>& build) {
    return std::make_unique<PeerWorld<Real>>(settings, context, build);
}

template std::unique_ptr<World> make_peer_world(const Settings&, RunContext&,
                                                const std::function<Prototype<Peer<float>>(Setup&)>&);
template std::unique_ptr<World> make_peer_world(const Settings&, RunContext&,
                                                const std::function<Prototype<Peer<double>>(Setup&)>&);

}  // namespace hearsay
