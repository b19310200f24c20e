#include "models/learning/algorithms/common/local_training.hpp"
#include "models/learning/algorithms/common/model_server.hpp"

namespace hearsay {
namespace {

template <class Real>
struct DittoServer final : ModelServer<Real> {
    DittoServer(const Settings& settings, Setup& setup) : ModelServer<Real>(settings, setup) {
        setup.network.rescales_shares = true;
    }

    void update(ServerRound<Real>& round) override { this->x += round.mean(); }
    void visit(StateVisit& /*state*/) override {}
};

template <class Real>
struct DittoClient final : Client<Real> {
    DittoClient(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          training(settings, setup, 2),
          penalty(static_cast<Real>(settings["penalty"].number())),
          start(std::make_shared<const Vector<Real>>(setup.start().template cast<Real>())) {
        setup.analysis.publishes = true;
        setup.scheduling.local_steps *= 2;
        setup.gradients_per_round = [once = setup.gradients_per_round](std::uint32_t node, std::size_t batches) {
            return 2 * once(node, batches);
        };
    }

    void answer(ClientRound<Real>& round) override {
        const Vector<Real>& x = round.received();
        Vector<Real> y = x;
        training.run(round, y, round.at(step));
        round.send(y - x);

        if (v.size() == 0) v = *start;
        training.run(
            round, v, round.at(step), [&](const auto& g) { return g + penalty * (v - x); }, 1);
        round.publish(v);
    }
    void visit(StateVisit& state) override { state("v", v); }

    Schedule step;
    LocalTraining<Real> training;
    Real penalty;
    std::shared_ptr<const Vector<Real>> start;
    Vector<Real> v;  ///< empty until the client is first asked
};

}  // namespace

void add_ditto(Registry& registry) {
    const Parameter penalty{"penalty", type::non_negative(),
                            "Weight λ of the penalty that keeps a personal model close to the server's"};
    add_server_algorithm<DittoServer, DittoClient>(
        registry, "ditto",
        "Ditto (Li, Hu, Beirami and Smith, 2021): FedAvg, in which a client also takes K steps on a personal model vᵢ "
        "along gᵢ(v) + λ(v − x)",
        Parameters{step_parameter(), penalty} + local_training_parameters() + Parameters{client_sampling_parameter()});
}

}  // namespace hearsay
