#include "models/learning/runtime/learning_world.hpp"
#include "models/learning/runtime/peer_agent.hpp"
#include "models/network/mixing/graph_analysis.hpp"

namespace hearsay {
namespace {

void configure_mixing(RunEnvironment& environment, const Numbers& shares) {
    const Graph& graph = environment.network.topology.graph;
    const Settings network = environment.scenario["network"];
    const NetworkTraits& traits = environment.setup.network;
    MixingSequence& mixing =
        environment.mixing.emplace(network, graph, shares, environment.network.context, traits.corrects_imbalance);
    if (!environment.relative_shares.are_equal() && keeps_shares(mixing, graph, shares))
        environment.conserved_weights = environment.relative_shares;

    // No weights can balance one-way links that change from round to round.
    const bool has_default_weights = network["weights"].type() == kDefaultWeights;
    const bool relies_on_balance = traits.uses_weights && !traits.corrects_imbalance;
    if (has_default_weights && relies_on_balance && mixing.period() != 1 && !keeps_shares(mixing, graph, shares))
        environment.cautions.emplace_back("aimed at another optimum, since its one-way links change");
}

template <class Real>
class PeerWorld final : public LearningWorld<Real> {
public:
    using LearningWorld<Real>::services;

    PeerWorld(RunContext& context, const std::function<Prototype<Peer<Real>>(Setup&)>& build)
        : LearningWorld<Real>(context), group_{services, build(services.setup)} {
        const Setup& setup = services.setup;
        // The proofs for noise on the state assume that no round is skipped.
        const bool has_state_noise = setup.is_private && setup.privacy.state_noise;
        this->configure_exchanges(!has_state_noise);
        require_peers(services);
        configure_mixing(services, services.problem->claimed_shares());

        const Network& network = services.network;
        const RoundDefinition rounds{.nodes = network.topology.graph.nodes(),
                                     .drifts = network.exchanges.has_deadline()};
        const auto model_of = [this](std::uint32_t node) -> const Vector<Real>& { return group_.agent(node).model(); };
        // A peer holds up to three messages: its last, its next, and one that a slow neighbour has not read.
        this->configure(rounds, model_of, {.state = group_.prototype.state, .messages = 3});
        group_.recorder = &*this->recorder;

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
        group_.received.resize(services.tasks.end_later() ? nodes : 1);
        if (services.availability().times_gradients()) group_.models_before.resize(nodes);
        for (std::uint32_t node = 0; node < nodes; ++node)
            this->recorder->enrol(services.kernel.template spawn<PeerAgent<Real>>(group_, node));
        if (group_.negotiation) group_.negotiation->populate();
    }

    void visit_models(StateVisit& state) override {
        LearningWorld<Real>::visit_models(state);
        state.keep("models_before", group_.models_before);
        if (group_.negotiation) state.keep("negotiation", *group_.negotiation);
    }

    PeerGroup<Real> group_;
};

}  // namespace

template <class Real>
std::unique_ptr<World> make_peer_world(RunContext& context, const std::function<Prototype<Peer<Real>>(Setup&)>& build) {
    return std::make_unique<PeerWorld<Real>>(context, build);
}

template std::unique_ptr<World> make_peer_world(RunContext&, const std::function<Prototype<Peer<float>>(Setup&)>&);
template std::unique_ptr<World> make_peer_world(RunContext&, const std::function<Prototype<Peer<double>>(Setup&)>&);

}  // namespace hearsay
