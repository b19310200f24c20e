#pragma once

#include <functional>

#include <optional>
#include "models/network/graph/topology.hpp"
#include "models/network/links/broadcast_channel.hpp"

namespace hearsay {

/// Who may transmit in which slot of a broadcast medium.
struct Access {
    /// The node's first slot from `slot` on. The cost does not depend on how many slots are skipped.
    std::function<std::int64_t(std::uint32_t node, std::int64_t slot)> next_turn;
    /// The probability that a node with a message transmits in a slot that a neighbour uses. 0 if they never interfere.
    double contention = 0;
    NamedValues facts{};  ///< for the analysis
};

constexpr Kind<Access(const Settings&, const Graph&, std::uint64_t seed)> kAccess{"access"};

/// The received power between any two nodes, over the noise power. It needs the medium's `snr_db`.
class Propagation {
public:
    Propagation(const Settings& medium, const Topology& topology);

    [[nodiscard]] bool fades() const { return fades_; }
    [[nodiscard]] bool depends_on_distance() const { return path_loss_.has_value(); }
    [[nodiscard]] double mean_snr(std::uint32_t from, std::uint32_t to) const;

private:
    const Topology& topology_;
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

    [[nodiscard]] std::span<const double> ccdf(std::uint32_t link) const {
        return std::span(chances_).subspan(chances_.size() == levels_ ? 0 : link * levels_, levels_);
    }
    [[nodiscard]] double mean_levels(std::uint32_t link) const;
    [[nodiscard]] std::uint32_t draw(std::uint32_t link, std::uint32_t from, std::uint32_t to,
                                     std::int64_t slot) const {
        return levels_heard(ccdf(link), draw_fade(streams_, from, to, slot / coherence_));
    }

private:
    Streams streams_;
    std::int64_t coherence_;
    std::size_t levels_ = 0;
    Numbers chances_;  ///< one CCDF, or one after another by link
};

Parameters fading_parameters();

}  // namespace hearsay
