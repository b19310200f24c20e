#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/algorithms/common/local_training.hpp"
#include "models/learning/api/server.hpp"

namespace hearsay {
namespace {

// Every answer is a change of the model that was asked about.

template <class Real>
struct Root final : Server<Real> {
    Root(const Settings& settings, Setup& setup) {
        sample_clients(settings, setup);
        setup.network.rescales_shares = true;
        setup.network.answers_with_changes = true;
    }

    void update(ServerRound<Real>& round) override { this->x += round.mean(); }
    void visit(StateVisit& /*state*/) override {}
};

template <class Real>
struct Middle final : EdgeServer<Real> {
    Middle(const Settings& settings, Setup& setup) {
        setup.scheduling.edge_rounds = static_cast<std::uint32_t>(settings["edge_rounds"].count());
    }

    void update(ServerRound<Real>& round) override { this->x += round.mean(); }
    void answer(ClientRound<Real>& round) override { round.send(this->x - round.received()); }
    void visit(StateVisit& /*state*/) override {}
};

template <class Real>
struct Leaf final : Client<Real> {
    Leaf(const Settings& settings, Setup& setup) : step(settings["step"].schedule()), training(settings, setup) {}

    void answer(ClientRound<Real>& round) override {
        const Vector<Real>& x = round.received();
        Vector<Real> y = x;
        training.run(round, y, round.at(step));
        round.send(y - x);
    }
    void visit(StateVisit& /*state*/) override {}

    Schedule step;
    LocalTraining<Real> training;
};

}  // namespace

void add_hierarchical_fedavg(Registry& registry) {
    const Parameter edge_rounds{
        "edge_rounds", type::integer(1, 65'535),
        "Number of rounds that an intermediate node runs with its children before it replies to its parent", "1"};
    add_tiered_algorithm<Root, Middle, Leaf>(
        registry, "hierarchical_fedavg",
        "FedAvg on a tree (Liu, Zhang, Song and Letaief, 2020): an intermediate node takes its parent's model, runs "
        "rounds of FedAvg with its children, and sends the result up. Rounds are counted at the root",
        Parameters{step_parameter(), edge_rounds} + local_training_parameters() +
            Parameters{client_sampling_parameter()});
}

}  // namespace hearsay
