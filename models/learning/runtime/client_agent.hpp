#pragma once

#include "models/learning/api/node_services.hpp"
#include "models/learning/api/server.hpp"
#include "models/network/runtime/responder.hpp"

namespace hearsay {

/// Runs a Client. It computes an answer to each of the server's questions, and sends it after the compute time.
template <class Real>
class ClientAgent final : public Agent {
public:
    ClientAgent(NodeServices<Real>& services, const Prototype<Client<Real>>& prototype, std::uint32_t node,
                std::uint32_t server)
        : services_(services), prototype_(prototype), responder_(services.network, node, server), node_(node) {
        client_.copy(prototype, services.kernel.arena());
    }

    void handle(const Event& event) override {
        if (event.kind() == events::kCompute) {
            commit();
        } else if (event.kind() == events::kDelivery) {
            if (responder_.take(event)) answer();
        } else if (services_.network.transport.is_final(event)) {
            // This takes as long as an answer would, or rounds in an outage would pass with the clock standing still.
            const Time end = event.message->draw_phase() == 0
                                 ? services_.availability().end_of_work(node_, compute_time(event.round(), 1))
                                 : event.time;
            responder_.decline_lost(event, end);
        }
    }

    [[nodiscard]] NamedValues state() const override {
        services_.tasks.join(node_);
        return describe_state(*client_, responder_.round());
    }
    void visit(StateVisit& state) override {
        state.keep("responder", responder_, "draws", draws_, "has_diverged", has_diverged_, "algorithm", *client_);
    }

private:
    [[nodiscard]] Time compute_time(std::uint32_t round, std::uint32_t gradients) const {
        const Availability& availability = services_.availability();
        return availability.compute_time(node_, round) + availability.gradient_time(node_, round, 0, gradients);
    }

    void signal_computed(Time end) {
        services_.kernel.signal(end, events::kCompute, NodeId{node_}, responder_.round(), responder_.exchange());
    }

    void begin_round() {
        draws_ = {};
        if (services_.availability().has_forgotten(node_)) {
            client_.copy(prototype_, services_.kernel.arena());
            services_.buffers.reset(node_);
        }
        if (services_.buffers.are_sent()) services_.buffers.mix(node_, 0, std::array{responder_.question()});
    }

    void run_handler(unsigned thread, Time now) {
        ClientRound<Real> step(services_, thread, now, node_, responder_.round(), draws_);
        step.exchange = responder_.exchange();
        step.question = responder_.question();
        step.write_to(responder_.outbox);
        try {
            client_->answer(step);
            if (services_.buffers.are_sent()) services_.buffers.attach(node_, responder_.outbox);
            responder_.outbox.seal();
        } catch (const NotFinite&) {
            has_diverged_ = true;
        }
    }

    /// Only a round's first answer takes the compute time.
    void answer() {
        const bool is_first = responder_.exchange() == 0;
        const Time now = services_.kernel.now();
        if (is_first) begin_round();
        services_.tasks.start(node_, [this, now](unsigned thread) { run_handler(thread, now); });
        signal_computed(is_first ? services_.network.work_for(node_, compute_time(responder_.round(), 0)) : now);
    }

    void commit() {
        services_.tasks.join(node_);
        if (has_diverged_ && !services_.setup.privacy.hides_clients)
            return services_.diverge(node_, responder_.round());
        const bool is_away = services_.availability().is_away(node_);
        const Time work = services_.take_work(node_, responder_.round(), draws_);
        if (work > Time{} && !is_away) return signal_computed(services_.network.work_for(node_, work));

        const bool declines = std::exchange(has_diverged_, false) || is_away;
        services_.has_worked |= !declines;
        const bool has_next =
            declines ? responder_.decline() : responder_.send_answer(services_.problem->claimed_shares()[node_]);
        if (has_next) answer();
    }

    NodeServices<Real>& services_;
    const Prototype<Client<Real>>& prototype_;
    ArenaObject<Client<Real>> client_;
    Responder responder_;
    DrawCounts draws_;
    std::uint32_t node_;
    bool has_diverged_ = false;
};

}  // namespace hearsay
