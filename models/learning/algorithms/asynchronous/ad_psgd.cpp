#include "models/learning/algorithms/asynchronous/averaging_peer.hpp"
#include "models/learning/algorithms/common/common.hpp"

namespace hearsay {
namespace {

/// An update's staleness is how often other nodes have averaged with x since the gradient was computed.
template <class Real>
struct AdPsgd final : AveragingPeer<Real> {
    using AveragingPeer<Real>::x;

    AdPsgd(const Settings& settings, Setup& setup)
        : AveragingPeer<Real>(setup),
          step(settings["step"].schedule()),
          optimizer(read_optimizer<Real>(settings, setup)) {}

    void on_start(Turn<Real>& turn) override {
        g = turn.gradient(x);
        this->accepted_offers_ = 0;
        turn.compute();
    }

    void on_computed(Turn<Real>& turn) override { this->average(turn); }

    void on_averaged(Turn<Real>& turn) override {
        turn.descend(*optimizer, x, g, turn.at(step));
        turn.count_staleness(this->accepted_offers_);
        if (turn.count_update()) on_start(turn);
    }

    void visit(StateVisit& state) override {
        AveragingPeer<Real>::visit(state);
        state("g", g);
    }

    Schedule step;
    OptimizerPtr<Real> optimizer;
    Vector<Real> g;
};

}  // namespace

void add_ad_psgd(Registry& registry) {
    add_async_algorithm<AdPsgd>(
        registry, "ad_psgd",
        "Asynchronous decentralized SGD (Lian, Zhang, Zhang and Liu, 2018), without common rounds: node i computes "
        "g = gᵢ(xᵢ); it and a random neighbour j both take (rᵢxᵢ + rⱼxⱼ)/(rᵢ + rⱼ); xᵢ ← xᵢ − s g",
        {step_parameter(), optimizer_parameter()});
}

}  // namespace hearsay
