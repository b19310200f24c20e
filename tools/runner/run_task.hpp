#pragma once

#include <memory>

#include "tools/runner/checkpointer.hpp"

namespace hearsay {

/// How a run began.
enum class RunStart : std::uint8_t { from_start, continued, migrated, corrected };

/// One run of a study. It refers to nothing else in the study, so another machine can perform it.
struct RunTask {
    /// The checkpoint in this result folder to resume from, if any.
    [[nodiscard]] std::optional<SavedRun> find_checkpoint(const std::filesystem::path& folder) const;
    /// The checkpoint files that the run may read, replace or delete, relative to the result folder.
    [[nodiscard]] Lines checkpoint_paths() const;
    /// Simulates the run and stores its result in `folder`. Uses `built`, if given, instead of building the run again.
    RunStart perform(Lab& lab, const std::filesystem::path& folder, const std::function<void(double)>& poll,
                     std::unique_ptr<Run> built = nullptr) const;

    /// Bytes that only the same build of the program can read.
    [[nodiscard]] std::string serialize() const;
    static RunTask deserialize(std::string_view bytes);

    Json resolved;
    std::string origin;
    Json name;        ///< from `name_run`
    std::string key;  ///< of its result
    Json scripts;     ///< from Run::scripts
    Lines inputs;     ///< the paths of the files that it reads
    RunOptions options;
    bool stores_links = false;
    bool is_tuned = false;  ///< tuning chose some of its parameters

    CheckpointOptions checkpoints;
    bool may_resume = false;
    std::string checkpoint_name;
    std::string earlier_checkpoint_name;  ///< in a study of an earlier behaviour version; may be empty
};

}  // namespace hearsay
