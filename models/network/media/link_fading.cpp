#include <algorithm>
#include <numeric>

#include <cmath>
#include "models/network/media/link_fading.hpp"
#include "models/network/mobility/contact_plan.hpp"

namespace hearsay {

Propagation::Propagation(const Settings& medium, const Topology& topology)
    : topology_(topology),
      reference_snr_(from_decibels(medium["snr_db"].number())),
      fades_(!medium["fading"] || medium["fading"].text() == "rayleigh") {
    const Settings reference = medium["reference_distance"];
    if (!medium["path_loss"]) {
        if (reference) reference.fail("has no effect without path_loss: add path_loss, such as 3");
        return;
    }
    if (topology.contacts) trajectories_ = topology.contacts->trajectories();
    path_loss_ = medium["path_loss"].number();
    if (trajectories_ != nullptr) {
        scale_ = 1 / (reference ? reference.number() : topology.contacts->range());
        return;
    }
    if (topology.positions.empty())
        medium["path_loss"].fail(
            "needs the links' lengths: give network.positions, use the topology geometric or moving, or remove this "
            "key");
    if (!reference && !topology.radius) reference.fail("missing: give the distance at which the SNR is snr_db");
    if (reference) scale_ = topology.radius.value_or(1) / reference.number();
}

// SNR(d) = SNR · (d / reference)^(−path_loss)
double Propagation::mean_snr(std::uint32_t from, std::uint32_t to, Time time) const {
    constexpr double kMinSquaredDistance = 1e-18;  // keeps the power finite for nodes at one place
    if (!path_loss_) return reference_snr_;
    const auto position = [&](std::uint32_t node) {
        return trajectories_ != nullptr ? trajectories_->position(node, time) : topology_.positions[node];
    };
    const Position sender = position(from);
    const Position receiver = position(to);
    const double dx = scale_ * (sender[0] - receiver[0]);
    const double dy = scale_ * (sender[1] - receiver[1]);
    return reference_snr_ / portable::pow(std::max(dx * dx + dy * dy, kMinSquaredDistance), *path_loss_ / 2);
}

std::uint32_t levels_at(double sinr, std::size_t levels) {
    const double capacity = (1 + sinr) * (1 + 1e-12);  // a ratio that is on a threshold may have been rounded down
    return static_cast<std::uint32_t>(std::min<std::size_t>(std::ilogb(capacity), levels));
}

LinkFading::LinkFading(const Settings& medium, const Topology& topology, std::uint64_t seed)
    : streams_(seed, "fading"), coherence_(static_cast<std::int64_t>(medium["coherence"].count())) {
    if (medium.one_of({"ccdf", "snr_db"}) == "ccdf") {
        for (const char* key : {"levels", "path_loss", "reference_distance", "fading"}) {
            if (medium[key]) medium[key].fail("applies to snr_db, not to ccdf: remove one of them");
        }
        chances_ = medium["ccdf"].numbers();
        require_ccdf(chances_, medium["ccdf"]);
        levels_ = chances_.size();
        return;
    }
    if (!medium["levels"]) medium["levels"].fail("missing: snr_db needs a number of levels, such as 4");
    levels_ = medium["levels"].count();
    const Propagation propagation(medium, topology);
    if (propagation.changes_in_time()) {
        moving_.emplace(propagation);
        return;
    }
    const auto add_link = [&](std::uint32_t /*link*/, std::uint32_t from, std::uint32_t to) {
        const Numbers row = ccdf_at(propagation, {from, to}, {});
        chances_.insert(chances_.end(), row.begin(), row.end());
    };
    if (!propagation.depends_on_distance()) {
        add_link(0, 0, 0);
        return;
    }
    medium["path_loss"].require_memory(8 * static_cast<double>(levels_ * topology.graph.link_count()),
                                       "a channel for each link");
    topology.graph.for_each_link(add_link);
}

Numbers LinkFading::ccdf_at(const Propagation& propagation, Edge ends, Time time) const {
    const double snr = propagation.mean_snr(ends.from, ends.to, time);
    Numbers row = propagation.fades() ? rayleigh_ccdf(snr, levels_) : Numbers(levels_at(snr, levels_), 1);
    row.resize(levels_);
    return row;
}

double LinkFading::mean_levels(std::uint32_t link, Edge ends, Time time) const {
    const Numbers of_moment = moving_ ? ccdf_at(*moving_, ends, time) : Numbers();
    const std::span<const double> row = moving_ ? of_moment : ccdf(link);
    return std::accumulate(row.begin(), row.end(), 0.0);
}

Parameters fading_parameters() {
    return {{"ccdf", type::list(type::probability(), 1, kMaxLevels), "Probability of receiving each level", kOptional},
            {"snr_db", type::between(-100, 300), "Mean SNR in dB, which sets ccdf to F(l) = exp(−(2^l − 1) / SNR)",
             kOptional},
            {"levels", type::integer(1, kMaxLevels), "Number of signal levels; needed with snr_db", kOptional},
            {"path_loss", type::between(0, 10),
             "Path loss exponent, for nodes with positions. A link as long as reference_distance has the SNR snr_db",
             kOptional},
            {"reference_distance", type::positive(),
             "Distance at which the mean SNR is snr_db; by default the topology's radius or range", kOptional},
            {"fading", type::choice({"rayleigh", "none"}),
             "Fading of each link's power, with snr_db; rayleigh by default", kOptional},
            coherence_parameter()};
}

}  // namespace hearsay
