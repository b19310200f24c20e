#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct PushSum final : Peer<Real> {
    using Peer<Real>::x;

    PushSum(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()), optimizer(read_optimizer<Real>(settings, setup)) {
        setup.scheduling.needs_gradient = step.scale != 0;
        setup.network.corrects_imbalance = true;
        setup.conserved_sum = "the weights w shrink, so the steps grow";
        setup.analysis.describe = [](const Conditions& run, NamedValues& analysis) {
            const bool keeps_shares = run.mixing.rows_sum_to_one && run.mixing.shares_stationary;
            if (!run.mixing.columns_sum_to_one && !keeps_shares)
                analysis.note("Push-sum needs columns that sum to 1: set network.weights to push.");
        };
    }

    void send(Round<Real>& round) override {
        // The masses weight the nodes by their shares, unless W already does.
        const auto mass = static_cast<Real>(round.relative_share(round.node) / round.conserved_weight(round.node));
        if (u.size() == 0) {
            u = mass * x;
            w = mass;
        }
        if (step.scale != 0) descend(round, mass);
        round.send(u);
        round.send(w);
    }

    void descend(Round<Real>& round, Real mass) {
        if (optimizer->is_plain()) return void(u -= mass * round.at(step) * round.gradient(x));
        Vector<Real> y = x;
        round.descend(*optimizer, y, round.gradient(x), round.at(step));
        u += mass * (y - x);
    }

    void update(Round<Real>& round) override {
        u = round.collect(u, 0);
        w = static_cast<Real>(round.collect(w, 1));
        x = u / w;
    }

    void visit(StateVisit& state) override {
        state("u", u);
        state("w", w);
    }

    Schedule step;
    OptimizerPtr<Real> optimizer;
    Vector<Real> u;
    Real w = 1;
};

}  // namespace

void add_push_sum(Registry& registry) {
    add_peer_algorithm<PushSum>(
        registry, "push_sum",
        "Gradient push for directed graphs (Nedić and Olshevsky, 2015): U ← P (U − s G(X)); w ← P w; X = U/w. Where "
        "the columns of P sum to 1, node i's start and gradients are weighted by n rᵢ",
        {{"step", type::schedule(), "Gradient step size s; with 0 the nodes only average", "0"},
         optimizer_parameter()});
}

}  // namespace hearsay
