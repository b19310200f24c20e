#include "models/coding/compressor.hpp"
#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/algorithms/decentralized/dimix_theory.hpp"
#include "models/learning/api/peer.hpp"
#include "models/network/links/impairments.hpp"

namespace hearsay {
namespace {

/// Equations (4.2) and (4.118) of the thesis.
template <class Real>
struct Dimix final : Peer<Real> {
    using Peer<Real>::x;

    Dimix(const Settings& settings, Setup& setup)
        : steps{settings[settings.one_of({"alpha", "gradient_step"})].schedule(), read_mixing_step(settings["beta"]),
                bool(settings["gradient_step"])},
          compressor(setup.compressor<Real>(settings["compressor"])),
          deviation(settings["estimate_noise"] ? settings["estimate_noise"].make(kNoise) : 0),
          compresses_own_term(settings["own_term"].text() == "compressed") {
        steps.is_unbiased = compressor->is_unbiased();
        setup.analysis.describe = std::bind_front(describe_dimix, steps);
    }

    void send(Round<Real>& round) override { round.send(x, *compressor); }

    void update(Round<Real>& round) override {
        const Real beta = round.at(steps.beta);
        const Real step = round.at(steps.alpha) * (steps.is_subgradient_form ? 1 : beta);
        Vector<Real>& estimate = round.mix(compresses_own_term ? round.sent() : x);
        if (deviation > 0) round.random().add_normal(span_of(estimate), deviation);
        set_to_sum(x, {{1 - beta, x}, {beta, estimate}, {-step, round.gradient(x)}});
    }

    void visit(StateVisit& /*state*/) override {}

    DimixSteps steps;
    CompressorPtr<Real> compressor;
    double deviation;
    bool compresses_own_term;
};

}  // namespace

void add_dimix(Registry& registry) {
    add_peer_algorithm<Dimix>(
        registry, "dimix", "Gradient descent with diminishing mixing, for imperfect links (thesis, chapter 4)",
        {mixing_step_parameter("beta"),
         {"alpha", type::schedule(), "Step size factor: the gradient step is alpha × beta (thesis, 4.2)", kOptional},
         {"gradient_step", type::schedule(), "Gradient step size, in place of alpha × beta (thesis, 4.118)", kOptional},
         compressor_parameter(),
         {"own_term", type::choice({"exact", "compressed"}),
          "Whether a node mixes the exact or the compressed copy of its own model", R"("exact")"},
         {"estimate_noise", type::component("noise"),
          "Noise added to each node's neighbour average, even if the node is idle", kOptional}});
}

}  // namespace hearsay
