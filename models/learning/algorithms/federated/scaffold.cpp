#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/algorithms/common/local_training.hpp"
#include "models/learning/api/server.hpp"

namespace hearsay {
namespace {

template <class Real>
struct ScaffoldServer final : Server<Real> {
    using Server<Real>::x;

    ScaffoldServer(const Settings& settings, Setup& setup) : c(setup.zeros<Real>()) {
        setup.network.answers_with_changes = true;
        sample_clients(settings, setup);
        setup.memory.message_vectors = 2;
        setup.conserved_sum = "the server's c no longer equals Σ r_i c_i";
    }

    void ask(ServerRound<Real>& round) override {
        round.send(x);
        round.send(c);
    }

    void update(ServerRound<Real>& round) override {
        x += round.mean(0);
        c += round.sum(1);
    }

    void visit(StateVisit& state) override { state("c", c); }

    Vector<Real> c;
};

template <class Real>
struct ScaffoldClient final : Client<Real> {
    ScaffoldClient(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()), training(settings, setup), own_c(setup.zeros<Real>()) {
        training.require_linear_steps(settings);
    }

    void answer(ClientRound<Real>& round) override {
        const Real s = round.at(step);
        const Vector<Real>& x = round.received(0);
        const Vector<Real>& c = round.received(1);
        Vector<Real> y = x;
        training.run(round, y, s, [&](const auto& g) { return g - own_c + c; });
        Vector<Real> change = Vector<Real>::Zero(x.size());
        if (s > 0) change = (x - y) / (training.effective_steps(round) * s) - c;
        own_c += change;
        round.send(y - x);
        round.send(change);
    }

    void visit(StateVisit& state) override { state("c", own_c); }

    Schedule step;
    LocalTraining<Real> training;
    Vector<Real> own_c;
};

}  // namespace

void add_scaffold(Registry& registry) {
    add_server_algorithm<ScaffoldServer, ScaffoldClient>(
        registry, "scaffold",
        "SCAFFOLD (Karimireddy et al., 2020): yᵢ = K steps along gᵢ(y) − cᵢ + c; cᵢ ← cᵢ − c + (x − yᵢ)/(K s); "
        "x ← Σ rᵢ yᵢ; c ← Σ rᵢ cᵢ",
        Parameters{step_parameter()} + local_training_parameters() + Parameters{client_sampling_parameter()});
}

}  // namespace hearsay
