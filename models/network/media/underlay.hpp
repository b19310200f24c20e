#pragma once

#include "models/network/media/flow_groups.hpp"
#include "models/network/media/link_losses.hpp"
#include "models/network/transport/faults.hpp"

namespace hearsay {

/// The underlay's links that each link of an overlay crosses.
class Routes {
public:
    /// A route has the minimum latency, then the fewest hops, then the lowest router numbers. `hosts` gives each node's
    /// router, and `latencies` is indexed by underlay link.
    Routes(const Graph& overlay, std::span<const std::uint32_t> hosts, const Graph& underlay,
           std::span<const Time> latencies);

    [[nodiscard]] bool exists(std::uint32_t link) const { return spans_[link].exists; }
    /// Empty between two nodes at one router.
    [[nodiscard]] std::span<const std::uint32_t> operator[](std::uint32_t link) const {
        return std::span(hops_).subspan(spans_[link].first, spans_[link].count);
    }

private:
    struct Span {
        std::size_t first = 0;
        std::uint32_t count = 0;
        bool exists = false;
    };

    std::vector<Span> spans_;
    std::vector<std::uint32_t> hops_;
};

/// The network under an overlay: its routes, and what its links do to a message. A resource is whatever flows share:
/// first the underlay's links, then each node's uplink, then each node's downlink.
class Underlay {
public:
    Underlay(const Settings& medium, const MediumContext& context);
    Underlay(const Underlay&) = delete;
    Underlay& operator=(const Underlay&) = delete;

    [[nodiscard]] const std::vector<Capacity>& capacities() const { return capacities_; }
    /// "link 2 → 5", or "uplink of node 3".
    [[nodiscard]] std::string name_of(std::uint32_t resource) const;
    /// Why the flight has no route; empty if it has one.
    [[nodiscard]] std::optional<std::string> obstacle(const Flight& flight) const;
    /// Writes the capacity-limited resources on the flight's route.
    void find_resources(const Flight& flight, std::vector<std::uint32_t>& resources) const;
    /// The flight's resources, with those that no other overlay link crosses reduced to one limit.
    [[nodiscard]] FlowPath path_of(const Flight& flight) const;
    [[nodiscard]] std::span<const std::uint32_t> route(const Flight& flight) const { return routes_[flight.link]; }

    /// The latency of an overlay link's whole route.
    [[nodiscard]] Time latency(std::uint32_t link, const DrawKey& key) const;
    /// The minimum latency of any route, with a mean in place of each distribution.
    [[nodiscard]] Time min_latency() const;
    [[nodiscard]] bool is_lossy() const { return losses_.exist() || !faults_.empty(); }
    /// Steps the erasure model of each link on the route.
    Passing pass(const Flight& flight);
    Passing pass_packets(const Flight& flight, std::vector<bool>& is_lost);
    /// If a fault cuts the route: when a resend may pass.
    [[nodiscard]] std::optional<Time> cut_until(const Flight& flight) const;

    void describe(NamedValues& analysis) const;
    /// Lists the resources with the highest utilisation up to `end`.
    void name_busiest(const Numbers& carried_bits, Time end, NamedValues& analysis) const;
    void visit(StateVisit& state) { state.keep("losses", losses_); }

private:
    [[nodiscard]] std::vector<Time> typical_latencies() const;
    [[nodiscard]] std::string router_name(std::uint32_t router) const;

    const Graph& overlay_;
    Topology topology_;
    ProfileTable<LinkProfile> profiles_;
    std::vector<std::uint32_t> hosts_;
    std::vector<Time> latencies_;  ///< by link: the latencies used for routing
    Routes routes_;
    std::vector<Capacity> capacities_;
    std::vector<std::uint32_t> crossings_;  ///< by resource: how many links of the overlay use it
    LinkLosses losses_;
    FaultSchedule faults_;
    Streams latency_streams_;
};

Parameters underlay_parameters();

}  // namespace hearsay
