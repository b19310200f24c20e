#include "models/learning/algorithms/common/model_server.hpp"

namespace hearsay {
namespace {

template <class Real>
struct DianaServer final : ModelServer<Real> {
    using Server<Real>::x;

    DianaServer(const Settings& settings, Setup& setup)
        : ModelServer<Real>(settings, setup),
          step(settings["step"].schedule()),
          alpha(static_cast<Real>(settings["alpha"].number())),
          h(setup.zeros<Real>()) {}

    void update(ServerRound<Real>& round) override {
        const Vector<Real>& q = round.sum();
        x -= round.at(step) * (h + q);
        h += alpha * q;
    }

    void visit(StateVisit& state) override { state("h", h); }

    Schedule step;
    Real alpha;
    Vector<Real> h;
};

template <class Real>
struct DianaClient final : Client<Real> {
    DianaClient(const Settings& settings, Setup& setup)
        : alpha(static_cast<Real>(settings["alpha"].number())),
          compressor(setup.compressor<Real>(settings["compressor"])),
          h(setup.zeros<Real>()) {
        setup.conserved_sum = "the server's h no longer equals Σ r_i h_i";
        note_if_biased(*compressor, setup);
    }

    void answer(ClientRound<Real>& round) override {
        round.send(round.gradient(round.received()) - h, *compressor);
        h += alpha * round.sent();
    }

    void visit(StateVisit& state) override { state("h", h); }

    Real alpha;
    CompressorPtr<Real> compressor;
    Vector<Real> h;
};

}  // namespace

void add_diana(Registry& registry) {
    add_server_algorithm<DianaServer, DianaClient>(
        registry, "diana",
        "DIANA (Mishchenko, Gorbunov, Takáč and Richtárik, 2019): "
        "qᵢ = C(gᵢ(x) − hᵢ); x ← x − s Σ rᵢ (hᵢ + qᵢ); hᵢ ← hᵢ + α qᵢ",
        {step_parameter(),
         {"alpha", type::probability(), "Update rate α of the gradient shifts hᵢ"},
         compressor_parameter(),
         server_compressor_parameter()});
}

}  // namespace hearsay
