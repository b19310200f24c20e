#pragma once

#include <filesystem>
#include <optional>

#include "sim/config/json.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// The contents of a checkpoint file.
struct SavedRun {
    Json stop;
    Figures pins;
    std::uint64_t events = 0;
    bool is_closing = false;  ///< the run has begun to end, so this serves the same stop alone
    std::string state;        ///< of World::save
    int version = kCheckpointVersion;
};

/// One run's checkpoints: the latest from which it can go on to any later stop, and maybe one after that.
class CheckpointFiles {
public:
    /// `name` is the same for runs that differ in their `stop` alone.
    CheckpointFiles(const std::filesystem::path& result_folder, const std::string& name);

    void write(const SavedRun& saved) const;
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
