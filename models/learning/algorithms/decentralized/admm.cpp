#include <map>

#include "models/learning/algorithms/common/common.hpp"
#include "models/learning/api/peer.hpp"

namespace hearsay {
namespace {

template <class Real>
struct Admm final : Peer<Real> {
    using Peer<Real>::x;

    Admm(const Settings& settings, Setup& setup)
        : step(settings["step"].schedule()),
          local_steps(settings["local_steps"].count()),
          penalty(static_cast<Real>(settings["penalty"].number())),
          relaxation(static_cast<Real>(settings["relaxation"].number())) {
        setup.memory.link_vectors = 3;
        setup.network.needs_replies = true;
        setup.network.uses_weights = false;
    }

    void send(Round<Real>& round) override {
        Vector<Real> pull = Vector<Real>::Zero(x.size());
        for (const std::uint32_t j : round.all_neighbours())
            pull += z.try_emplace(j, Vector<Real>::Zero(x.size())).first->second;
        const Real stiffness = penalty * static_cast<Real>(z.size());
        const auto share = static_cast<Real>(round.relative_share(round.node));
        y = x;
        take_steps(round, y, round.at(step), local_steps,
                   [&](const auto& g) { return share * g + stiffness * y - pull; });
        for (const std::uint32_t j : round.neighbours()) round.to(j).send(z[j] - 2 * penalty * y);
    }

    void update(Round<Real>& round) override {
        x = y;
        for (const auto& letter : round.inbox())
            z[letter.sender] = (1 - relaxation) * z[letter.sender] - relaxation * letter.vector();
    }

    void visit(StateVisit& state) override {
        state("y", y);
        state("z", z);
    }

    Schedule step;
    std::size_t local_steps;
    Real penalty;
    Real relaxation;
    Vector<Real> y;                           ///< the next x
    std::map<std::uint32_t, Vector<Real>> z;  ///< by neighbour
};

}  // namespace

void add_admm(Registry& registry) {
    add_peer_algorithm<Admm>(
        registry, "admm",
        "Relaxed ADMM (Bastianello, Carli, Schenato and Todescato, 2021): "
        "xᵢ ← K steps along n rᵢ gᵢ(y) + ρ degᵢ y − Σⱼ zᵢⱼ; i sends mᵢⱼ = zᵢⱼ − 2ρ xᵢ to j alone; "
        "zᵢⱼ ← (1 − α) zᵢⱼ − α mⱼᵢ, unchanged if that message is lost",
        {step_parameter(),
         {"penalty", type::positive(), "Penalty parameter ρ of the augmented Lagrangian"},
         local_steps_parameter(),
         {"relaxation", type::fraction(), "Relaxation parameter α; 0.5 gives standard ADMM", "0.5"}});
}

}  // namespace hearsay
