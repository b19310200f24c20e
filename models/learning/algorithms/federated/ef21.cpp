#include "models/learning/algorithms/common/model_server.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Ef21Server final : ModelServer<Real> {
    using Server<Real>::x;

    Ef21Server(const Settings& settings, Setup& setup)
        : ModelServer<Real>(settings, setup), step(settings["step"].schedule()), h(setup.zeros<Real>()) {}

    void update(ServerRound<Real>& round) override {
        h += round.sum();
        x -= round.at(step) * h;
    }

    void visit(StateVisit& state) override { state("h", h); }

    Schedule step;
    Vector<Real> h;
};

template <class Real>
struct Ef21Client final : Client<Real> {
    Ef21Client(const Settings& settings, Setup& setup)
        : compressor(read_contractive_compressor<Real>(settings, setup)),
          lambda(static_cast<Real>(settings["momentum_step"] ? settings["momentum_step"].number() : 1)),
          h(setup.zeros<Real>()) {
        setup.conserved_sum = "the server's h no longer equals Σ r_i h_i";
    }

    void answer(ClientRound<Real>& round) override {
        const Vector<Real>& g = round.gradient(round.received());
        if (lambda < 1 && v.size() == 0) v = g;
        if (lambda < 1) v += lambda * (g - v);
        round.send((lambda < 1 ? v : g) - h, *compressor);
        h += round.sent();
    }

    void visit(StateVisit& state) override {
        state("h", h);
        if (lambda < 1) state("v", v);
    }

    CompressorPtr<Real> compressor;
    Real lambda;
    Vector<Real> h;
    Vector<Real> v;
};

}  // namespace

void add_ef21(Registry& registry) {
    const Parameter momentum_step{"momentum_step", type::fraction(),
                                  "Momentum weight λ (Fatkhullin, Tyurin and Richtárik, 2023): "
                                  "gᵢ(x) is replaced by vᵢ ← (1 − λ) vᵢ + λ gᵢ(x), where vᵢ starts at gᵢ(x)",
                                  kOptional};
    add_server_algorithm<Ef21Server, Ef21Client>(
        registry, "ef21", "EF21 (Richtárik, Sokolov and Fatkhullin, 2021): hᵢ ← hᵢ + C(gᵢ(x) − hᵢ); x ← x − s Σ rᵢ hᵢ",
        {step_parameter(), compressor_parameter(), momentum_step, server_compressor_parameter()});
}

}  // namespace hearsay
