#include "models/learning/runtime/learning_world.hpp"
#include "models/learning/runtime/peer_agent.hpp"

namespace hearsay {
namespace {

std::size_t max_in_degree(const Graph& graph) {
    if (graph.is_implicit()) return graph.degree(0);
    std::vector<std::uint32_t> degrees(graph.nodes());
    graph.for_each_link([&](std::uint32_t /*link*/, std::uint32_t /*from*/, std::uint32_t to) { ++degrees[to]; });
    return std::ranges::max(degrees);
}

template <class Real>
class PeerWorld final : public LearningWorld<Real> {
public:
    using LearningWorld<Real>::services;

    PeerWorld(RunContext& context, const std::function<Roles<Peer<Real>>(Setup&)>& build)
        : LearningWorld<Real>(context), group_{services, *this, build(services.setup)} {
        const Setup& setup = services.setup;
        // The proofs for noise on the state assume that no round is skipped.
        const bool has_state_noise = setup.is_private && setup.privacy.state_noise;
        this->configure_exchanges(!has_state_noise);
        require_peers(services);
        if (setup.network.all_reduces) require_ring(services);
        this->configure_mixing();
        if (services.algorithm["wait_for"])
            require_enough_senders(services.algorithm, max_in_degree(services.network.topology.graph));
        if (setup.scheduling.is_row_wise && setup.scheduling.has_own_condition)
            services.algorithm.fail("`is_enough` is called for one node at a time: remove it, or `row_wise`");

        const Network& network = services.network;
        const RoundDefinition rounds{.nodes = network.topology.graph.nodes(),
                                     .drifts = network.exchanges.may_close_early()};
        const auto model_of = [this](std::uint32_t node) -> const Vector<Real>& { return group_.agent(node).model(); };
        // A peer holds up to three messages: its last, its next, and one that a slow neighbour has not read.
        this->configure(rounds, model_of, {.state = group_.roles.largest_state(), .messages = 3});

        if (!setup.scheduling.make_negotiation) return;
        const auto done = [this](std::uint32_t node) { group_.agent(node).end_negotiation(); };
        group_.negotiation = setup.scheduling.make_negotiation(services, done);
    }
    PeerWorld(const PeerWorld&) = delete;
    PeerWorld& operator=(const PeerWorld&) = delete;
    ~PeerWorld() override { services.tasks.abandon(); }

private:
    void spawn_agents() override {
        this->allow_threads();
        const std::uint32_t nodes = services.network.topology.graph.nodes();
        if (services.setup.scheduling.is_row_wise) {
            group_.deferred.resize(nodes);
            services.tasks.run_together(nodes, std::bind_front(PeerAgent<Real>::run_together, std::ref(group_)));
        }
        if (services.setup.network.all_reduces) group_.all_reduces.assign(nodes, RingAllReduce<Real>(nodes));
        group_.received.resize(services.tasks.end_later() ? nodes : 1);
        if (services.availability().times_gradients() || services.setup.scheduling.ends_run)
            group_.models_before.resize(nodes);
        for (std::uint32_t node = 0; node < nodes; ++node)
            this->recorder->enrol(services.kernel.template spawn<PeerAgent<Real>>(group_, node));
        if (group_.negotiation) group_.negotiation->populate();
    }

    void visit_models(StateVisit& state) override {
        LearningWorld<Real>::visit_models(state);
        state.keep("models_before", group_.models_before);
        for (RingAllReduce<Real>& all_reduce : group_.all_reduces) state.keep("all_reduce", all_reduce);
        if (group_.negotiation) state.keep("negotiation", *group_.negotiation);
    }

    PeerGroup<Real> group_;
};

}  // namespace

template <class Real>
std::unique_ptr<World> make_peer_world(RunContext& context, const std::function<Roles<Peer<Real>>(Setup&)>& build) {
    return std::make_unique<PeerWorld<Real>>(context, build);
}

template std::unique_ptr<World> make_peer_world(RunContext&, const std::function<Roles<Peer<float>>(Setup&)>&);
template std::unique_ptr<World> make_peer_world(RunContext&, const std::function<Roles<Peer<double>>(Setup&)>&);

}  // namespace hearsay
