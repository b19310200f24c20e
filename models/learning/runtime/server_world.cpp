#include "models/learning/runtime/client_agent.hpp"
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

template <class Real>
class ServerWorld final : public LearningWorld<Real> {
public:
    using LearningWorld<Real>::services;

    ServerWorld(RunContext& context, const std::function<Federation<Real>(Setup&)>& build)
        : LearningWorld<Real>(context),
          roles_(build(services.setup)),
          server_node_(services.network.topology.workers()) {
        this->configure_exchanges(false);
        require_server(services);
        require_static_activation(services);
        const Setup& setup = services.setup;
        if (setup.network.rescales_shares &&
            is_sampling_biased(services.problem->claimed_shares(), setup.scheduling.clients_per_round))
            services.cautions.emplace_back("aimed at another optimum, since sampling underweights large clients");
        const auto model_of = [this](std::uint32_t /*node*/) -> const Vector<Real>& { return server_->model(); };
        this->configure({.first_node = server_node_, .nodes = 1}, model_of, {roles_.second.state});
    }
    ServerWorld(const ServerWorld&) = delete;
    ServerWorld& operator=(const ServerWorld&) = delete;
    ~ServerWorld() override { services.tasks.abandon(); }

private:
    void spawn_agents() override {
        this->allow_threads();
        for (std::uint32_t node = 0; node < server_node_; ++node)
            services.kernel.template spawn<ClientAgent<Real>>(services, roles_.second, node, server_node_);
        server_ = &services.kernel.template spawn<ServerAgent<Real>>(*this, roles_.first, server_node_);
    }

    Federation<Real> roles_;
    std::uint32_t server_node_;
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
