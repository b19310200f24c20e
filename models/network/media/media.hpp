#pragma once

#include "models/network/transport/medium.hpp"

namespace hearsay {

/// Marks a medium on which a node's senders all transmit at once, in a `channel_use` event of that node.
struct JointTransmission {};
constexpr Kind<JointTransmission()> kJointTransmission{"medium"};

/// Keys of `network` that a medium may have no use for.
enum class Unused : std::uint8_t { link_speeds, link_and_node_speeds };

/// Adds a note for the unused keys that the scenario sets, so that none is silently ignored.
void note_unused_keys(const MediumContext& context, Unused unused, NamedValues& analysis);

/// Takes the index of an unused item from `free`, or else appends a new item.
template <class Item>
std::uint32_t take_free_index(std::vector<Item>& items, std::vector<std::uint32_t>& free) {
    if (free.empty()) {
        free.push_back(static_cast<std::uint32_t>(items.size()));
        items.emplace_back();
    }
    const std::uint32_t taken = free.back();
    free.pop_back();
    return taken;
}

/// The medium of a scenario that names none.
std::unique_ptr<Medium> make_links(const MediumContext& context);

}  // namespace hearsay
