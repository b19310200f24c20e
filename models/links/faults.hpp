#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "models/network/graph.hpp"
#include "sim/config/settings.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// If it drops a message sent at `now`: the time from which a resend may pass.
using Fault = std::function<std::optional<Time>(const DrawKey& message, Time now)>;

constexpr Kind<Fault(const Settings&, const Graph&)> kFault{"fault"};

Type node_list_type();
/// Whether each node is in the list. Fails if the list names one that is not there.
std::vector<bool> read_node_set(const Settings& list, std::size_t nodes);

/// The keys `nodes`, `between` and `links`, one of which chooses links.
Parameters link_choice_parameters();
std::function<bool(std::uint32_t from, std::uint32_t to)> read_link_choice(const Settings& settings,
                                                                           const Graph& graph);

void add_faults(Registry& registry);

}  // namespace hearsay
