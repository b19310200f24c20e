#pragma once

#include <chrono>

#include "tools/results/saved_run.hpp"
#include "tools/runner/run.hpp"

namespace hearsay {

struct CheckpointOptions {
    bool saves = false;
    bool continues = false;  ///< implies `saves`
    double every_seconds = 60;
};

/// Saves a run while it is simulated: at intervals, when it is interrupted, and before it begins to end.
class Checkpointer {
public:
    /// `purpose` goes into each SavedRun.
    Checkpointer(Run& run, CheckpointFiles files, double every_seconds, std::string purpose);
    Checkpointer(const Checkpointer&) = delete;
    Checkpointer& operator=(const Checkpointer&) = delete;
    ~Checkpointer();

    /// Puts the run into the saved state, in place of its start. Returns false if the state has other fields than this
    /// program lists; the run is then unusable.
    bool restore(const SavedRun& saved);
    /// As Run::files_read, over the whole of a run that was restored.
    [[nodiscard]] Json files_read() const;
    /// Wraps the run's `poll`, which is called between events.
    void poll(const std::function<void(double)>& outer, double progress);

private:
    using Clock = std::chrono::steady_clock;

    void save(bool is_closing);

    Run& run_;
    CheckpointFiles files_;
    std::string purpose_;
    Json files_read_before_ = Json::object();  ///< by the run's scripts, up to the state that it was restored to
    std::chrono::duration<double> interval_;
    std::optional<Clock::time_point> saved_at_;
};

}  // namespace hearsay
