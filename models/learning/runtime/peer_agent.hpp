#pragma once

#include <fmt/format.h>

#include "models/learning/api/node_services.hpp"
#include "models/learning/api/row_peer.hpp"
#include "models/learning/runtime/peer_group.hpp"
#include "models/network/runtime/network_world.hpp"

namespace hearsay {

/// A node in synchronous rounds. It computes, and then in each exchange sends, waits for each active in-neighbour, and
/// updates.
///
/// An update and the next send are one task, which starts at the last arrival and is committed when the compute time
/// ends. A node that is away keeps the round clock, so that nobody waits for it, but says and learns nothing.
template <class Real>
class PeerAgent final : public Agent, public NodeProgress {
public:
    PeerAgent(PeerGroup<Real>& group, std::uint32_t id) : NodeProgress{.node = id}, group_(group) {
        reset();
        const Topology& topology = services().network.topology;
        if (!topology.contacts) exchange_.reserve(exchanges(), topology.graph.degree(id));
    }

    void start() override { begin_round({}); }

    void handle(const Event& event) override {
        if (group_.negotiation && belongs_to_negotiation(event)) [[unlikely]] {
            if (event.kind() != events::kErasure && event.kind() != events::kDrop) group_.negotiation->handle(event);
        } else if (event.kind() == events::kActivation) {
            if (activity_ == Activity::resting) [[unlikely]]
                end_rest();
            signal_computed(services().availability().compute_time(node, round()));
            exchange_.start_deadline(exchanges(), node);
        } else if (event.kind() == events::kCompute || event.kind() == events::kHalt) {
            on_computed();
        } else {
            const bool is_complete =
                exchange_.take(exchanges(), event) || (exchanges().has_own_condition() && is_made_enough_by(event));
            if (is_complete && activity_ == Activity::waiting) close_exchange();
        }
    }

    // Most deliveries touch only the agent's first line and the end of its inbox.
    void prepare_early(const Event& event) const override {
        const std::span<const InboxEntry> entries = exchange_.entries();
        if (event.kind() == events::kDelivery) __builtin_prefetch(entries.data() + entries.size());
        if (event.kind() == events::kDelivery && exchange_.missing() > 1) return;
        prefetch_bytes(this, sizeof(*this) + sizeof(Peer<Real>));
        if (event.kind() == events::kDelivery) __builtin_prefetch(entries.data());
    }

    void prepare(const Event& event) const override {
        const bool is_last_delivery = event.kind() == events::kDelivery && exchange_.missing() <= 1;
        if (activity_ == Activity::resting) __builtin_prefetch(x_address_);
        // The mixing of a node that has halted may be gone.
        if ((event.kind() != events::kCompute && !is_last_delivery) || has_halted()) return;
        // A send that follows its update at once is scheduled too late for a hint of its own.
        transport().medium().prefetch(first_out_link_ < mixing_->links.size() ? mixing_->links[first_out_link_]
                                                                              : first_out_link_);
        mixing_->out->prefetch(node, first_out_link_);
        __builtin_prefetch(&mixing_->own[node]);
        if (!is_last_delivery) {
            if (exchanges().period() > Time{}) __builtin_prefetch(x_address_);
            return outbox_.prefetch_message();
        }
        __builtin_prefetch(x_address_);
        prefetch_values<kLinksFetchedAhead>(mixing_->weights_from(first_in_link_));
        if (mixing_->in != mixing_->out) mixing_->in->prefetch(node, first_in_link_);
        outbox_.prefetch_sent();
        for (const InboxEntry& entry : exchange_.entries()) __builtin_prefetch(entry.message());
        __builtin_prefetch(event.message->payload.begin());
    }

    void end_negotiation() {
        run_send(0, services().kernel.now());
        if (has_diverged_) return services().diverge(node, round());
        transmit();
    }

    /// The tasks of several nodes: first all their updates, and then all their sends.
    static void run_together(PeerGroup<Real>& group, const std::vector<std::uint32_t>& nodes) {
        std::vector<Round<Real>> steps;
        steps.reserve(2 * nodes.size());
        std::vector<Row<Real>> rows;
        for (const std::uint32_t node : nodes) {
            const auto& [update, now] = group.deferred[node];
            PeerAgent& agent = group.agent(node);
            if (update.mixing != nullptr)
                rows.push_back({&*agent.peer_, &steps.emplace_back(agent.open_update(0, now, update))});
        }
        call_by_exchange(rows, &RowPeer<Real>::update_rows);
        for (const Row<Real>& row : rows) {
            PeerAgent& agent = group.agent(row.round->node);
            agent.has_diverged_ = row.has_diverged;
            agent.end_update(*row.round);
            group.services.reports.commit(agent.node);
        }

        rows.clear();
        for (const std::uint32_t node : nodes) {
            PeerAgent& agent = group.agent(node);
            if (agent.begin_sending())
                rows.push_back({&*agent.peer_, &steps.emplace_back(agent.open_send(0, group.deferred[node].second))});
        }
        call_by_exchange(rows, &RowPeer<Real>::send_rows);
        for (const Row<Real>& row : rows) {
            group.agent(row.round->node).write_message([&] {
                if (row.has_diverged) throw NotFinite();
            });
            group.agent(row.round->node).ends_run_ |= row.round->ends_run();
        }
    }

