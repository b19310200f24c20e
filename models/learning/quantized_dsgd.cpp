#include "models/codecs/qsgd.hpp"
#include "models/learning/common.hpp"
#include "models/rounds/network_notes.hpp"
#include "models/rounds/peer.hpp"

namespace hearsay {
namespace {

/// (3.12) of the thesis.
template <class Real>
struct QuantizedDsgd final : Peer<Real> {
    using Peer<Real>::x;

    QuantizedDsgd(const Settings& settings, Setup& setup)
        : alpha(settings["alpha"].schedule()),
          beta(read_mixing_step(settings["beta"])),
          quantizer(settings, setup.dimension) {
        setup.bit_budget = settings["budget"].number();
        setup.analyze = [](const Conditions& run, Figures& analysis) { describe_gossip(run.graph, analysis); };
    }

    void send(Round<Real>& round) override { round.send(x, quantizer.with_bits(round.bits)); }

    void update(Round<Real>& round) override {
        const Real b = round.at(beta);
        x = (1 - b) * x + b * round.mix(x) - round.at(alpha) * b * round.gradient(x);
    }

    Schedule alpha;
    Schedule beta;
    Qsgd<Real> quantizer;
};

}  // namespace

void add_quantized_dsgd(Registry& registry) {
    add_peer_algorithm<QuantizedDsgd>(
        registry, "quantized_dsgd", "Decentralized descent under a shared bit budget (thesis, chapter 3)",
        Parameters{{"alpha", type::schedule(), "The gradient step is alpha × beta"},
                   {"beta", type::schedule(), "The mixing step, the thesis's epsilon; at most 1"}} +
            bit_budget_parameters());
}

}  // namespace hearsay
