#include <numeric>

#include "models/network/media/broadcast.hpp"

namespace hearsay {

LinkFading::LinkFading(const Settings& medium, const Topology& topology, std::uint64_t seed)
    : streams_(seed, "fading"), coherence_(static_cast<std::int64_t>(medium["coherence"].count())) {
    if (medium.one_of({"ccdf", "snr_db"}) == "ccdf") {
        for (const char* key : {"levels", "path_loss"}) {
            if (medium[key]) medium[key].fail("goes with snr_db, and not with ccdf: remove one of them");
        }
        chances_ = medium["ccdf"].numbers();
        require_ccdf(chances_, medium["ccdf"]);
        levels_ = chances_.size();
        return;
    }
    if (!medium["levels"]) medium["levels"].fail("missing: snr_db needs a number of levels, such as 4");
    levels_ = medium["levels"].count();
    if (medium["path_loss"]) {
        follow_lengths(medium, topology);
    } else {
        chances_ = rayleigh_ccdf(from_decibels(medium["snr_db"].number()), levels_);
    }
}

// SNR(length) = SNR · (length / radius)^(−path_loss)
void LinkFading::follow_lengths(const Settings& medium, const Topology& topology) {
    const Settings key = medium["path_loss"];
    if (topology.positions.empty()) key.fail("needs the links' lengths: use the topology geometric, or remove this");
    key.require_memory(8 * static_cast<double>(levels_ * topology.graph.link_count()), "a channel for each link");
    const double snr_at_radius = from_decibels(medium["snr_db"].number());
    topology.graph.for_each_link([&](std::uint32_t /*link*/, std::uint32_t from, std::uint32_t to) {
        const double dx = topology.positions[from][0] - topology.positions[to][0];
        const double dy = topology.positions[from][1] - topology.positions[to][1];
        const Numbers row = rayleigh_ccdf(snr_at_radius / portable::pow(dx * dx + dy * dy, key.number() / 2), levels_);
        chances_.insert(chances_.end(), row.begin(), row.end());
    });
}

double LinkFading::mean_levels(std::uint32_t link) const {
    const std::span<const double> row = ccdf(link);
    return std::accumulate(row.begin(), row.end(), 0.0);
}

Parameters fading_parameters() {
    return {
        {"ccdf", type::list(type::probability(), 1, kMaxLevels), "Probability of receiving each level", kOptional},
        {"snr_db", type::between(-100, 300), "Mean SNR in dB, which sets ccdf to F(l) = exp(−(2^l − 1) / SNR)",
         kOptional},
        {"levels", type::integer(1, kMaxLevels), "Number of signal levels; needed with snr_db", kOptional},
        {"path_loss", type::between(0, 10),
         "Path loss exponent, for a geometric topology. A link as long as the radius has the SNR snr_db", kOptional},
        coherence_parameter()};
}

}  // namespace hearsay