    [[nodiscard]] const Vector<Real>& model() const {
        return activity_ == Activity::updating ? group_.models_before[node] : peer_->x;
    }

    [[nodiscard]] std::optional<std::string> waiting() const override {
        if (has_halted()) return std::nullopt;
        if (activity_ != Activity::waiting && group_.negotiation)
            return fmt::format("node {} waits for node {} in round {}", node, group_.negotiation->awaited(node),
                               round());
        return fmt::format("node {} {}", node, exchange_.describe_wait(mixing_->in->receivers(node)));
    }

    [[nodiscard]] NamedValues state() const override {
        services().tasks.join(node);
        return describe_state(*peer_, std::min(round(), services().stop.rounds),
                              Numbers(peer_->x.begin(), peer_->x.end()));
    }

    void visit(StateVisit& state) override {
        if (services().tasks.end_later()) release_inputs();
        exchange_.visit(exchanges(), state);
        state.keep("updated_at", updated_at, "updates", updates, "counted", counted_, "activity", activity_,
                   "has_diverged", has_diverged_, "is_out_of_round", is_out_of_round_, "has_withdrawn", has_withdrawn_,
                   "ends_run", ends_run_, "exchange_count", exchange_count_, "outbox", outbox_, "draws", draws_, "x",
                   peer_->x, "algorithm", *peer_);
        if (state.loads()) take_mixing(std::min(round(), services().stop.rounds));
    }

private:
    enum class Activity : std::uint8_t { computing, waiting, updating, resting };

    [[nodiscard]] NodeServices<Real>& services() const { return group_.services; }
    [[nodiscard]] Exchanges& exchanges() const { return group_.world.network.exchanges; }
    [[nodiscard]] Transport& transport() const { return group_.world.network.transport; }
    [[nodiscard]] std::uint32_t round() const { return updates + 1; }
    [[nodiscard]] bool has_halted() const { return updates == group_.world.stop.rounds; }
    std::vector<ReceivedMessage>& received() { return group_.received[services().tasks.end_later() ? node : 0]; }

    static bool belongs_to_negotiation(const Event& event) {
        return carries_message(event.kind()) ? event.message->phase != 0
                                             : event.kind() == events::kActivation && event.detail() != 0;
    }

    void reset() {
        peer_.copy(group_.roles.at(node, services().setup.scheduling.role_of), services().kernel.arena());
        peer_->x = services().problem->start(node);
        x_address_ = peer_->x.data();
        services().forget(node);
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
        services().kernel.signal(services().network.work_for(node, span), events::kCompute, NodeId{node}, round(),
                                 exchange_.number());
    }

    void begin_round(Update update) {
        const bool is_last = has_halted();
        if (!is_last) take_mixing(round());
        exchange_.open(exchanges(), node, round(), 0, is_last ? 0 : mixing_->in->degree(node), exchanges().wait_for());
        has_withdrawn_ = false;
        if (exchanges().period() > Time{} && !is_last && exchanges().start_of(round()) > services().kernel.now())
            [[unlikely]]
            return rest(update);
        is_out_of_round_ = services().availability().is_away(node);
        start_task(update, !is_last && !is_out_of_round_);
        services().kernel.signal(services().kernel.now(), is_last ? events::kHalt : events::kActivation, NodeId{node},
                                 is_last ? updates : round());
    }

    /// Until the round's start by `period`. The last round's update runs now, and the send then.
    void rest(Update update) {
        start_task(update, false);
        activity_ = Activity::resting;
        const std::uint64_t cause = services().kernel.attribute_to(0);  // the clock starts this round, and no event
        services().kernel.signal(exchanges().start_of(round()), events::kActivation, NodeId{node}, round());
        services().kernel.attribute_to(cause);
    }

    void end_rest() {
        activity_ = Activity::computing;
        join_task();
        count_updates();
        is_out_of_round_ = services().availability().is_away(node);
        start_task({}, !is_out_of_round_);
    }

    void join_task() {
        if (!services().tasks.end_later()) return;
        services().tasks.join(node);
        release_inputs();
    }

