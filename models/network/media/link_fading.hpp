#pragma once

#include <optional>
#include "models/network/graph/topology.hpp"
#include "models/network/links/broadcast_channel.hpp"
#include "models/network/mobility/trajectories.hpp"

namespace hearsay {

/// The received power between any two nodes, over the noise power. It needs the medium's `snr_db`.
class Propagation {
public:
    Propagation(const Settings& medium, const Topology& topology);

    [[nodiscard]] bool fades() const { return fades_; }
    [[nodiscard]] bool depends_on_distance() const { return path_loss_.has_value(); }
    [[nodiscard]] double mean_snr(std::uint32_t from, std::uint32_t to, Time time) const;
    [[nodiscard]] bool changes_in_time() const { return trajectories_ != nullptr; }
    /// The power under a uniform `draw_fade`. Its gain is −ln(fade).
    [[nodiscard]] double faded(double mean, double fade) const {
        return fades_ ? -mean * portable::log(std::max(fade, 0x1p-54)) : mean;
    }

private:
    const Topology& topology_;
    const Trajectories* trajectories_ = nullptr;  ///< null unless the power follows moving nodes
    double reference_snr_;
    bool fades_;
    std::optional<double> path_loss_;
    double scale_ = 1;  ///< from the units of the positions to reference distances
};

/// min(levels, ⌊log₂(1 + sinr)⌋).
std::uint32_t levels_at(double sinr, std::size_t levels);

/// Depends only on the two nodes and the block of slots, so every variant sees the same fading.
inline double draw_fade(const Streams& streams, std::uint32_t from, std::uint32_t to, std::int64_t block) {
    return streams({from, to, static_cast<std::uint32_t>(block), static_cast<std::uint32_t>(block >> 32U)}).uniform();
}

/// The layered channel of coded caching, on every link of a topology.
class LinkFading {
public:
    LinkFading(const Settings& medium, const Topology& topology, std::uint64_t seed);

    [[nodiscard]] bool changes_in_time() const { return moving_.has_value(); }
    [[nodiscard]] double mean_levels(std::uint32_t link, Edge ends, Time time) const;
    /// The levels that the receiver hears in a slot that starts at `time`.
    [[nodiscard]] std::uint32_t draw(std::uint32_t link, Edge ends, std::int64_t slot, Time time) const {
        const double fade = draw_fade(streams_, ends.from, ends.to, slot / coherence_);
        if (!moving_) return levels_heard(ccdf(link), fade);
        return levels_at(moving_->faded(moving_->mean_snr(ends.from, ends.to, time), fade), levels_);
    }

private:
    [[nodiscard]] std::span<const double> ccdf(std::uint32_t link) const {
        return std::span(chances_).subspan(chances_.size() == levels_ ? 0 : link * levels_, levels_);
    }
    [[nodiscard]] Numbers ccdf_at(const Propagation& propagation, Edge ends, Time time) const;

    std::optional<Propagation> moving_;  ///< in place of `chances_`
    Streams streams_;
    std::int64_t coherence_;
    std::size_t levels_ = 0;
    Numbers chances_;  ///< one CCDF, or one after another by link
};

Parameters fading_parameters();

}  // namespace hearsay
