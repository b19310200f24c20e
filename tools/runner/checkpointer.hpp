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

/// Saves a run periodically, when it is interrupted, and before it starts to finish.
class Checkpointer {
public:
    /// `resume_key` is stored in each checkpoint.
    Checkpointer(Run& run, CheckpointFiles files, double every_seconds, std::string resume_key);
    Checkpointer(const Checkpointer&) = delete;
    Checkpointer& operator=(const Checkpointer&) = delete;
    ~Checkpointer();

    /// Loads the saved state instead of starting the run. Returns false if the state's fields differ from this
    /// program's; the run is then unusable.
    bool restore(const SavedRun& saved);
    /// Like Run::files_read, but includes the files read before the checkpoint.
    [[nodiscard]] Json files_read() const;
    /// Wraps the run's `poll`, which is called between events.
    void poll(const std::function<void(double)>& outer, double progress);

private:
    using Clock = std::chrono::steady_clock;

    void save(bool is_closing);

    Run& run_;
    CheckpointFiles files_;
    std::string resume_key_;
    Json files_read_before_ = Json::object();  ///< read by the run's scripts before the checkpoint
    std::chrono::duration<double> interval_;
    std::optional<Clock::time_point> saved_at_;
};

}  // namespace hearsay
