#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Pdop final : Peer<Real> {
    using Peer<Real>::x;

    Pdop(const Settings& settings, Setup& setup) : step(settings["step"].schedule(0)) {
        setup.scheduling.first_round = 0;
        const auto step_at = [step = step](std::size_t t, std::size_t /*release*/ = 0) {
            return step(static_cast<double>(t));
        };
        const auto advance = [=](std::size_t t, const GradientGap& gap, HiddenGaps& /*hidden*/,
                                 std::span<double> bounds) { bounds[0] = step_at(t) * gap(); };
        setup.privacy.state_noise = PrivacyDesign{.shape = step_at, .advance = advance, .is_memoryless = true};
    }

    void send(Round<Real>& round) override {
        if (x_hat.size() == 0) x_hat = x;
        round.send(x_hat);
    }

    void update(Round<Real>& round) override {
        const Vector<Real>& z = round.mix(x_hat);
        x_hat = x = z - round.at(step) * round.gradient(z);
        round.privatize(x_hat);
    }

    void visit(StateVisit& state) override { state("x_hat", x_hat); }

    Schedule step;
    Vector<Real> x_hat;
};

}  // namespace

void add_pdop(Registry& registry) {
    add_peer_algorithm<Pdop>(
        registry, "pdop", "Private distributed optimization (Huang, Mitra and Vaidya, 2015): z = W x̂; x = z − s g(z)",
        {step_parameter(), privacy_parameter()});
}

}  // namespace hearsay
