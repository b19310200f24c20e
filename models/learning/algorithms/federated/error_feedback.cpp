#include "models/learning/algorithms/common/model_server.hpp"

namespace hearsay {
namespace {

template <class Real>
struct ErrorFeedbackServer final : ModelServer<Real> {
    using Server<Real>::x;
    using ModelServer<Real>::ModelServer;

    void update(ServerRound<Real>& round) override { x -= round.sum(); }
    void visit(StateVisit& /*state*/) override {}
};

template <class Real>
struct ErrorFeedbackClient final : Client<Real> {
    ErrorFeedbackClient(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          compressor(read_contractive_compressor<Real>(settings, setup)),
          error(setup.zeros<Real>()) {
        setup.conserved_sum = "a lost update is never fed back";
    }

    void answer(ClientRound<Real>& round) override {
        error += round.at(step) * round.gradient(round.received());
        round.send(error, *compressor);
        error -= round.sent();
    }

    void visit(StateVisit& state) override { state("error", error); }

    Schedule step;
    CompressorPtr<Real> compressor;
    Vector<Real> error;
};

}  // namespace

void add_error_feedback(Registry& registry) {
    add_server_algorithm<ErrorFeedbackServer, ErrorFeedbackClient>(
        registry, "error_feedback",
        "Error feedback (Seide et al., 2014; Stich, Cordonnier and Jaggi, 2018): "
        "pᵢ = eᵢ + s gᵢ(x); eᵢ ← pᵢ − C(pᵢ); x ← x − Σ rᵢ C(pᵢ)",
        {step_parameter(), compressor_parameter(), server_compressor_parameter()});
}

}  // namespace hearsay
