#pragma once

#include "models/network/runtime/network_world.hpp"

namespace hearsay {

/// Tests `stop.metric` in a protocol that may have no rounds, and stalls one that gets no nearer to its stop.
class ProtocolWatch {
public:
    explicit ProtocolWatch(RecordedWorld& world);

    /// A node's handler has run.
    void note_handler();
    void visit(StateVisit& state) {
        state.keep("since_test", since_test_, "progress", progress_, "events_at_progress", events_at_progress_);
    }

private:
    /// Grows as the run nears `stop.time`, `stop.rounds` or `stop.events`.
    [[nodiscard]] std::uint64_t progress() const;

    RecordedWorld& world_;
    std::uint64_t event_limit_;
    std::uint32_t test_interval_ = 0;  ///< in handlers; 0 for no tests
    std::uint32_t since_test_ = 0;
    std::uint64_t progress_ = 0;
    std::uint64_t events_at_progress_ = 0;
};

}  // namespace hearsay
