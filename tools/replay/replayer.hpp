#pragma once

#include <memory>

#include "models/network/transport/flight_observer.hpp"
#include "tools/replay/trace_file.hpp"
#include "tools/runner/run.hpp"

namespace hearsay {

/// The run differs from its trace.
class Mismatch : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Re-executes a trace's scenario and compares every event with the trace. Throws Mismatch at the first difference.
class Replayer final : private Observer {
public:
    using Listener = std::function<void(const EventRecord&, const Payload*)>;

    /// Fails, naming the file, if an input is missing or has changed.
    Replayer(TraceFile& trace, Lab& lab, MeasurementRequest wanted = {}, FlightObserver* flights = nullptr);

    /// Runs up to and including that event, or the last one at or before that time. Can also go back.
    void run_to(std::uint64_t event, Time time = Time::never());
    /// Whether the run, or what there is of a cut-off trace, has ended.
    [[nodiscard]] bool has_ended() const;
    /// Throws Mismatch if the trace is cut off, since the rest of its run cannot be verified.
    void require_whole_trace() const;
    /// Call after the end. Checks the final state; the world can still be inspected afterwards.
    void verify_ending();

    [[nodiscard]] const EventRecord& last_event() const { return last_; }
    [[nodiscard]] std::uint64_t position() const { return last_.number; }
    World& world() { return run_->world(); }
    /// Adds a metric, and re-executes the run up to the current event.
    void want(const std::string& metric);

    /// Starts saving the state periodically, so that going back need not restart the run.
    void keep_checkpoints();

    Listener listener;

private:
    struct Saved {
        std::string state;
        EventRecord last;
    };

    /// Restarts from `saved`, or from the beginning if it is null.
    void restart(const Saved* saved = nullptr);
    void go_back(std::uint64_t event, Time time);
    void save_checkpoint();
    void check_inputs() const;
    void observe(const EventRecord& record, const Payload* payload) override;
    [[noreturn]] void fail(const std::string& message) const;

    TraceFile& trace_;
    Lab& lab_;
    MeasurementRequest wanted_;
    FlightObserver* flights_;
    std::unique_ptr<Run> run_;
    EventRecord last_;
    bool is_finished_ = false;
    std::vector<Saved> checkpoints_;        ///< in order
    std::uint64_t checkpoint_spacing_ = 0;  ///< in events; 0 if none are kept
};

/// Like TraceFile::scan. Payloads, if requested, come from the trace if it has them, and otherwise from re-execution.
bool scan_events(TraceFile& trace, Lab& lab, const EventFilter& filter, bool with_payloads,
                 const Replayer::Listener& visit);

}  // namespace hearsay
