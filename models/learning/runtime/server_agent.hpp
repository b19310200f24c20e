#pragma once

#include <fmt/format.h>
#include "models/learning/runtime/learning_world.hpp"
#include "models/learning/runtime/server_rounds.hpp"

namespace hearsay {

/// Runs the Server at the root, whose rounds are the run's.
template <class Real>
class ServerAgent final : public Agent, public NodeProgress {
public:
    ServerAgent(LearningWorld<Real>& world, const ServerTree& tree, const Prototype<Server<Real>>& prototype)
        : NodeProgress{.node = world.network.topology.root()},
          world_(world),
          services_(world.services),
          tree_(tree),
          rounds_(services_, tree, server_.make(prototype, services_.kernel.arena()), node) {
        server_->x = services_.problem->start(0);
        world.recorder->enrol(*this);
    }

    void start() override { services_.kernel.signal({}, events::kActivation, NodeId{node}, 1); }

    void handle(const Event& event) override {
        if (event.kind() == events::kHalt) return world_.recorder->halt();
        try {
            const bool has_updated = event.kind() == events::kActivation ? begin_round() : rounds_.take(event);
            if (has_updated) count_round();
            if (rounds_.ends_run) world_.end_by_protocol();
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
        return fmt::format("the server (node {}) {}", node, rounds_.describe_wait());
    }
    void visit(StateVisit& state) override {
        state.keep("updated_at", updated_at, "updates", updates, "rounds", rounds_);
        if (tree_.has_middle_nodes) state.keep("unanswered_rounds", unanswered_rounds_);
    }

    /// In a tree, the messages that arrive lower down can outnumber those that the root misses.
    void remark(Measurements& measured) const {
        if (!tree_.has_middle_nodes || unanswered_rounds_ <= updates / 2) return;
        measured.notes.push_back(
            fmt::format("The root received no reply in {} of its {} rounds.", unanswered_rounds_, updates));
        measured.cautions.emplace_back("had no answer at the root in most rounds");
    }

private:
    [[nodiscard]] std::uint32_t round() const { return updates + 1; }

    /// No round passes while there is nobody to ask.
    void wait_for_clients(Time first_return) {
        if (first_return != Time::never() || services_.stop.time != Time::never())
            return services_.kernel.signal(first_return, events::kActivation, NodeId{node}, round());
        const std::string reason = fmt::format("every client has left permanently before round {}", round());
        services_.kernel.end({Status::stalled, reason, NodeId{node}});
    }

    bool begin_round() {
        const std::optional<Time> first_return = services_.availability().deserted_until();
        if (first_return && !services_.setup.privacy.hides_clients) {
            wait_for_clients(*first_return);
            return false;
        }
        rounds_.draws = {};
        return rounds_.begin(round());
    }

    void count_round() {
        if (!rounds_.has_heard) ++unanswered_rounds_;
        updated_at = services_.kernel.now();
        world_.recorder->note_update(++updates);
        world_.recorder->count(*this, updates);
        if (updates == services_.stop.rounds) {
            services_.kernel.signal(updated_at, events::kHalt, NodeId{node}, updates);
        } else {
            schedule_round();
        }
    }

    void schedule_round() {
        Simulator& kernel = services_.kernel;
        const Time start = services_.network.exchanges.start_of(round());
        const std::uint64_t cause = kernel.attribute_to(0);  // under `period`, the clock starts a round
        if (start <= kernel.now()) kernel.attribute_to(cause);
        kernel.signal(start, events::kActivation, NodeId{node}, round());
        kernel.attribute_to(cause);
    }

    LearningWorld<Real>& world_;
    NodeServices<Real>& services_;
    const ServerTree& tree_;
    ArenaObject<Server<Real>> server_;
    ServerRounds<Real> rounds_;
    std::uint32_t unanswered_rounds_ = 0;
};

}  // namespace hearsay
