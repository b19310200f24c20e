#include "tools/audit/probed_run.hpp"

#include <bit>
#include <cmath>
#include <numeric>

namespace hearsay {
namespace {

Auditable& auditable(Run& run) {
    auto* world = dynamic_cast<Auditable*>(&run.world());
    if (world == nullptr) run.context().scenario["algorithm"].fail("an audit needs a private learning algorithm");
    return *world;
}

/// Turns off the curves, since evaluating them would take longer than the run.
Json without_curves(Json resolved) {
    resolved["record"]["metrics"] = Json::array({"rounds"});
    resolved["record"]["every"] = 2'000'000'000;
    resolved["record"]["spacing"] = "linear";
    resolved["record"]["states"] = false;
    return resolved;
}

Numbers noise_of(const Release& release, double weight) {
    Numbers noise(release.clean.size());
    for (std::size_t k = 0; k < noise.size(); ++k) noise[k] = weight * (release.noisy[k] - release.clean[k]);
    return noise;
}

/// Gathers the noise that hides one node's releases.
class NoiseCollector {
public:
    explicit NoiseCollector(const Claim& claim) : claim_(claim) {}

    void add(const Release& release) {
        const std::pair place(release.round, release.part);
        if (!claim_.pooling) {
            const bool is_next_node = release.node == (claim_.releaser == 0 ? 1 : 0);
            if (is_next_node && release.scale > 0) others_[place] = noise_of(release, 1 / release.scale);
            return;
        }
        const auto [at, is_new] = pools_.try_emplace(release.round);
        Pool& pool = at->second;
        if (is_new) pool = {claim_.pooling(release.round), Numbers(release.clean.size())};
        const Numbers noise = noise_of(release, pool.pooling.weights[release.node] / pool.pooling.deviation);
        std::ranges::transform(pool.noise, noise, pool.noise.begin(), std::plus());
    }

    void finish(Transcript& transcript) {
        for (auto& [place, seen] : transcript.releases) {
            seen.scale = claim_.pooling ? pools_[place.first].pooling.deviation : seen.release.scale;
            seen.noise = claim_.pooling ? pools_[place.first].noise
                                        : noise_of(seen.release, seen.scale > 0 ? 1 / seen.scale : 0);
            if (others_.contains(place)) transcript.noise_pairs.emplace_back(seen.noise, std::move(others_[place]));
        }
    }

private:
    struct Pool {
        Pooling pooling;
        Numbers noise;
    };

    const Claim& claim_;
    std::map<std::size_t, Pool> pools_;
    std::map<std::pair<std::size_t, std::size_t>, Numbers> others_;
};

}  // namespace

AuditRunner::AuditRunner(const Json& resolved, std::string origin, Lab& lab, std::uint32_t node,
                         std::function<void()> poll)
    : resolved_(without_curves(resolved)),
      origin_(std::move(origin)),
      lab_(lab),
      node_(node),
      poll_(std::move(poll)),
      model_(resolved_, origin_, lab_, {}),
      claim_(auditable(model_).claim(node)) {}

double AuditRunner::rounding(const Release& release) const {
    const double precision = resolved_["precision"] == "float32" ? 1e-6 : 1e-14;
    return precision *
           std::sqrt(std::inner_product(release.clean.begin(), release.clean.end(), release.clean.begin(), 0.0));
}

std::optional<Transcript> AuditRunner::run(const Side& side, Attendance attendance, std::uint32_t trial,
                                           const Transcript* forced) const {
    constexpr double kBytesPerValue = 160;  // in all the transcripts that are held at once
    Run run(resolved_, origin_, lab_, {});
    Auditable& world = auditable(run);
    const Probe probe{node_, side.value_or(Canary::original), side ? attendance : Attendance::never, trial};
    if (!world.probe(probe)) return std::nullopt;
    Transcript transcript;
    NoiseCollector noise(claim_);
    world.listen([&](Release& release) {
        if (forced == nullptr) noise.add(release);
        if (release.node != claim_.releaser) return;
        const std::pair place(release.round, release.part);
        if (forced != nullptr) {
            const auto recorded = forced->releases.find(place);
            if (recorded == forced->releases.end()) return;
            release.noisy = recorded->second.release.noisy;
        }
        transcript.releases[place].release = release;
        const auto values = static_cast<double>(transcript.releases.size() * release.clean.size());
        if (std::has_single_bit(transcript.releases.size()))
            run.context().scenario["stop"].require_memory(2 * kBytesPerValue * values, "auditing this many rounds");
    });
    const Measurements measured = run.simulate([this](double /*progress*/) { poll_(); });

    if (forced == nullptr) noise.finish(transcript);
    const Claim final_claim = world.claim(node_);  // for the batches that the algorithm really took
    for (auto& [place, seen] : transcript.releases) seen.bound = final_claim.bound(seen.release);
    transcript.view = world.view();
    transcript.epsilon = measured.last.number("epsilon");
    transcript.work = world.work(measured.last.number("rounds"));
    return transcript;
}

}  // namespace hearsay
