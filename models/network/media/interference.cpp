#include "models/network/media/interference.hpp"

#include <algorithm>
#include <cmath>

namespace hearsay {

Interference::Interference(const Settings& medium, const Topology& topology, std::uint64_t seed)
    : propagation_(medium, topology),
      streams_(seed, "fading"),
      slot_(medium["slot"].time()),
      coherence_(static_cast<std::int64_t>(medium["coherence"].count())),
      levels_(medium["levels"].count()) {}

// The fade is the one that a link has without interference.
double Interference::power(std::uint32_t from, std::uint32_t to, std::int64_t slot) const {
    const double mean = propagation_.mean_snr(from, to, Time{slot * slot_.ns});
    return propagation_.fades() ? propagation_.faded(mean, draw_fade(streams_, from, to, slot / coherence_)) : mean;
}

std::uint32_t Interference::levels_heard(std::uint32_t from, std::uint32_t to, std::int64_t slot) {
    senders_.erase(senders_.begin(), senders_.lower_bound(slot));
    double disturbance = 1;
    for (const std::uint32_t other : senders_.at(slot)) {
        if (other != from) disturbance += power(other, to, slot);
    }
    return levels_at(power(from, to, slot) / disturbance, levels_);
}

// Chernoff's bound on P(1 + Σ I ≤ S) is exp(λ(S − 1)) E[exp(−λ Σ I)], for any λ.
double Interference::chance_of_hearing(std::uint32_t from, std::uint32_t to, std::span<const Contender> others,
                                       Time time) const {
    const double signal = propagation_.mean_snr(from, to, time);
    double silence = 1;
    std::vector<std::pair<double, double>> interferers;  // the chance of each, and its power over the signal's
    for (const auto& [node, chance] : others) {
        if (node == to) silence = 1 - chance;
        if (node != to && node != from)
            interferers.emplace_back(chance, propagation_.mean_snr(node, to, time) / signal);
    }
    if (propagation_.fades()) {
        double hearing = portable::exp(-1 / signal);
        for (const auto& [chance, ratio] : interferers) hearing *= 1 - chance + chance / (1 + ratio);
        return silence * hearing;
    }
    double log_bound = 0;
    for (int exponent = 0; exponent <= 50; exponent += 2) {
        const double lambda = std::ldexp(1.0, exponent);
        double logarithm = lambda * (1 - 1 / signal + 1e-12);
        for (const auto& [chance, ratio] : interferers)
            logarithm +=
                chance == 1 ? -lambda * ratio : portable::log(1 - chance + chance * portable::exp(-lambda * ratio));
        log_bound = std::min(log_bound, logarithm);
    }
    return silence * portable::exp(log_bound);
}

}  // namespace hearsay
