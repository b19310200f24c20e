#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct KGt final : Peer<Real> {
    using Peer<Real>::x;

    KGt(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          local_steps(settings["local_steps"].count()),
          global_step(static_cast<Real>(settings["global_step"].number())),
          drift(setup.zeros<Real>()) {
        setup.memory.message_vectors = 2;
        setup.conserved_sum = "the corrections D no longer add up to 0";
    }

    void send(Round<Real>& round) override {
        const Real s = round.at(step);
        Vector<Real> y = x;
        take_steps(round, y, s, local_steps, [&](const auto& g) { return g + drift; });
        round.send(x - global_step * (x - y));
        round.send(s > 0 ? Vector<Real>((x - y) / (static_cast<Real>(local_steps) * s)) : Vector<Real>::Zero(x.size()));
    }

    void update(Round<Real>& round) override {
        x = round.mix(round.sent(0), 0);
        const Vector<Real>& z = round.sent(1);
        drift += round.mix(z, 1) - z;
    }

    void visit(StateVisit& state) override { state("drift", drift); }

    Schedule step;
    std::size_t local_steps;
    Real global_step;
    Vector<Real> drift;  ///< D
};

}  // namespace

void add_k_gt(Registry& registry) {
    add_peer_algorithm<KGt>(
        registry, "k_gt",
        "K-GT (Liu, Lin, Koloskova and Stich, 2023): Y = K steps along G + D; Z = (X − Y)/(K s); "
        "X ← W (X − K s η Z); D ← D − Z + W Z. Unlike in the paper, D starts at 0",
        {step_parameter(), local_steps_parameter(), {"global_step", type::positive(), "Global step size η", "1"}});
}

}  // namespace hearsay
