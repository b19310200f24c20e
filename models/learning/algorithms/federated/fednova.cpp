#include "models/learning/algorithms/common/local_training.hpp"
#include "models/learning/algorithms/common/model_server.hpp"

namespace hearsay {
namespace {

template <class Real>
struct FedNovaServer final : ModelServer<Real> {
    using Server<Real>::x;

    FedNovaServer(const Settings& settings, Setup& setup) : ModelServer<Real>(settings, setup) {
        setup.network.reads_single_answers = "it reads each client's number of steps";
        setup.network.rescales_shares = true;
    }

    void update(ServerRound<Real>& round) override {
        double shares = 0;
        double steps = 0;
        for (const auto& letter : round.inbox()) {
            shares += letter.weight;
            steps += letter.weight * letter.scalar(1);
        }
        if (shares > 0) x += static_cast<Real>(steps / shares) * round.mean(0);
    }

    void visit(StateVisit& /*state*/) override {}
};

template <class Real>
struct FedNovaClient final : Client<Real> {
    FedNovaClient(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()), training(settings, setup) {
        training.require_linear_steps(settings);
    }

    void answer(ClientRound<Real>& round) override {
        const Vector<Real>& x = round.received();
        Vector<Real> y = x;
        training.run(round, y, round.at(step));
        const Real steps = training.effective_steps(round);
        round.send((y - x) / steps);
        round.send(steps);
    }

    void visit(StateVisit& /*state*/) override {}

    Schedule step;
    LocalTraining<Real> training;
};

}  // namespace

void add_fednova(Registry& registry) {
    add_server_algorithm<FedNovaServer, FedNovaClient>(
        registry, "fednova",
        "FedNova (Wang, Liu, Liang, Joshi and Poor, 2020): client i makes Kᵢ steps, from a list or from local_epochs; "
        "x ← x + (Σ rᵢ Kᵢ) Σ rᵢ (yᵢ − x)/Kᵢ",
        Parameters{step_parameter()} + local_training_parameters(true) +
            Parameters{client_sampling_parameter(), server_compressor_parameter()});
}

}  // namespace hearsay
