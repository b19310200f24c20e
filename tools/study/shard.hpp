#pragma once

#include <cstddef>
#include <string>

namespace hearsay {

/// Takes every `count`-th run, from number `index` on.
struct Shard {
    /// From "K/N".
    static Shard parse(const std::string& text);
    /// From the variables that mpirun, srun and Slurm arrays set; the whole study if there are none.
    static Shard from_launcher();

    [[nodiscard]] bool owns(std::size_t run) const { return run % count == index; }

    std::size_t index = 0;
    std::size_t count = 1;
};

}  // namespace hearsay
