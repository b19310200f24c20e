#pragma once

#include <memory>

#include "tools/replay/trace_file.hpp"
#include "tools/runner/run.hpp"

namespace hearsay {

/// The run no longer does what its trace says.
class Mismatch : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Executes a trace's scenario again, and holds every event to the trace. Throws Mismatch where they part.
class Replayer final : private Observer {
public:
    using Listener = std::function<void(const EventRecord&, const Payload*)>;

    /// Fails, naming the file, if an input is missing or has changed.
    Replayer(TraceFile& trace, Lab& lab, Wanted wanted = {});

    /// Runs up to and including that event, or the last one at or before that time. It may be an earlier one.
    void run_to(std::uint64_t event, Time time = Time::never());
    /// Whether the run, or what there is of a cut-off trace, has ended.
    [[nodiscard]] bool has_ended() const;
    /// Throws Mismatch if the trace is cut off, since the rest of its run cannot be verified.
    void require_whole_trace() const;
    /// Once it has: checks the final state too. The world can still be inspected.
    void verify_ending();

    [[nodiscard]] const EventRecord& last_event() const { return last_; }
    [[nodiscard]] std::uint64_t position() const { return last_.number; }
    World& world() { return run_->world(); }
    /// Starts afresh, measuring this too.
    void want(const std::string& metric);

    /// From now on saves the state at intervals, so that going back need not start afresh.
    void keep_checkpoints();

    Listener listener;

private:
    struct Saved {
        std::string state;
        EventRecord last;
    };

    /// From that state, or else from the start.
    void restart(const Saved* saved = nullptr);
    void go_back(std::uint64_t event, Time time);
    void save_checkpoint();
    void check_inputs() const;
    void observe(const EventRecord& record, const Payload* payload) override;
    [[noreturn]] void fail(const std::string& message) const;

    TraceFile& trace_;
    Lab& lab_;
    Wanted wanted_;
    std::unique_ptr<Run> run_;
    EventRecord last_;
    bool is_finished_ = false;
    std::vector<Saved> checkpoints_;        ///< in order
    std::uint64_t checkpoint_spacing_ = 0;  ///< in events; 0 if none are kept
};

/// Like TraceFile::scan, with each message's payload: from the trace if it has them, else by re-execution.
bool scan_with_payloads(TraceFile& trace, Lab& lab, const EventFilter& filter, const Replayer::Listener& visit);

}  // namespace hearsay
