#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/async_peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct RandomWalkSgd final : AsyncPeer<Real> {
    using AsyncPeer<Real>::x;

    RandomWalkSgd(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()), optimizer(read_optimizer<Real>(settings, setup)) {
        setup.scheduling.shares_rounds = true;
        setup.scheduling.clients_per_round = 1;
        setup.network.reads_weights = true;
        setup.network.needs_replies = true;
        setup.network.reliable_kinds = 1;
    }

    void on_start(Turn<Real>& turn) override {
        if (turn.node == 0) begin_step(turn);
    }
    void on_message(Turn<Real>& turn, std::uint32_t /*sender*/, std::uint32_t /*kind*/) override {
        x = turn.received();
        begin_step(turn);
    }

    void begin_step(Turn<Real>& turn) {
        turn.gradient(x, g);
        turn.compute();
    }

    void on_computed(Turn<Real>& turn) override {
        turn.descend(*optimizer, x, g, turn.at(step));
        double draw = turn.random().uniform();
        if (!turn.count_update()) return;
        for (const std::uint32_t neighbour : turn.neighbours()) {
            draw -= turn.weight_of(neighbour);
            if (draw >= 0) continue;
            turn.send(x);
            return turn.post(neighbour);
        }
        begin_step(turn);
    }

    [[nodiscard]] std::string waits_for() const override { return "the model"; }
    void visit(StateVisit& state) override { state("g", g); }

    Schedule step;
    OptimizerPtr<Real> optimizer;
    Vector<Real> g;
};

}  // namespace

void add_random_walk_sgd(Registry& registry) {
    add_async_algorithm<RandomWalkSgd>(
        registry, "random_walk_sgd",
        "One model walks the graph from node 0 (Johansson, Rabi and Johansson, 2009): the node i that has it computes "
        "x ← x − s gᵢ(x), and passes it to j with probability Wᵢⱼ. A round is one step of that model",
        {step_parameter(), optimizer_parameter()});
}

}  // namespace hearsay
