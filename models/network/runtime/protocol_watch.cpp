#include "models/network/runtime/protocol_watch.hpp"

#include <fmt/format.h>

namespace hearsay {

ProtocolWatch::ProtocolWatch(RecordedWorld& world) : world_(world) {
    const std::uint32_t nodes = world.network.topology.graph.nodes();
    // The limit allows for each node calling every other node many times.
    event_limit_ = 20'000'000 + 200 * std::uint64_t{nodes} * nodes;
    // A test visits every node, so a larger network is tested less often.
    if (!world.stop.metric.empty() && !world.network.context.scenario["stop"]["every"])
        test_interval_ = std::max(nodes / 100, 1U);
}

std::uint64_t ProtocolWatch::progress() const {
    const StopCondition& stop = world_.stop;
    const Simulator& kernel = world_.network.kernel;
    if (stop.limits_events()) return kernel.events();
    const auto time = static_cast<std::uint64_t>(stop.time != Time::never() ? kernel.now().ns : 0);
    return time + (stop.rounds != kNoRound ? world_.recorder->updates() : 0);
}

void ProtocolWatch::note_handler() {
    if (test_interval_ > 0 && ++since_test_ >= test_interval_) {
        since_test_ = 0;
        world_.recorder->request_stop_test();
    }
    Simulator& kernel = world_.network.kernel;
    if (const std::uint64_t now = progress(); now != progress_) {
        progress_ = now;
        events_at_progress_ = kernel.events();
    }
    if (kernel.events() - events_at_progress_ < event_limit_ || kernel.outcome()) return;
    const char* advice = world_.stop.time != Time::never()
                             ? "simulated time is not advancing, so give the links a latency, or add stop.events"
                             : "add stop.time or stop.events";
    kernel.end({Status::stalled, fmt::format("the protocol had not ended after {} events: {}", event_limit_, advice)});
}

}  // namespace hearsay
