#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct GtSarah final : Peer<Real> {
    using Peer<Real>::x;

    GtSarah(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          inner_steps(settings["inner_steps"].count()),
          y(setup.zeros<Real>()),
          v(y) {
        declare_gradient_pairs(setup);
        setup.memory.message_vectors = 2;
        setup.conserved_sum = "the trackers y no longer add up to the gradients";
    }

    void send(Round<Real>& round) override {
        const bool starts_cycle = (round.t - 1) % (inner_steps + 1) == 0 || x_before.size() == 0;
        if (starts_cycle) {
            change = round.full_gradient(x) - v;
        } else {
            change = round.gradient(x);
            change -= round.gradient_again(x_before);
        }
        round.send(x);
        round.send(y);
    }

    void update(Round<Real>& round) override {
        v += change;
        y = round.mix(y, 1) + change;
        x_before = x;
        round.mix_and_add(x, -round.at(step), y, 0);
    }

    void visit(StateVisit& state) override {
        state("y", y);
        state("v", v);
        state.keep("change", change, "x_before", x_before);
    }

    Schedule step;
    std::size_t inner_steps;
    Vector<Real> y;
    Vector<Real> v;
    Vector<Real> change;  ///< V − V₋
    Vector<Real> x_before;
};

}  // namespace

void add_gt_sarah(Registry& registry) {
    add_peer_algorithm<GtSarah>(
        registry, "gt_sarah",
        "GT-SARAH (Xin, Khan and Kar, 2022): V is the full gradient in one round, and V₋ + G(X) − G(X₋) on one batch "
        "in each of the next q; Y ← W Y + V − V₋; X ← W X − s Y",
        {step_parameter(), {"inner_steps", type::integer(1), "Number q of mini-batch rounds between full gradients"}});
}

}  // namespace hearsay
