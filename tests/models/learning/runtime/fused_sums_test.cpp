#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"
#include "tests/support.hpp"

namespace hearsay {
namespace {

/// Takes each fused operation of `Round` and its plain form side by side.
template <class Real>
struct BothForms final : Peer<Real> {
    using Peer<Real>::x;

    BothForms(const Settings& settings, Setup& setup)
        : compressor(setup.compressor<Real>(settings["compressor"])), sum(setup.zeros<double>()), disagreement(sum) {}

    void send(Round<Real>& round) override { round.send(x, *compressor); }

    void update(Round<Real>& round) override {
        const Vector<double> plain_sum = sum + 0.3 * widened(round.sent());
        Vector<double> plain_disagreement = disagreement;
        round.add_disagreement(plain_disagreement, 0.3, round.sent());
        round.accumulate_sent(sum, disagreement, 0.3);
        CHECK((sum == plain_sum));
        CHECK((disagreement == plain_disagreement));

        const Vector<Real>& gradient = round.gradient(x);
        const Vector<Real> plain_step = round.mix(x) - Real{0.25} * gradient;
        round.mix_and_add(x, Real{-0.25}, gradient);
        CHECK((x == plain_step));
    }

    CompressorPtr<Real> compressor;
    Vector<double> sum;
    Vector<double> disagreement;
};

TEST_CASE("fused sums equal their plain forms, with dense, sparse, lost and noisy messages") {
    Trial trial = ring_of_four().with({"algorithm=both_forms", "stop.rounds=3"});
    trial.extend = [](Registry& registry) {
        add_peer_algorithm<BothForms>(registry, "both_forms", "", {compressor_parameter()});
    };
    for (const Lines& form :
         std::vector<Lines>{{"problem.dimension=1"},
                            {},
                            {"network.link.erasure=0.3"},
                            {R"(network.link.noise={"type": "gaussian", "variance": 0.1})"},
                            {R"(network.topology={"type": "complete", "nodes": 20})"},
                            {R"(algorithm.compressor={"type": "top_k", "k": 5})", "network.link.erasure=0.3"},
                            {R"(algorithm.compressor={"type": "qsgd", "levels": 1.6})"}}) {
        for (const char* precision : {"precision=float32", "precision=float64"}) {
            const Trial large = trial.with({R"(problem={"type": "quadratic", "dimension": 150})", precision});
            CHECK(simulate(large.with(form)).outcome.status == Status::ok);
        }
    }
}

}  // namespace

}  // namespace hearsay
