#pragma once

#include <fmt/format.h>
#include "models/learning/runtime/learning_world.hpp"
#include "models/learning/runtime/server_rounds.hpp"
#include "models/network/runtime/responder.hpp"

namespace hearsay {

/// Runs an EdgeServer: it answers its parent, and to do so asks its children.
template <class Real>
class EdgeAgent final : public Agent {
public:
    EdgeAgent(LearningWorld<Real>& world, const ServerTree& tree, const Prototype<EdgeServer<Real>>& prototype,
              std::uint32_t node)
        : world_(world),
          services_(world.services),
          node_(node),
          share_(tree.share_of(node)),
          rounds_(services_, tree, server_.make(prototype, services_.kernel.arena()), node),
          responder_(world.network, node, world.network.topology.parent(node)) {
        server_->x = services_.problem->start(0);
    }

    void handle(const Event& event) override {
        try {
            const bool is_from_parent = carries_message(event.kind()) && index(event.peer) == responder_.parent();
            if (!is_from_parent) {
                if (rounds_.take(event)) continue_rounds(true);
            } else if (event.kind() == events::kDelivery) {
                if (responder_.take(event)) continue_rounds(false);
            } else if (services_.network.transport.is_final(event)) {
                // It takes some time, or rounds in an outage would pass with the clock standing still.
                responder_.decline_lost(event,
                                        event.time + services_.availability().compute_time(node_, event.round()));
            }
            if (rounds_.ends_run) world_.end_by_protocol();
        } catch (const NotFinite&) {
            services_.diverge(node_, responder_.round());
        }
    }

    [[nodiscard]] NamedValues state() const override {
        return describe_state(*server_, responder_.round(), Numbers(server_->x.begin(), server_->x.end()));
    }
    [[nodiscard]] std::optional<std::string> waiting() const override {
        if (responder_.question().message == nullptr) return std::nullopt;
        return fmt::format("the server (node {}) {}", node_, rounds_.describe_wait());
    }
    void visit(StateVisit& state) override {
        state.keep("rounds", rounds_, "responder", responder_, "round", round_, "exchanges", exchanges_, "rounds_left",
                   rounds_left_, "has_heard", has_heard_);
    }

private:
    /// After one of its own rounds, or else with a new question: works until it has to wait.
    void continue_rounds(bool has_updated) {
        if (!has_updated) read_question();
        do {
            has_heard_ |= has_updated && rounds_.has_heard;
            if (rounds_left_ == 0) {
                const bool has_next_question = answer();
                if (!has_next_question) return;
                read_question();
            }
            --rounds_left_;
            has_updated = rounds_.begin(round_, exchanges_++);
        } while (has_updated);
    }

    ClientRound<Real> view() {
        ClientRound<Real> step(services_, 0, services_.kernel.now(), node_, round_, rounds_.draws);
        step.question = responder_.question();
        return step;
    }

    void read_question() {
        if (round_ != responder_.round()) {
            round_ = responder_.round();
            exchanges_ = 0;
            rounds_.draws = {};
        }
        rounds_left_ = services_.setup.scheduling.edge_rounds;
        has_heard_ = false;
        if (services_.buffers.are_sent()) services_.buffers.mix(node_, 0, std::array{responder_.question()});
        ClientRound<Real> step = view();
        server_->on_question(step);
        rounds_.ends_run |= step.ends_run();
    }

    /// A node that has heard none of its children declines, so that its parent rescales the others' shares.
    bool answer() {
        if (!has_heard_) return responder_.decline();
        ClientRound<Real> step = view();
        step.write_to(responder_.outbox);
        server_->answer(step);
        rounds_.ends_run |= step.ends_run();
        services_.reports.commit(node_);
        if (services_.buffers.are_sent()) services_.buffers.attach(node_, responder_.outbox);
        responder_.outbox.seal();
        return responder_.send_answer(share_);
    }

    LearningWorld<Real>& world_;
    NodeServices<Real>& services_;
    std::uint32_t node_;
    double share_;
    ArenaObject<EdgeServer<Real>> server_;
    ServerRounds<Real> rounds_;
    Responder responder_;
    std::uint32_t round_ = 0;        ///< the root's
    std::uint32_t exchanges_ = 0;    ///< its own rounds within that one
    std::uint32_t rounds_left_ = 0;  ///< before it answers
    bool has_heard_ = false;
};

}  // namespace hearsay
