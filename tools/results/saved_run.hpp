#pragma once

#include <filesystem>
#include <optional>

#include "sim/config/json.hpp"
#include "sim/core/fingerprint.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// What a checkpoint file says of itself. The state stays in the file.
struct SavedRun {
    /// Whether its state has another layout, or its run would now give other events.
    [[nodiscard]] bool is_outdated() const { return version != kCheckpointVersion || behaviour != kBehaviourVersion; }
    [[nodiscard]] StateSource open_state() const;
    /// Whether the run that saved it had this fingerprint then.
    [[nodiscard]] bool has_fingerprint(const Fingerprint& now) const;

    Json stop;
    NamedValues pins;
    std::uint64_t events = 0;
    bool is_closing = false;  ///< the run has begun to end, so this serves the same stop alone
    std::string fingerprint{};
    std::string purpose{};             ///< the same only if the same command and program would save it again
    Json files_read = Json::object();  ///< by the run's scripts, as `hash_files` gives them

    // Of a file that has been read:
    std::filesystem::path path{};
    int version = kCheckpointVersion;
    int behaviour = kBehaviourVersion;
    std::size_t state_start = 0;
    std::size_t state_size = 0;
};

/// One run's checkpoints: the latest from which it can go on to any later stop, and maybe one after that.
class CheckpointFiles {
public:
    /// `name` is the same for runs that differ in their `stop` alone.
    CheckpointFiles(const std::filesystem::path& result_folder, const std::string& name);

    void write(const SavedRun& saved, const std::function<void(const StateSink&)>& save_state) const;
    /// The latest, if a run with this stop and purpose saved it. Refuses one that is damaged.
    [[nodiscard]] std::optional<SavedRun> read_interrupted(const Json& stop, const std::string& purpose) const;
    /// The latest that serves this stop; empty if there is no checkpoint. Refuses one that is damaged or lies beyond.
    [[nodiscard]] std::optional<SavedRun> read(const Json& stop) const;
    /// Once the run's result is stored.
    void drop_closing() const;
    [[nodiscard]] const std::filesystem::path& path(bool is_closing = false) const {
        return is_closing ? closing_ : open_;
    }

private:
    std::filesystem::path open_;
    std::filesystem::path closing_;
};

}  // namespace hearsay
