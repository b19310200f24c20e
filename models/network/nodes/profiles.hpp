#pragma once

#include <cmath>

#include "models/network/graph/topology.hpp"
#include "models/network/links/capacity.hpp"
#include "models/network/links/duration.hpp"
#include "models/network/links/impairments.hpp"

namespace hearsay {

/// How a link cuts messages into packets.
struct PacketFormat {
    /// At least one.
    [[nodiscard]] std::uint64_t count(Bits payload) const {
        return std::max<std::uint64_t>((payload.count + bits - 1) / bits, 1);
    }

    std::uint64_t bits = 0;  ///< of a packet's payload; 0 if messages go whole
    std::uint32_t retries = 0;
    bool is_partial = false;
};

struct LinkProfile {
    /// A payload with all its headers.
    [[nodiscard]] Bits wire_bits(Bits payload) const {
        return payload + (packets.bits == 0 ? header : Bits{header.count * packets.count(payload)});
    }

    Duration latency{};
    Capacity bandwidth{};
    std::shared_ptr<const Erasure> erasure{};
    double noise = 0;  ///< a standard deviation
    Bits header{};
    PacketFormat packets{};
    bool reorders = false;
    bool latency_overridden = false;  ///< so the link's latency from a file is ignored
    bool bandwidth_overridden = false;
};

/// In watts.
struct Power {
    double compute = 0;
    double send = 0;
    double receive = 0;
    double idle = 0;
};

struct NodeProfile {
    Duration compute{Time{1'000'000}};
    Duration gradient{};
    Duration sample{};  ///< for each row of a gradient's batch
    Capacity uplink{};
    Capacity downlink{};
    std::optional<Power> power{};
};

/// Profiles that many links or nodes share.
template <class Profile>
struct ProfileTable {
    std::vector<Profile> profiles;
    std::vector<std::uint32_t> chosen{};  ///< empty if all use the first

    const Profile& operator[](std::uint32_t item) const { return profiles[chosen.empty() ? 0 : chosen[item]]; }
    template <class Test>
    [[nodiscard]] bool any(Test test) const {
        return std::any_of(profiles.begin(), profiles.end(), test);
    }
};

/// Link and node properties: the defaults, then values from files, then the overrides in order.
struct Profiles {
    Profiles(const Settings& network, Topology& topology, RunContext& context);

    ProfileTable<LinkProfile> links;
    ProfileTable<NodeProfile> nodes;
};

/// The profiles of `link` and `overrides`, which a network and an underlay both have.
ProfileTable<LinkProfile> read_link_profiles(const Settings& network, const Graph& graph, Inputs& inputs);
/// Whether a file gives the link a latency, which no override has replaced.
inline bool has_measured_latency(const Topology& topology, const LinkProfile& profile, std::uint32_t link) {
    return !topology.latency.empty() && !profile.latency_overridden && !std::isnan(topology.latency[link]);
}
inline Time measured_latency(const Topology& topology, std::uint32_t link) {
    const double seconds = topology.latency[link];
    return std::max(Time::from_seconds(seconds), Time{seconds > 0 ? 1 : 0});
}
inline bool has_measured_bandwidth(const Topology& topology, const LinkProfile& profile, std::uint32_t link) {
    return !topology.bandwidth.empty() && !profile.bandwidth_overridden && !std::isnan(topology.bandwidth[link]);
}

/// Gives each node that the table lists a profile of its own. An empty cell keeps what `network.node` says.
void read_node_table(const Settings& settings, std::uint32_t nodes, RunContext& context,
                     ProfileTable<NodeProfile>& profiles);

Parameters wire_parameters();
/// The keys of a scenario's `network` that describe links, nodes and faults.
Parameters link_parameters();

}  // namespace hearsay
