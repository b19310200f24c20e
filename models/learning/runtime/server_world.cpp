#include "models/learning/runtime/client_agent.hpp"
#include "models/learning/runtime/edge_agent.hpp"
#include "models/learning/runtime/server_agent.hpp"

namespace hearsay {
namespace {

/// Whether scaling the sampled shares to sum to 1 puts the largest client's mean weight a tenth below its share.
bool is_sampling_biased(const Numbers& shares, std::size_t clients_per_round) {
    if (clients_per_round == 0 || clients_per_round >= shares.size()) return false;
    const double largest = std::ranges::max(shares);
    const auto clients = static_cast<double>(shares.size());
    const auto sampled = static_cast<double>(clients_per_round);
    const double others = (sampled - 1) * (1 - largest) / (clients - 1);
    return sampled / clients / (largest + others) < 0.9;
}

void require_polls_to_fit(const RunEnvironment& environment) {
    const Settings key = environment.algorithm["selection"];
    if (environment.setup.is_private)
        key.fail("the clients report their losses without noise, which no epsilon covers: choose another selection");
    if (environment.network.topology.servers > 1)
        key.fail("requests losses from the clients, which needs a single server: choose another selection");
    if (environment.network.transport.summing_medium() != nullptr)
        key.fail(
            "needs individual messages for the losses, and this medium gives only their sum: choose another selection");
}

template <class Real>
class ServerWorld final : public LearningWorld<Real> {
public:
    using LearningWorld<Real>::services;

    ServerWorld(RunContext& context, const std::function<Federation<Real>(Setup&)>& build)
        : LearningWorld<Real>(context), roles_(build(services.setup)) {
        this->configure_exchanges(false);
        require_server(services, roles_.edge_server.copy_to != nullptr);
        require_static_activation(services);
        tree_.emplace(services, services.problem->claimed_shares());
        configure_selection();
        const auto x_of = [this](std::uint32_t /*node*/) -> const Vector<Real>& { return server_->model(); };
        this->configure({.first_node = services.network.topology.root(), .nodes = 1}, x_of,
                        {roles_.clients.largest_state()});
    }
    ServerWorld(const ServerWorld&) = delete;
    ServerWorld& operator=(const ServerWorld&) = delete;
    ~ServerWorld() override { services.tasks.abandon(); }

private:
    void configure_selection() {
        const Topology& topology = services.network.topology;
        const Setup& setup = services.setup;
        const Settings key = services.algorithm["selection"];
        if (key && !setup.scheduling.can_sample_clients)
            key.fail(services.algorithm.type() + " needs every client in every round: remove this key");
        std::size_t max_asked = 0;
        bool is_even = true;
        for (std::uint32_t server = topology.workers(); server < topology.graph.nodes(); ++server) {
            if (!tree_->is_lowest(server)) continue;
            const std::size_t clients = topology.children(server).size();
            const std::unique_ptr<Selection> selection = make_selection(services, clients);
            tree_->polls = selection->polls();
            is_even = selection->is_even();
            max_asked = std::max(max_asked, std::min(setup.nodes_at_work(), clients));
        }
        require_enough_senders(services.algorithm, max_asked);
        if (setup.scheduling.clients_per_round > max_asked)
            services.algorithm["clients_per_round"].fail(
                fmt::format("applies to each server, and no server has more than {} clients: lower it", max_asked));
        if (tree_->polls) require_polls_to_fit(services);
        const bool is_biased =
            is_sampling_biased(services.problem->claimed_shares(), setup.scheduling.clients_per_round);
        if (!is_even) {
            services.setup.analysis.notes.emplace_back(
                "This selection does not choose all clients equally often, but their replies are still weighted by "
                "their shares. So the method may converge to a point other than the optimum.");
        } else if (setup.network.rescales_shares && is_biased) {
            services.cautions.emplace_back("aimed at another optimum, since sampling underweights large clients");
        }
    }

    void spawn_agents() override {
        this->allow_threads();
        const Topology& topology = services.network.topology;
        Simulator& kernel = services.kernel;
        for (std::uint32_t node = 0; node < topology.workers(); ++node)
            kernel.spawn<ClientAgent<Real>>(*this, *tree_, roles_.clients.at(node, services.setup.scheduling.role_of),
                                            node);
        for (std::uint32_t node = topology.workers(); node < topology.root(); ++node)
            kernel.spawn<EdgeAgent<Real>>(*this, *tree_, roles_.edge_server, node);
        server_ = &kernel.spawn<ServerAgent<Real>>(*this, *tree_, roles_.server);
    }

    void remark(Measurements& measured) override {
        LearningWorld<Real>::remark(measured);
        server_->remark(measured);
    }

    Federation<Real> roles_;
    std::optional<ServerTree> tree_;
    const ServerAgent<Real>* server_ = nullptr;
};

}  // namespace

template <class Real>
std::unique_ptr<World> make_server_world(RunContext& context, const std::function<Federation<Real>(Setup&)>& build) {
    return std::make_unique<ServerWorld<Real>>(context, build);
}

template std::unique_ptr<World> make_server_world(RunContext&, const std::function<Federation<float>(Setup&)>&);
template std::unique_ptr<World> make_server_world(RunContext&, const std::function<Federation<double>(Setup&)>&);

}  // namespace hearsay
