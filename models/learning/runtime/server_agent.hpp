#pragma once

#include <fmt/format.h>
#include "models/learning/api/server.hpp"
#include "models/learning/runtime/learning_world.hpp"
#include "models/network/runtime/client_selection.hpp"
#include "models/network/runtime/requester.hpp"

namespace hearsay {

/// Runs a Server. In each round it invites clients, asks them its questions, and updates the model.
template <class Real>
class ServerAgent final : public Agent, public NodeProgress {
public:
    ServerAgent(LearningWorld<Real>& world, const Prototype<Server<Real>>& prototype, std::uint32_t id)
        : NodeProgress{.node = id},
          services_(world.services),
          recorder_(*world.recorder),
          requester_(world.network, id),
          selection_(world.network.context.seed(), services_.setup.nodes,
                     services_.setup.scheduling.clients_per_round) {
        server_.copy(prototype, services_.kernel.arena());
        server_->x = services_.problem->start(0);
        recorder_.enrol(*this);
    }

    void start() override { services_.kernel.signal({}, events::kActivation, NodeId{node}, 1); }

    void handle(const Event& event) override {
        try {
            if (event.kind() == events::kActivation) return begin_round();
            if (event.kind() == events::kHalt) return recorder_.halt();
            if (requester_.take(event)) close_exchange();
        } catch (const NotFinite&) {
            services_.diverge(node, round());
        }
    }

    [[nodiscard]] const Vector<Real>& model() const { return server_->x; }
    [[nodiscard]] NamedValues state() const override {
        return describe_state(*server_, std::min(round(), services_.stop.rounds),
                              Numbers(model().begin(), model().end()));
    }
    [[nodiscard]] std::optional<std::string> waiting() const override {
        if (updates == services_.stop.rounds) return std::nullopt;
        return fmt::format("the server (node {}) {}", node, requester_.describe_wait());
    }
    void visit(StateVisit& state) override {
        state.keep("updated_at", updated_at, "updates", updates, "requester", requester_, "exchange_count",
                   exchange_count_, "draws", draws_, "invited", invited_, "x", server_->x, "algorithm", *server_);
    }

private:
    [[nodiscard]] std::uint32_t round() const { return updates + 1; }

    void invite_clients() {
        if (services_.setup.privacy.hides_clients) {
            invited_ = selection_.poisson(round(), services_.probe.trial);
            enforce_attendance(services_.probe.attendance, services_.probe.node, invited_);
            std::erase_if(invited_, [&](std::uint32_t client) { return services_.availability().is_away(client); });
        } else if (services_.availability().has_churn()) {
            invited_ = selection_.among_present(round(), services_.availability());
        } else if (!selection_.are_for_all() || invited_.empty()) {
            invited_ = selection_.uniform(round());
        }
    }

    /// No round passes while there is nobody to ask.
    void wait_for_clients(Time first_return) {
        if (first_return != Time::never() || services_.stop.time != Time::never())
            return services_.kernel.signal(first_return, events::kActivation, NodeId{node}, round());
        const std::string reason = fmt::format("every client has left for good before round {}", round());
        services_.kernel.end({Status::stalled, reason, NodeId{node}});
    }

    void begin_round() {
        const bool hides_clients = services_.setup.privacy.hides_clients;
        const std::optional<Time> first_return = services_.availability().deserted_until();
        if (first_return && !hides_clients) return wait_for_clients(*first_return);
        invite_clients();
        draws_ = {};
        exchange_count_ = services_.setup.scheduling.exchanges;
        // With secret clients a round lasts until its deadline, or who takes part would shift the later rounds in time.
        requester_.begin_round(round(), invited_, hides_clients);
        ask();
        if (requester_.is_complete()) close_exchange();
    }

    ServerRound<Real> view(std::uint32_t* exchange_count) {
        for (ReceivedMessage& answer : requester_.answers)
            answer.weight = services_.problem->claimed_shares()[answer.sender];
        ServerRound<Real> step(services_, node, round(), draws_, requester_.asked(), exchange_count);
        step.exchange = requester_.exchange();
        step.heard = requester_.answers;
        return step;
    }

    void ask() {
        Outbox& outbox = requester_.begin_question();
        ServerRound<Real> step = view(&exchange_count_);
        step.write_to(outbox);
        server_->ask(step);
        if (services_.buffers.are_sent() && step.exchange == 0) services_.buffers.attach(node, outbox, true);
        requester_.send_question();
    }

    void close_exchange() {
        const bool can_ask_again = requester_.close_exchange();
        const bool is_last = requester_.exchange() + 1 >= exchange_count_;
        if (is_last || !can_ask_again) return finish_round(is_last);
        requester_.begin_next_exchange();
        ask();
    }

    void finish_round(bool has_asked_all) {
        requester_.end_round(invited_, has_asked_all);
        ServerRound<Real> step = view(nullptr);
        step.read_back(requester_.outbox);
        if (services_.buffers.are_sent()) services_.buffers.mix(node, 0, step.heard);
        server_->update(step);
        if (!is_finite(server_->x)) throw NotFinite();
        requester_.release_answers();

        updated_at = services_.kernel.now();
        recorder_.note_update(++updates);
        recorder_.count(*this, updates);
        if (updates == services_.stop.rounds) {
            services_.kernel.signal(updated_at, events::kHalt, NodeId{node}, updates);
        } else {
            services_.kernel.signal(updated_at, events::kActivation, NodeId{node}, round());
        }
    }

    NodeServices<Real>& services_;
    Recorder& recorder_;
    Requester requester_;
    ClientSelection selection_;
    ArenaObject<Server<Real>> server_;
    std::uint32_t exchange_count_ = 1;
    DrawCounts draws_;
    std::vector<std::uint32_t> invited_;
};

}  // namespace hearsay
