#pragma once

#include <optional>
#include <string>

#include "sim/base/prefetch.hpp"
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
    /// Hints that `event` will be handled soon. The agent's first cache line has been fetched, and it may fetch more.
    virtual void prepare_early(const Event& /*event*/) const { prefetch_bytes(this, kUsualBytes); }
    /// The same a few events later, to fetch what those lines point to.
    virtual void prepare(const Event& /*event*/) const {}

    /// Describes what the agent waits for, if it has not finished.
    [[nodiscard]] virtual std::optional<std::string> waiting() const { return std::nullopt; }
    /// Named state, for the debugger.
    [[nodiscard]] virtual NamedValues state() const { return {}; }
    /// All that changes during a run, for checkpoints.
    virtual void visit(StateVisit& state) { state.give_up(); }

private:
    static constexpr std::size_t kUsualBytes = 192;
};

}  // namespace hearsay
