#pragma once

#include "sim/run/run_context.hpp"

namespace hearsay {

/// Is given each recorded point, and returns whether the run is to stop there.
using Callback = std::function<bool(const NamedValues& point)>;

constexpr Kind<Callback(const Settings&, const RunContext&)> kCallback{"callback"};

constexpr const char* kStoppedByCallbackNote = "The run ended early, because record.callback stopped it.";

/// The scenario's `record.callback`; empty if it has none.
inline Callback read_callback(const RunContext& context) {
    const Settings key = context.scenario["record"]["callback"];
    return key ? key.make(kCallback, context) : Callback();
}

}  // namespace hearsay
