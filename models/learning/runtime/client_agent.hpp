#pragma once

#include "models/learning/api/server.hpp"
#include "models/learning/runtime/learning_world.hpp"
#include "models/learning/runtime/server_tree.hpp"
#include "models/network/runtime/responder.hpp"

namespace hearsay {

/// Runs a Client. It computes an answer to each of the server's questions, and sends it after the compute time.
template <class Real>
class ClientAgent final : public Agent {
public:
    ClientAgent(LearningWorld<Real>& world, const ServerTree& tree, const Prototype<Client<Real>>& prototype,
                std::uint32_t node)
        : world_(world),
          tree_(tree),
          prototype_(prototype),
          responder_(world.network, node, world.network.topology.parent(node)),
          node_(node) {
        client_.copy(prototype, world.network.kernel.arena());
    }

    void handle(const Event& event) override {
        if (event.kind() == events::kCompute) {
            commit();
        } else if (event.kind() == events::kDelivery) {
            if (responder_.take(event)) answer();
        } else if (services().network.transport.is_final(event)) {
            responder_.decline_lost(event, end_of_unasked_work(*event.message));
        }
    }

    void prepare(const Event& event) const override {
        if (event.kind() != events::kDelivery) return;
        prefetch_values<256>(reinterpret_cast<const char*>(&*client_));
        services().network.topology.graph.prefetch(node_, node_);  // each client has one link
        __builtin_prefetch(&services().problem->claimed_shares()[node_]);
    }

    [[nodiscard]] NamedValues state() const override {
        services().tasks.join(node_);
        return describe_state(*client_, responder_.round());
    }
    void visit(StateVisit& state) override {
        state.keep("responder", responder_, "draws", draws_, "round", round_, "has_diverged", has_diverged_, "ends_run",
                   ends_run_, "algorithm", *client_);
    }

private:
    [[nodiscard]] NodeServices<Real>& services() const { return world_.services; }
    [[nodiscard]] bool is_poll(std::uint32_t exchange) const { return tree_.polls && exchange == 0; }
    /// The algorithm's number for a question.
    [[nodiscard]] std::uint32_t question_number(std::uint32_t exchange) const {
        return tree_.has_middle_nodes ? 0 : exchange - (tree_.polls ? 1 : 0);
    }
    /// Only the answer to the first question of its server's round takes the compute time.
    [[nodiscard]] bool takes_compute_time(std::uint32_t exchange) const {
        return !is_poll(exchange) && question_number(exchange) == 0;
    }

    /// A lost question takes as long as a simple answer would, or rounds in an outage would pass with the clock
    /// standing still.
    Time end_of_unasked_work(const Message& question) {
        const std::uint32_t exchange = question.draw_phase();
        if (!is_poll(exchange) && !takes_compute_time(exchange)) return services().kernel.now();
        Availability& availability = services().availability();
        const Time gradient =
            availability.gradient_time(node_, question.round, 0, 1) +
            availability.sample_time(node_, question.round, 0, services().problem->rows_in({.node = node_}));
        return availability.end_of_work(node_, availability.compute_time(node_, question.round, exchange) + gradient);
    }

    void signal_computed(Time end) {
        services().kernel.signal(end, events::kCompute, NodeId{node_}, responder_.round(), responder_.exchange());
    }

    void begin_round() {
        if (services().availability().has_forgotten(node_)) {
            client_.copy(prototype_, services().kernel.arena());
            services().forget(node_);
        }
        if (services().buffers.are_sent()) services().buffers.mix(node_, 0, std::array{responder_.question()});
    }

    void run_handler(unsigned thread, Time now) {
        ClientRound<Real> step(services(), thread, now, node_, responder_.round(), draws_);
        step.exchange = question_number(responder_.exchange());
        step.question = responder_.question();
        step.write_to(responder_.outbox);
        try {
            if (is_poll(responder_.exchange())) {
                step.send(step.loss(step.received()));
            } else {
                client_->answer(step);
                if (services().buffers.are_sent()) services().buffers.attach(node_, responder_.outbox);
            }
            ends_run_ = step.ends_run();
            responder_.outbox.seal();
        } catch (const NotFinite&) {
            has_diverged_ = true;
        }
    }

    void answer() {
        const std::uint32_t exchange = responder_.exchange();
        const Time now = services().kernel.now();
        if (std::exchange(round_, responder_.round()) != responder_.round()) draws_ = {};
        if (takes_compute_time(exchange)) begin_round();
        services().tasks.start(node_, [this, now](unsigned thread) { run_handler(thread, now); });
        if (!takes_compute_time(exchange)) return signal_computed(now);
        signal_computed(
            services().network.work_for(node_, services().availability().compute_time(node_, round_, exchange)));
    }

    void commit() {
        services().tasks.join(node_);
        if (has_diverged_ && !services().setup.privacy.hides_clients)
            return services().diverge(node_, responder_.round());
        const bool is_away = services().availability().is_away(node_);
        const Time work = services().take_work(node_, responder_.round(), draws_);
        if (work > Time{} && !is_away) return signal_computed(services().network.work_for(node_, work));

        const bool declines = std::exchange(has_diverged_, false) || is_away;
        services().has_worked |= !declines;
        services().reports.commit(node_);
        if (ends_run_) return world_.end_by_protocol();
        const bool has_next =
            declines ? responder_.decline() : responder_.send_answer(services().problem->claimed_shares()[node_]);
        if (has_next) answer();
    }

    LearningWorld<Real>& world_;
    const ServerTree& tree_;
    const Prototype<Client<Real>>& prototype_;
    ArenaObject<Client<Real>> client_;
    Responder responder_;
    DrawCounts draws_;
    std::uint32_t node_;
    std::uint32_t round_ = 0;  ///< that `draws_` are of
    bool has_diverged_ = false;
    bool ends_run_ = false;
};

}  // namespace hearsay
