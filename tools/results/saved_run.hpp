#pragma once

#include <filesystem>
#include <optional>

#include "sim/config/json.hpp"
#include "sim/core/fingerprint.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// The header of a checkpoint file. The state is read on demand.
struct SavedRun {
    /// Whether its state has another layout, or its run would now give other events.
    [[nodiscard]] bool is_outdated() const { return version != kCheckpointVersion || behaviour != kBehaviourVersion; }
    [[nodiscard]] StateSource open_state() const;
    /// Whether the run had this fingerprint when it was saved.
    [[nodiscard]] bool has_fingerprint(const Fingerprint& now) const;

    Json stop;
    NamedValues pins;
    std::uint64_t events = 0;
    bool is_closing = false;  ///< the run had started to finish, so this is valid only for the same `stop`
    std::string fingerprint{};
    std::string resume_key{};          ///< equal only for the same command and program; stored as "purpose"
    Json files_read = Json::object();  ///< by the run's scripts; from `hash_files`

    // Set when a file is read:
    std::filesystem::path path{};
    int version = kCheckpointVersion;
    int behaviour = kBehaviourVersion;
    std::size_t state_start = 0;
    std::size_t state_size = 0;
};

/// One run's checkpoints: the latest that can continue to any later stop, and possibly a closing one after it.
class CheckpointFiles {
public:
    /// `name` is the same for runs that differ only in `stop`.
    CheckpointFiles(const std::filesystem::path& result_folder, const std::string& name);

    void write(const SavedRun& saved, const std::function<void(const StateSink&)>& save_state) const;
    /// The latest checkpoint with this stop and resume key. Fails if it is damaged.
    [[nodiscard]] std::optional<SavedRun> read_interrupted(const Json& stop, const std::string& resume_key) const;
    /// The latest checkpoint that is valid for this stop, if any. Fails if it is damaged or past the stop.
    [[nodiscard]] std::optional<SavedRun> read(const Json& stop) const;
    /// Call once the run's result is stored.
    void drop_closing() const;
    [[nodiscard]] const std::filesystem::path& path(bool is_closing = false) const {
        return is_closing ? closing_ : open_;
    }

private:
    std::filesystem::path open_;
    std::filesystem::path closing_;
};

}  // namespace hearsay
