#include <fmt/format.h>
#include "models/learning/api/async_peer.hpp"
#include "models/learning/runtime/learning_world.hpp"

namespace hearsay {
namespace {

/// Passes a node's events to an asynchronous algorithm.
template <class Real>
class AsyncAgent final : public ReactiveAgent {
public:
    AsyncAgent(LearningWorld<Real>& world, const Prototype<AsyncPeer<Real>>& prototype, std::uint32_t id)
        : ReactiveAgent(world, id), services_(world.services) {
        peer_.copy(prototype, services_.kernel.arena());
        if (counts_rounds()) peer_->x = services_.problem->start(id);
    }

    [[nodiscard]] const Vector<Real>& model() const { return peer_->x; }
    [[nodiscard]] NamedValues state() const override {
        return describe_state(*peer_, updates + 1, Numbers(model().begin(), model().end()));
    }
    [[nodiscard]] std::optional<std::string> waiting() const override {
        if (!counts_rounds() || has_halted()) return std::nullopt;
        const char* title = node < services_.setup.nodes ? "node" : "the server, node";
        return fmt::format("{} {} waits for {}", title, node, peer_->waits_for());
    }
    void visit(StateVisit& state) override {
        ReactiveAgent::visit(state);
        state.keep("draws", draws_, "x", peer_->x, "algorithm", *peer_);
    }

private:
    void react(const Event& event, bool has_forgotten) override {
        if (has_forgotten && counts_rounds()) {
            peer_->x = services_.problem->start(node);
            services_.buffers.reset(node);
            peer_->on_reset();
        }
        Turn<Real> turn(services_, *this, draws_, peer_->x);
        try {
            peer_->dispatch(turn, event);
            if (!is_finite(peer_->x)) throw NotFinite();
        } catch (const NotFinite&) {
            services_.diverge(node, updates + 1);
        }
    }

    NodeServices<Real>& services_;
    ArenaObject<AsyncPeer<Real>> peer_;
    DrawCounts draws_;
};

template <class Real>
class AsyncWorld final : public LearningWorld<Real> {
public:
    using LearningWorld<Real>::services;

    AsyncWorld(RunContext& context, const std::function<AsyncRoles<Real>(Setup&)>& build)
        : LearningWorld<Real>(context), roles_(build(services.setup)) {
        services.network.transport.serve_asynchronous_agents();
        services.setup.network.reads_single_answers = "it takes each answer when that comes";
        const std::uint32_t workers = services.network.topology.workers();
        RoundDefinition rounds{.nodes = workers, .is_common = false, .drifts = true};
        MemoryUse memory{.state = roles_.first.state, .messages = 3, .fills_state_everywhere = false};
        if (roles_.second.copy_to) {
            require_server(services);
            rounds = {.first_node = workers, .nodes = 1, .is_common = false};
            memory.messages = 1;
        } else {
            require_peers(services);
        }
        require_static_activation(services);
        refuse_what_needs_rounds();
        const auto model_of = [this](std::uint32_t node) -> const Vector<Real>& {
            return static_cast<const AsyncAgent<Real>*>(services.kernel.agents()[node])->model();
        };
        this->configure(rounds, model_of, memory);
    }

private:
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
        for (std::uint32_t node = 0; node < services.network.topology.graph.nodes(); ++node) {
            const auto& role = node < services.setup.nodes ? roles_.first : roles_.second;
            services.kernel.template spawn<AsyncAgent<Real>>(*this, role, node);
        }
    }

    AsyncRoles<Real> roles_;
};

}  // namespace

template <class Real>
std::unique_ptr<World> make_async_world(RunContext& context, const std::function<AsyncRoles<Real>(Setup&)>& build) {
    return std::make_unique<AsyncWorld<Real>>(context, build);
}

template std::unique_ptr<World> make_async_world(RunContext&, const std::function<AsyncRoles<float>(Setup&)>&);
template std::unique_ptr<World> make_async_world(RunContext&, const std::function<AsyncRoles<double>(Setup&)>&);

}  // namespace hearsay
