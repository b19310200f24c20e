#include <cmath>

#include "models/coding/bit_allocation.hpp"
#include "models/coding/qsgd.hpp"
#include "models/learning/algorithms/bit_allocation/bit_budget.hpp"
#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/server.hpp"

namespace hearsay {
namespace {

// Algorithm 1 of the thesis: the server sends the model, the clients send their gradient norms, the server sends the
// allocation, and the clients send quantized gradients. A uniform allocation skips the two middle steps.

template <class Real>
struct QsgdServer final : Server<Real> {
    using Server<Real>::x;

    QsgdServer(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()), budget(BitBudget::declare(settings, setup)) {
        const Settings allocation = settings["allocation"];
        if (allocation.type() == "gossip")
            allocation.fail("gossip needs peers: use uniform or water_filling, or the algorithm quantized_dsgd");
        setup.scheduling.exchanges = allocation.type() == "uniform" ? 1 : 2;
        if (setup.scheduling.exchanges > 1)
            setup.network.reads_single_answers = "it allocates bits by each client's norm";
        half_log = allocation["half_log"] && allocation["half_log"].flag();
    }

    void ask(ServerRound<Real>& round) override {
        if (round.exchange == 0) return round.send(x);
        Numbers weights;
        for (const ReceivedMessage& client : round.heard) {
            const double weighted_norm = client.weight * round.scalar(client);
            weights.push_back(weighted_norm * weighted_norm);
        }
        const Numbers bits = water_fill(weights, budget->total(), half_log);
        budget->withdraw_all();
        for (std::size_t at = 0; at < bits.size(); ++at) {
            const std::uint32_t client = round.heard[at].sender;
            const std::array<double, 2> costs = budget->allot(client, weights[at], bits[at]);
            for (std::size_t slot = 0; slot < costs.size(); ++slot) round.tally(slot, costs[slot]);
            round.to(client).send(bits[at]);
        }
    }

    void update(ServerRound<Real>& round) override { x -= round.at(step) * round.mean(); }
    void visit(StateVisit& /*state*/) override {}

    Schedule step;
    std::shared_ptr<BitBudget> budget;
    bool half_log = false;
};

template <class Real>
struct QsgdClient final : Client<Real> {
    QsgdClient(const Settings& settings, Setup& setup)
        : quantizer(settings, setup.shape),
          equal_share(settings["budget"].number() / static_cast<double>(setup.nodes)),
          adapts(settings["allocation"].type() != "uniform") {}

    void answer(ClientRound<Real>& round) override {
        if (round.exchange == 0) g = round.gradient(round.received());
        if (adapts && round.exchange == 0) return round.send(std::sqrt(squared_norm(g)));
        round.send(g, quantizer.with_bits(adapts ? round.scalar() : equal_share));
    }

    void visit(StateVisit& state) override { state("g", g); }

    Qsgd<Real> quantizer;
    double equal_share;
    bool adapts;
    Vector<Real> g;
};

}  // namespace

void add_federated_qsgd(Registry& registry) {
    add_server_algorithm<QsgdServer, QsgdClient>(
        registry, "federated_qsgd", "Federated quantized SGD with a shared bit budget (thesis, Algorithm 1)",
        Parameters{step_parameter()} + bit_budget_parameters());
}

}  // namespace hearsay