    void count_updates() {
        while (counted_ < updates && !has_diverged_) {
            group_.world.recorder->count(*this, ++counted_);
            services().mixing->release(counted_);
        }
    }

    void begin_next_exchange(Update update) {
        exchange_.open(exchanges(), node, round(), exchange_.number() + 1, mixing_->in->degree(node),
                       exchanges().wait_for());
        start_task(update, true);
        signal_computed({});
    }

    void start_task(Update update, bool sends) {
        activity_ = Activity::computing;
        if (sends) outbox_.prepare(services().kernel.messages(), node, round(), exchange_.number());
        if (!group_.deferred.empty()) [[unlikely]] {
            group_.deferred[node] = {update, services().kernel.now()};
            return services().tasks.defer(node);
        }
        services().tasks.start(node, [this, update, now = services().kernel.now()](unsigned thread) {
            if (update.mixing != nullptr) {
                run_update(thread, now, update);
                services().reports.commit(node);
            }
            if (begin_sending()) run_send(thread, now);
        });
        if (!services().tasks.end_later()) release_inputs();
    }

    Round<Real> open_update(unsigned thread, Time now, const Update& update) {
        Round<Real> step(services(), thread, now, node, update.round, draws_, *update.mixing, update.exchange);
        step.heard = received();
        step.read_back(outbox_);
        if (services().buffers.are_sent() && update.exchange == 0)
            services().buffers.mix(node, step.own_weight, received());
        return step;
    }

    void run_update(unsigned thread, Time now, const Update& update) {
        Round<Real> step = open_update(thread, now, update);
        try {
            group_.update(*peer_, step);
        } catch (const NotFinite&) {
            has_diverged_ = true;
        }
        end_update(step);
    }

    void end_update(const Round<Real>& step) {
        has_diverged_ |= !is_finite(peer_->x);
        ends_run_ |= step.ends_run();
    }

    /// Between a task's update and its send. Returns whether it has a send.
    bool begin_sending() {
        if (exchange_.number() == 0) {
            draws_ = {};
            exchange_count_ = 1;
        }
        return outbox_.is_prepared() && !has_diverged_ && !group_.negotiation;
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
        write_message([&] { group_.send(*peer_, step); });
        ends_run_ |= step.ends_run();
    }

    /// Once a task has ended: releases what its update read.
    void release_inputs() {
        exchanges().release(received());
        if (activity_ == Activity::computing || activity_ == Activity::resting)
            outbox_.forget_sent(services().kernel.messages());
    }

    /// A faulty node's own model is not measured, and other faulty nodes may ruin it. It then sits out the round.
    void restart_faulty_node() {
        reset();
        has_diverged_ = false;
        is_out_of_round_ = true;
    }

    void on_computed() {
        if (activity_ == Activity::updating) return finish_exchange({});
        join_task();
        if (has_diverged_ && services().byzantine.is_faulty(node)) restart_faulty_node();
        if (has_diverged_)
            return services().diverge(node, is_finite(peer_->x) || exchange_.number() > 0 ? round() : updates);
        count_updates();
        if (ends_run_) return group_.world.end_by_protocol();
        if (has_halted()) return group_.world.recorder->halt();
        const Time work = services().take_work(node, round(), draws_);
        if (work > Time{} && !services().availability().is_away(node)) return signal_computed(work);
        if (!group_.negotiation) return transmit();
        const double input = peer_->negotiation_input(mixing_->own[node]);
        if (!std::isfinite(static_cast<Real>(input))) return services().diverge(node, round());
        group_.negotiation->begin(node, round(), input);
    }

    bool is_made_enough_by(const Event& event) {
        return activity_ == Activity::waiting && exchange_.is_current(event) && has_enough();
    }

    [[nodiscard]] bool has_enough() {
        if (is_out_of_round_) return false;
        const std::vector<ReceivedMessage> arrived =
            exchange_.arrived(mixing_->in->receivers(node), mixing_->weights_from(first_in_link_));
        DrawCounts draws = draws_;
        Round<Real> step(services(), 0, services().kernel.now(), node, round(), draws, *mixing_, exchange_.number());
        step.heard = arrived;
        return !arrived.empty() && peer_->is_enough(step);
    }

    void transmit() {
        services().reports.commit(node);
        const bool has_no_exchange = outbox_.is_prepared() && exchange_count_ == 0;
        if (has_withdrawn_) {
            outbox_.withdraw(transport(), node, {}, round(), exchange_.number());
        } else if (!outbox_.is_prepared() || is_out_of_round_ || has_no_exchange ||
                   services().availability().is_away(node)) {
            outbox_.withdraw(transport(), node, recipients(), round(), exchange_.number());
            has_withdrawn_ = true;
        } else {
            outbox_.transmit(transport(), recipients(), 1 - mixing_->own[node]);
        }
        activity_ = Activity::waiting;
        const bool is_complete = exchange_.is_complete() || has_no_exchange;
        if (is_complete || (exchanges().has_own_condition() && has_enough())) close_exchange();
    }

