#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct AllReduceSgd final : Peer<Real> {
    using Peer<Real>::x;

    AllReduceSgd(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          optimizer(read_optimizer<Real>(settings, setup)),
          compressor(read_contractive_compressor<Real>(settings, setup)),
          error(compressor->is_identity() ? Vector<Real>() : setup.zeros<Real>()) {
        declare_all_reduce(setup);
        setup.scheduling.needs_common_start = true;
    }

    void send(Round<Real>& round) override {
        const auto share = static_cast<Real>(round.share());
        if (compressor->is_identity()) return round.all_reduce(share * round.gradient(x));
        error += share * round.gradient(x);
        error -= round.all_reduce(error, *compressor);
    }

    void update(Round<Real>& round) override { round.descend(*optimizer, x, round.reduced(), round.at(step)); }

    void visit(StateVisit& state) override {
        if (!compressor->is_identity()) state("error", error);
    }

    Schedule step;
    OptimizerPtr<Real> optimizer;
    CompressorPtr<Real> compressor;
    Vector<Real> error;  ///< what the compressor has left out so far
};

}  // namespace

void add_all_reduce_sgd(Registry& registry) {
    add_peer_algorithm<AllReduceSgd>(
        registry, "all_reduce_sgd",
        "Data-parallel descent by ring all-reduce (Patarasuk and Yuan, 2009): x ← x − s Σ rᵢ gᵢ(x). With a compressor, "
        "each node uses error feedback, and the messages are all-gathered",
        {step_parameter(), optimizer_parameter(), compressor_parameter()});
}

}  // namespace hearsay
