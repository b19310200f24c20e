#include "models/learning/algorithms/common/local_training.hpp"
#include "models/learning/algorithms/common/model_server.hpp"

namespace hearsay {
namespace {

template <class Real>
struct FedDynServer final : ModelServer<Real> {
    using Server<Real>::x;

    FedDynServer(const Settings& settings, Setup& setup)
        : ModelServer<Real>(settings, setup),
          penalty(static_cast<Real>(settings["penalty"].number())),
          h(setup.zeros<Real>()) {
        setup.conserved_sum = "the server's h no longer equals Σ r_i h_i";
    }

    void update(ServerRound<Real>& round) override {
        if (round.heard.empty()) return;
        h -= penalty * round.sum();
        x = round.sent() + round.mean() - h / penalty;
    }

    void visit(StateVisit& state) override { state("h", h); }

    Real penalty;
    Vector<Real> h;
};

template <class Real>
struct FedDynClient final : Client<Real> {
    FedDynClient(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          training(settings, setup),
          penalty(static_cast<Real>(settings["penalty"].number())),
          h(setup.zeros<Real>()) {}

    void answer(ClientRound<Real>& round) override {
        const Vector<Real>& x = round.received();
        Vector<Real> y = x;
        training.run(round, y, round.at(step), [&](const auto& g) { return g - h + penalty * (y - x); });
        h -= penalty * (y - x);
        round.send(y - x);
    }

    void visit(StateVisit& state) override { state("h", h); }

    Schedule step;
    LocalTraining<Real> training;
    Real penalty;
    Vector<Real> h;
};

}  // namespace

void add_feddyn(Registry& registry) {
    add_server_algorithm<FedDynServer, FedDynClient>(
        registry, "feddyn",
        "FedDyn (Acar et al., 2021): yᵢ = K steps along gᵢ(y) − hᵢ + ρ (y − x); hᵢ ← hᵢ − ρ (yᵢ − x); "
        "x ← Σ rᵢ yᵢ − Σ rᵢ hᵢ/ρ",
        Parameters{step_parameter(), {"penalty", type::positive(), "Weight ρ of the dynamic regularizer"}} +
            local_training_parameters() + Parameters{client_sampling_parameter(), server_compressor_parameter()});
}

}  // namespace hearsay
