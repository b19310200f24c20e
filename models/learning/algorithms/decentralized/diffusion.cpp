#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/algorithms/common/local_training.hpp"
#include "models/learning/api/peer.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Diffusion final : Peer<Real> {
    using Peer<Real>::x;

    Diffusion(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          training(settings, setup),
          gossip_steps(static_cast<std::uint32_t>(settings["gossip_steps"].count())),
          momentum(static_cast<Real>(settings["gossip_momentum"].number())),
          aggregator(read_aggregator<Real>(settings["aggregator"])) {}

    void send(Round<Real>& round) override {
        if (round.exchange == 0) {
            round.set_exchanges(gossip_steps);
            z = x;
            training.run(round, z, round.at(step));
            z_before = z;
        }
        round.send(z);
    }

    void update(Round<Real>& round) override {
        z_before = (1 + momentum) * round.aggregate(aggregator, z) - momentum * z_before;
        z.swap(z_before);
        if (round.exchange + 1 == gossip_steps) x = z;
    }

    void visit(StateVisit& state) override {
        state("z", z);
        state("z_before", z_before);
    }

    Schedule step;
    LocalTraining<Real> training;
    std::uint32_t gossip_steps;
    Real momentum;
    Aggregator<Real> aggregator;
    Vector<Real> z;
    Vector<Real> z_before;
};

}  // namespace

void add_diffusion(Registry& registry) {
    add_peer_algorithm<Diffusion>(
        registry, "diffusion",
        "Adapt-then-combine diffusion (Chen and Sayed, 2012): Z = Z₋ = K steps along G; in each gossip step "
        "(Z, Z₋) ← ((1 + η) W Z − η Z₋, Z); X ← Z. K > 1 gives local SGD, and η > 0 accelerated gossip",
        Parameters{step_parameter()} + local_training_parameters() +
            Parameters{{"gossip_steps", type::integer(1, limits::kExchanges), "Number of gossip steps per round", "1"},
                       {"gossip_momentum", type::probability(), "Momentum η of accelerated gossip", "0"},
                       aggregator_parameter()});
}

}  // namespace hearsay
