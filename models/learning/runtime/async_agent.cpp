#include <fmt/format.h>

#include "models/learning/api/async_peer.hpp"
#include "models/learning/runtime/learning_world.hpp"

namespace hearsay {
namespace {

/// Passes a node's events to an asynchronous algorithm.
template <class Real>
class AsyncAgent final : public ReactiveAgent {
public:
    AsyncAgent(ReactiveGroup& group, NodeServices<Real>& services, const Prototype<AsyncPeer<Real>>& prototype,
               std::uint32_t id, Vector<Real>* shared_model)
        : ReactiveAgent(group, id), services_(services), shared_model_(shared_model) {
        peer_.copy(prototype, services_.kernel.arena());
        if (has_model()) peer_->x = services_.problem->start(id);
    }

    [[nodiscard]] const Vector<Real>& model() const { return has_exceeded_ ? final_x_ : peer_->x; }
    [[nodiscard]] NamedValues state() const override {
        return describe_state(*peer_, updates() + 1, Numbers(peer_->x.begin(), peer_->x.end()));
    }
    void visit(StateVisit& state) override {
        ReactiveAgent::visit(state);
        state.keep("draws", draws_, "x", peer_->x, "final_x", final_x_, "has_exceeded", has_exceeded_, "algorithm",
                   *peer_);
    }

private:
    /// A server's clients have none, since there may be very many of them.
    [[nodiscard]] bool has_model() const { return counts_rounds() || node() >= services_.setup.nodes; }

    void react(const Event& event, bool has_forgotten) override {
        if (has_forgotten) {
            if (has_model()) peer_->x = services_.problem->start(node());
            services_.forget(node());
            peer_->on_reset();
        }
        Turn<Real> turn(services_, *this, draws_, peer_->x, shared_model_);
        try {
            peer_->dispatch(turn, event);
            if (!is_finite(peer_->x)) throw NotFinite();
        } catch (const NotFinite&) {
            return services_.diverge(node(), updates() + 1);
        }
        // A halted node may still serve others, but once it updates again it is measured as it was when it halted.
        if (has_halted() && final_x_.size() == 0) final_x_ = peer_->x;
        has_exceeded_ |= turn.has_excess_update;
        if (!has_exceeded_) services_.reports.commit(node());
        if (turn.ends_run()) world().end_by_protocol();
    }
    [[nodiscard]] std::string awaited() const override { return peer_->waits_for(); }

    NodeServices<Real>& services_;
    Vector<Real>* shared_model_;
    ArenaObject<AsyncPeer<Real>> peer_;
    DrawCounts draws_;
    Vector<Real> final_x_;  ///< empty until it halts
    bool has_exceeded_ = false;
};

template <class Real>
class AsyncWorld final : public LearningWorld<Real> {
public:
    using LearningWorld<Real>::services;

    AsyncWorld(RunContext& context, const std::function<Roles<AsyncPeer<Real>>(Setup&)>& build)
        : LearningWorld<Real>(context), group_(*this), roles_(build(services.setup)) {
        services.setup.network.reads_single_answers = "it processes each reply when it arrives";
        const RoundDefinition rounds = define_rounds();
        require_static_activation(services);
        refuse_what_needs_rounds();
        group_.tell_of_links(services.setup.network.link_interest);
        if (services.setup.network.reads_weights) this->configure_mixing();
        if (rounds.is_shared) shared_model_ = services.problem->start(0);
        const auto x_of = [this, is_shared = rounds.is_shared](std::uint32_t node) -> const Vector<Real>& {
            return is_shared ? shared_model_
                             : static_cast<const AsyncAgent<Real>*>(services.kernel.agents()[node])->model();
        };
        const double messages = rounds.nodes > 1 ? 3 : 1;
        this->configure(rounds, x_of,
                        {.state = roles_.prototypes[0].state, .messages = messages, .fills_state_everywhere = false});
    }

private:
    RoundDefinition define_rounds() {
        const Topology& topology = services.network.topology;
        SchedulingTraits& traits = services.setup.scheduling;
        if (!traits.role_of && roles_.prototypes.size() == 2) {
            require_server(services, services.setup.network.runs_on_tiers);
            traits.role_of = [clients = topology.workers()](std::uint32_t node) { return node < clients ? 0 : 1; };
        } else if (!traits.role_of) {
            require_peers(services);
        }
        if (traits.shares_rounds) return RoundDefinition::shared_by(topology.graph.nodes());
        if (topology.servers > 0) return {.first_node = topology.root(), .nodes = 1, .is_common = false};
        return {.nodes = topology.workers(), .is_common = false, .drifts = true};
    }

    void refuse_what_needs_rounds() const {
        if (services.buffers.are_sent())
            services.scenario["problem"]["buffers"].fail(R"(can be sent in rounds only: use "local")");
        if (services.byzantine.exist() && services.byzantine.attack.is_omniscient()) {
            services.scenario["network"]["byzantine"]["attack"].fail(
                "needs the honest vectors of a round, and this algorithm has none: use sign_flip, gaussian or "
                "label_flip");
        }
    }

    void spawn_agents() override {
        Vector<Real>* shared_model = shared_model_.size() > 0 ? &shared_model_ : nullptr;
        for (std::uint32_t node = 0; node < services.network.topology.graph.nodes(); ++node) {
            const auto& role = roles_.at(node, services.setup.scheduling.role_of);
            services.kernel.template spawn<AsyncAgent<Real>>(group_, services, role, node, shared_model);
        }
    }
    void remark(Measurements& measured) override {
        LearningWorld<Real>::remark(measured);
        group_.remark(measured);
        remark_on_lost_clients(measured);
    }
    /// A client that is cut off loses a single message, so the counts of messages do not show it.
    void remark_on_lost_clients(Measurements& measured) const {
        const Topology& topology = services.network.topology;
        if (topology.servers == 0 || !(measured.last.number("dropped") > 0)) return;
        const Time halfway{this->end_time().ns / 2};
        std::uint32_t counting = 0;
        std::uint32_t silent = 0;
        for (std::uint32_t node = 0; node < topology.workers(); ++node) {
            const auto& client = static_cast<const ReactiveAgent&>(*services.kernel.agents()[node]);
            counting += client.updates() > 0 ? 1 : 0;
            silent += client.updated_at() < halfway ? 1 : 0;
        }
        if (counting == 0 || silent <= topology.workers() / 2) return;
        measured.notes.push_back(
            fmt::format("Messages were dropped, and {} of the {} clients made no update in the second half of the run.",
                        silent, topology.workers()));
        measured.cautions.emplace_back("lost most of its clients");
    }
    [[nodiscard]] bool has_ended_by_values() const override { return group_.has_fallen_silent(); }
    void visit_models(StateVisit& state) override {
        LearningWorld<Real>::visit_models(state);
        state.keep("group", group_, "shared_model", shared_model_);
    }

    ReactiveGroup group_;
    Roles<AsyncPeer<Real>> roles_;
    Vector<Real> shared_model_;  ///< as of its last update, if the nodes share their rounds
};

}  // namespace

template <class Real>
std::unique_ptr<World> make_async_world(RunContext& context,
                                        const std::function<Roles<AsyncPeer<Real>>(Setup&)>& build) {
    return std::make_unique<AsyncWorld<Real>>(context, build);
}

template std::unique_ptr<World> make_async_world(RunContext&, const std::function<Roles<AsyncPeer<float>>(Setup&)>&);
template std::unique_ptr<World> make_async_world(RunContext&, const std::function<Roles<AsyncPeer<double>>(Setup&)>&);

}  // namespace hearsay
