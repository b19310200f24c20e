#include "models/learning/algorithms/asynchronous/averaging_peer.hpp"
#include "models/learning/algorithms/common/common.hpp"
#include "models/network/mixing/graph_analysis.hpp"

namespace hearsay {
namespace {

template <class Real>
struct PairwiseGossip final : AveragingPeer<Real> {
    PairwiseGossip(const Settings& settings, Setup& setup)
        : AveragingPeer<Real>(setup), interval(settings["interval"].time().seconds()) {
        setup.scheduling.needs_gradient = false;
        setup.scheduling.uses_compute_time = false;
        setup.analysis.describe = [](const Conditions& run, NamedValues& analysis) {
            if (run.has_fixed_links) describe_gossip(run.graph, analysis);
        };
    }

    void on_start(Turn<Real>& turn) override {
        turn.set_timer(Time::from_seconds(interval * turn.random().exponential()));
    }
    void on_timer(Turn<Real>& turn, std::uint32_t /*tag*/) override { this->average(turn); }

    void on_averaged(Turn<Real>& turn) override {
        if (turn.count_update()) on_start(turn);
    }

    double interval;
};

}  // namespace

void add_pairwise_gossip(Registry& registry) {
    add_async_algorithm<PairwiseGossip>(
        registry, "pairwise_gossip",
        "Randomized gossip: at each tick of its Poisson clock, a node takes a weighted mean with a random neighbour",
        {{"interval", type::positive_time(), "Mean time between the ticks of a node's Poisson clock", R"("1s")"}});
}

}  // namespace hearsay
