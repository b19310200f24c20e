#pragma once

#include <optional>
#include <string>

#include "sim/core/event.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// An event handler. It learns of other agents only from the messages that reach it.
class Agent {
public:
    virtual ~Agent() = default;

    /// Schedules the agent's first events.
    virtual void start() {}
    virtual void handle(const Event& event) = 0;
    /// Hints that `event` will be handled soon, so the agent can prefetch its data.
    virtual void prepare(const Event& /*event*/) const {}

    /// Describes what the agent waits for, if it has not finished.
    [[nodiscard]] virtual std::optional<std::string> waiting() const { return std::nullopt; }
    /// Named state, for the debugger.
    [[nodiscard]] virtual NamedValues state() const { return {}; }
    /// All that changes during a run, for checkpoints.
    virtual void visit(StateVisit& state) { state.give_up(); }
};

}  // namespace hearsay
