#pragma once

#include "models/network/transport/medium.hpp"

namespace hearsay {

/// Keys of `network` that a medium may have no use for.
enum class Unused : std::uint8_t { link_speeds, link_and_node_speeds };

/// Adds a note for the unused keys that the scenario sets, so that none is silently ignored.
void note_unused_keys(const MediumContext& context, Unused unused, NamedValues& analysis);

/// The medium of a scenario that names none.
std::unique_ptr<Medium> make_links(const MediumContext& context);
void add_links_medium(Registry& registry);
void add_broadcast(Registry& registry);
void add_over_the_air(Registry& registry);
void add_routed(Registry& registry);
/// Registers all media, including `links`.
void add_media(Registry& registry);

}  // namespace hearsay
