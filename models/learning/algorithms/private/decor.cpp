#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/algorithms/private/pair_noise.hpp"
#include "models/learning/api/peer.hpp"
#include "models/learning/api/run_environment.hpp"

namespace hearsay {
namespace {

Activation read_two_way_activation(const RunEnvironment& environment) {
    const Settings key = environment.scenario["network"]["activation"];
    Activation activation = environment.network.make_activation();
    if (activation.one_way)
        key.fail("its links go one way, so the pairs' noise would not cancel: choose another activation");
    return activation;
}

NodeDesign design_decor(const RunEnvironment& environment, const PrivacyTerms& terms) {
    if (!terms.is_gaussian) terms.key["mechanism"].fail("decor's proof is for Gaussian noise: use gaussian");
    const auto noise = std::make_shared<PairNoise>(terms, environment.algorithm["pair_deviation"].number(),
                                                   environment.network.topology.graph, environment.conserved_weights,
                                                   read_two_way_activation(environment), environment.setup.rounds);
    Lines notes{"Each pair's noise must be known to that pair alone, and no two nodes may collude."};
    if (terms.asks_for_sampling("poisson"))
        notes.emplace_back("Sampling rows adds no privacy for a whole node, so batches are drawn as without privacy.");
    return {.epsilon = std::bind_front(&PairNoise::epsilon, noise),
            .guarantee = {"exact Gaussian composition", "noise that is correlated between neighbours"},
            .clips_gradients = true,
            .pooling = std::bind_front(&PairNoise::pooling, noise),
            .notes = notes};
}

template <class Real>
struct Decor final : Peer<Real> {
    using Peer<Real>::x;

    Decor(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          pair_deviation(settings["pair_deviation"].number()),
          mask(setup.zeros<Real>()) {
        setup.network.needs_replies = true;
        setup.privacy.whole_node = design_decor;
        setup.memory.scratch_vectors = 2;
        setup.conserved_sum = "the pairs' noise no longer cancels";
        if (setup.is_private && !protects_nodes(settings)) {
            setup.analysis.notes.emplace_back(
                R"(With a sample as the unit, the pairs' noise adds nothing to the guarantee. Set privacy.unit to "node".)");
        }
    }

    void send(Round<Real>& round) override {
        mask.setZero();
        for (const std::uint32_t neighbour : round.neighbours()) {
            // The pair's noise must cancel in the weighted sum that mixing conserves.
            const double scale = std::sqrt(round.conserved_weight(neighbour) / round.conserved_weight(round.node));
            const double sign = round.node < neighbour ? 1 : -1;
            round.pair_random(neighbour).add_normal(span_of(mask), sign * scale * pair_deviation);
        }
        round.gradient(x, g);
        round.privatize_and_mask(g, mask);
        round.send(x - round.at(step) * g);
    }

    void update(Round<Real>& round) override { x = round.mix(round.sent()); }
    void visit(StateVisit& /*state*/) override {}

    Schedule step;
    double pair_deviation;
    Vector<Real> mask;  ///< scratch space, like g
    Vector<Real> g;
};

}  // namespace

void add_decor(Registry& registry) {
    add_peer_algorithm<Decor>(
        registry, "decor",
        "DECOR (Allouah, Koloskova, El Firdoussi, Jaggi and Guerraoui, 2024): X ← W (X − s G̃), where g̃ᵢ is the "
        "gradient plus the noise of `privacy`, plus √(rⱼ/rᵢ) vᵢⱼ for each neighbour j, with vᵢⱼ = −vⱼᵢ",
        {step_parameter(), {"pair_deviation", type::between(0, 1e12), "Standard deviation of the pairwise noise vᵢⱼ"}});
}

}  // namespace hearsay
