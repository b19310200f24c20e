#include "models/network/media/media.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace hearsay {

void note_unused_keys(const MediumContext& context, Unused unused, NamedValues& analysis) {
    const auto& [links, nodes] = context.profiles;
    const bool skips_nodes = unused == Unused::link_and_node_speeds;
    Lines keys;
    if (!context.topology.latency.empty() || links.any([](const LinkProfile& link) { return link.latency.is_given(); }))
        keys.emplace_back("the latency of the topology's links");
    if (!context.topology.bandwidth.empty() ||
        links.any([](const LinkProfile& link) { return link.bandwidth.is_limited(); }))
        keys.emplace_back("the bandwidth of the topology's links");
    if (skips_nodes &&
        nodes.any([](const NodeProfile& node) { return node.uplink.is_limited() || node.downlink.is_limited(); }))
        keys.emplace_back("uplinks and downlinks");
    if (keys.empty()) return;
    analysis.note(fmt::format("The medium {} does not use {}.", context.run.scenario["network"]["medium"].type(),
                              fmt::join(keys, ", or ")));
}

}  // namespace hearsay
