#include "models/coding/qsgd.hpp"
#include "models/learning/algorithms/bit_allocation/bit_budget.hpp"
#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"
#include "models/network/mixing/graph_analysis.hpp"

namespace hearsay {
namespace {

/// Equation (3.12) of the thesis.
template <class Real>
struct QuantizedDsgd final : Peer<Real> {
    using Peer<Real>::x;

    QuantizedDsgd(const Settings& settings, Setup& setup)
        : alpha(settings["alpha"].schedule()),
          beta(read_mixing_step(settings["beta"])),
          quantizer(settings, setup.shape),
          budget(BitBudget::declare(settings, setup)) {
        negotiate<Real>(settings["allocation"], budget, setup);
        setup.analysis.describe = [](const Conditions& run, NamedValues& analysis) {
            describe_gossip(run.graph, analysis);
        };
    }

    /// The node's w_i in (3.15).
    [[nodiscard]] double negotiation_input(double own_weight) const override {
        return (1 - own_weight) * (1 - own_weight) * squared_norm(x);
    }

    void send(Round<Real>& round) override { round.send(x, quantizer.with_bits(budget->share(round.node))); }

    void update(Round<Real>& round) override {
        const Real b = round.at(beta);
        x = (1 - b) * x + b * round.mix(x) - round.at(alpha) * b * round.gradient(x);
    }

    void visit(StateVisit& /*state*/) override {}

    Schedule alpha;
    Schedule beta;
    Qsgd<Real> quantizer;
    std::shared_ptr<BitBudget> budget;
};

}  // namespace

void add_quantized_dsgd(Registry& registry) {
    add_peer_algorithm<QuantizedDsgd>(
        registry, "quantized_dsgd", "Decentralized quantized SGD with a shared bit budget (thesis, chapter 3)",
        Parameters{{"alpha", type::schedule(), "Step size factor: the gradient step is alpha × beta"},
                   {"beta", type::schedule(), "Step size of the mixing, called epsilon in the thesis; at most 1"}} +
            bit_budget_parameters());
}

}  // namespace hearsay
