#pragma once

#include <fmt/format.h>
#include "models/network/runtime/protocol.hpp"

namespace hearsay {

// What the protocols that spread one message have in common.

inline Parameter source_parameter() {
    return {"source", type::integer(0), "The node that has the message at the start", "0"};
}

/// Reads `source`, and declares the metric `informed`.
inline std::uint32_t declare_spreading(const Settings& settings, ProtocolSetup& setup) {
    const Settings source = settings["source"];
    if (source.count() >= setup.nodes) source.fail(fmt::format("expected a node from 0 to {}", setup.nodes - 1));
    setup.logs.push_back({.name = "informed", .initial = 0});
    return static_cast<std::uint32_t>(source.count());
}

}  // namespace hearsay
