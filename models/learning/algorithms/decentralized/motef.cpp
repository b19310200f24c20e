#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/algorithms/common/shared_estimate.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Motef final : Peer<Real> {
    using Peer<Real>::x;

    Motef(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          gamma(read_mixing_step(settings["gamma"])),
          lambda(static_cast<Real>(settings["momentum_step"] ? settings["momentum_step"].number() : 1)),
          compressor(read_contractive_compressor<Real>(settings, setup)),
          h(setup),
          u(setup) {
        setup.memory.message_vectors = 2;
        setup.memory.scratch_vectors = 1;
        setup.initial_gradients = 1;
    }

    void send(Round<Real>& round) override {
        if (m.size() == 0) v = m = round.gradient(x);
        next = x;
        add_narrowed(next, round.at(gamma), h.disagreement);
        add_scaled(next, -round.at(step), v);
        // V is updated by the rounded change of M, so that their sums over the nodes stay equal.
        set_to_sum(scratch, {{1 - lambda, m}, {lambda, round.gradient(next)}});
        m.swap(scratch);
        set_to_sum(scratch, {{1, m}, {-1, scratch}});
        add_narrowed(scratch, round.at(gamma), u.disagreement);
        add_scaled(v, 1, scratch);
        h.send_change(round, next, *compressor, scratch);
        u.send_change(round, v, *compressor, scratch);
    }

    void update(Round<Real>& round) override {
        x = next;
        h.follow(round, 0);
        u.follow(round, 1);
    }

    void visit(StateVisit& state) override {
        state("m", m);
        state("v", v);
        state("h", h.value);
        state("u", u.value);
        state.keep("h_disagreement", h.disagreement, "u_disagreement", u.disagreement, "next", next);
    }

    Schedule step;
    Schedule gamma;
    Real lambda;
    CompressorPtr<Real> compressor;
    SharedEstimate<Real> h;
    SharedEstimate<Real> u;
    Vector<Real> m;
    Vector<Real> v;
    Vector<Real> next;
    Vector<Real> scratch;
};

}  // namespace

void add_motef(Registry& registry) {
    const Parameters shared{step_parameter(), mixing_step_parameter("gamma"), compressor_parameter()};
    add_peer_algorithm<Motef>(
        registry, "motef",
        "MoTEF (Islamov, Gao and Stich, 2024): X ← X + γ (W − I) H − s V; M⁺ = (1 − λ) M + λ G(X); "
        "V ← V + γ (W − I) U + M⁺ − M; H ← H + C(X − H); U ← U + C(V − U), where V and M start at G(X)",
        shared + Parameters{{"momentum_step", type::fraction(), "Weight λ of the new gradient in the momentum M"}});
    add_peer_algorithm<Motef>(
        registry, "beer",
        "BEER (Zhao, Li, Li, Richtárik and Chi, 2022): X⁺ = X + γ (W − I) H − s V; "
        "V ← V + γ (W − I) U + G(X⁺) − G(X); H ← H + C(X⁺ − H); U ← U + C(V − U), where V starts at G(X)",
        shared);
}

}  // namespace hearsay
