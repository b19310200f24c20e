#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace hearsay {

/// Takes every `count`-th run, from number `index` on.
struct Shard {
    /// From "K/N", or from "array/N" for N tasks with consecutive numbers.
    static Shard parse(const std::string& text);
    /// From the variables that mpirun, srun and the arrays of Slurm, SGE and LSF set; the whole study if there are
    /// none.
    static Shard from_launcher();
    /// PBS tells a task its number, but not how many there are.
    static bool is_in_array_of_unknown_size();

    /// If the launcher does not list the tasks, each claims a shard through a file in the result folder.
    void claim_index(const std::filesystem::path& folder);

    [[nodiscard]] bool owns(std::size_t run) const { return run % count == index; }

    std::size_t index = 0;
    std::size_t count = 1;
    std::size_t processes_in_task = 1;
    std::string array_task_id{};  ///< the task's number in such an array; `index` is then only its first choice
};

}  // namespace hearsay
