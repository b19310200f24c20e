#include "models/learning/algorithms/common/model_server.hpp"

namespace hearsay {
namespace {

template <class Real>
bool uses_full_gradients(Step<Real>& round, double probability) {
    return round.t == 1 || round.shared_random().chance(probability);
}

template <class Real>
struct MarinaServer final : ModelServer<Real> {
    using Server<Real>::x;

    MarinaServer(const Settings& settings, Setup& setup)
        : ModelServer<Real>(settings, setup),
          step(settings["step"].schedule()),
          probability(settings["probability"].number()),
          g(setup.zeros<Real>()) {}

    void update(ServerRound<Real>& round) override {
        if (uses_full_gradients(round, probability)) {
            g = round.mean();
        } else {
            g += round.sum();
        }
        x -= round.at(step) * g;
    }

    void visit(StateVisit& state) override { state("g", g); }

    Schedule step;
    double probability;
    Vector<Real> g;
};

template <class Real>
struct MarinaClient final : Client<Real> {
    MarinaClient(const Settings& settings, Setup& setup)
        : probability(settings["probability"].number()), compressor(setup.compressor<Real>(settings["compressor"])) {
        declare_gradient_pairs(setup);
        setup.conserved_sum = "the server's g is wrong until the next full gradients";
        note_if_biased(*compressor, setup);
    }

    void answer(ClientRound<Real>& round) override {
        const Vector<Real>& x = round.received();
        if (x_before.size() == 0) x_before = x;
        if (uses_full_gradients(round, probability)) {
            round.send(round.full_gradient(x));
        } else {
            const Vector<Real>& g = round.gradient(x);
            round.send(g - round.gradient_again(x_before), *compressor);
        }
        x_before = x;
    }

    void visit(StateVisit& state) override { state.keep("x_before", x_before); }

    double probability;
    CompressorPtr<Real> compressor;
    Vector<Real> x_before;
};

}  // namespace

void add_marina(Registry& registry) {
    add_server_algorithm<MarinaServer, MarinaClient>(
        registry, "marina",
        "MARINA (Gorbunov, Burlachenko, Li and Richtárik, 2021): in round 1, and later with probability p, "
        "g = Σ rᵢ gᵢ(x) on all the data and uncompressed; "
        "otherwise g ← g + Σ rᵢ C(gᵢ(x) − gᵢ(x₋)), both on one batch; x ← x − s g",
        {step_parameter(),
         {"probability", type::probability(), "Probability p that all clients send full gradients in a round"},
         compressor_parameter(),
         server_compressor_parameter()});
}

}  // namespace hearsay
