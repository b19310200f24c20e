#pragma once

#include <functional>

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

/// The layered channel of coded caching, on every link of a topology.
class LinkFading {
public:
    LinkFading(const Settings& medium, const Topology& topology, std::uint64_t seed);

    [[nodiscard]] std::span<const double> ccdf(std::uint32_t link) const {
        return std::span(chances_).subspan(chances_.size() == levels_ ? 0 : link * levels_, levels_);
    }
    [[nodiscard]] double mean_levels(std::uint32_t link) const;
    /// Depends only on the link's ends and the slot, so every variant sees the same fading.
    [[nodiscard]] std::uint32_t draw(std::uint32_t link, std::uint32_t from, std::uint32_t to,
                                     std::int64_t slot) const {
        const std::int64_t block = slot / coherence_;
        const DrawKey key{from, to, static_cast<std::uint32_t>(block), static_cast<std::uint32_t>(block >> 32U)};
        return levels_heard(ccdf(link), streams_(key).uniform());
    }

private:
    void follow_lengths(const Settings& medium, const Topology& topology);

    Streams streams_;
    std::int64_t coherence_;
    std::size_t levels_ = 0;
    Numbers chances_;  ///< one CCDF, or one after another by link
};

Parameters fading_parameters();

}  // namespace hearsay