    [[nodiscard]] bool has_more_exchanges() const {
        return !is_out_of_round_ && exchange_.number() + 1 < exchange_count_;
    }

    void close_exchange() {
        std::vector<ReceivedMessage>& terms = received();
        exchange_.close(exchanges(), mixing_->in->receivers(node), mixing_->weights_from(first_in_link_),
                        has_more_exchanges(), terms);
        if (exchanges().keeps_late()) exchanges().substitute_late(node, exchange_.number(), terms);
        if (exchange_count_ > 0) exchanges().substitute_missing(node, exchange_.number(), terms);
        for (std::size_t at = 0; exchange_count_ == 0 && at < terms.size(); ++at)
            services().kernel.messages().release(std::exchange(terms[at].message, nullptr));
        if (exchanges().may_have_gaps())
            outbox_.cover_gaps(terms, mixing_->out->receivers(node), services().kernel.messages());
        if (services().availability().has_churn()) handle_absence();

        const Update update{is_out_of_round_ ? nullptr : mixing_, round(), exchange_.number()};
        if (!is_out_of_round_ && !group_.models_before.empty()) return update_in_time(update);
        finish_exchange(update);
    }

    /// A node that is away, or is back with its memory wiped, leaves the rest of the round out.
    void handle_absence() {
        const bool has_forgotten = services().availability().has_forgotten(node);
        if (has_forgotten) reset();
        if (!has_forgotten && !services().availability().is_away(node)) return;
        if (has_more_exchanges() && !has_withdrawn_)
            outbox_.withdraw(transport(), node, recipients(), round(), exchange_.number() + 1);
        is_out_of_round_ = true;
    }

    /// An update whose gradients take time, or that may end the run, cannot wait for the next task.
    void update_in_time(const Update& update) {
        group_.models_before[node] = peer_->x;
        run_update(0, services().kernel.now(), update);
        exchanges().release(received());
        const Time work = services().take_work(node, round(), draws_);
        if (work == Time{}) return finish_exchange({});
        activity_ = Activity::updating;
        signal_computed(work);
    }

    /// Without a deadline, the neighbours would otherwise wait for the node in a round that it skips.
    void announce_skipping(std::uint32_t skipped) {
        for (const std::uint32_t receiver : services().mixing->acquire(skipped).out->receivers(node))
            transport().send_silence(node, receiver, skipped, 0, services().kernel.now());
    }

    void finish_exchange(const Update& update) {
        if (update.mixing == nullptr) services().reports.commit(node);
        if (has_more_exchanges()) return begin_next_exchange(update);
        exchange_.end_round(exchanges(), node);
        updated_at = services().kernel.now();
        services().has_worked |= !is_out_of_round_;
        const std::uint32_t last_skipped = exchanges().catches_up() ? exchange_.latest_round(exchanges(), node) - 1 : 0;
        const std::uint32_t last_ended = std::max(round(), last_skipped);
        for (std::uint32_t skipped = round() + 1; skipped <= last_ended && !exchanges().has_deadline(); ++skipped)
            announce_skipping(skipped);
        for (std::uint32_t ended = round(); ended <= last_ended; ++ended) {
            updates = ended;
            group_.world.recorder->note_update(ended);
        }
        if (ends_run_ && !has_diverged_) return group_.world.end_by_protocol();
        begin_round(update);
    }

    // What a delivery touches comes first, in the agent's first cache line.
    Exchange exchange_;
    PeerGroup<Real>& group_;
    Activity activity_ = Activity::computing;
    bool has_diverged_ = false;
    bool is_out_of_round_ = false;  ///< it began the round absent, or has left it
    bool has_withdrawn_ = false;    ///< it has told its neighbours that nothing more comes in this round
    bool ends_run_ = false;
    std::uint32_t exchange_count_ = 1;
    std::uint32_t counted_ = 0;  ///< of its updates, those that the recorder has seen
    const Mixing* mixing_ = nullptr;
    ArenaObject<Peer<Real>> peer_;
    const Real* x_address_ = nullptr;  ///< only for prefetching, so it may be out of date
    std::uint32_t first_in_link_ = 0;
    std::uint32_t first_out_link_ = 0;
    Outbox outbox_;
    DrawCounts draws_;
};

}  // namespace hearsay
