#include "tools/runner/shard.hpp"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <optional>
#include <set>

#include <fmt/format.h>

#include "sim/base/error.hpp"
#include "sim/config/limits.hpp"
#include "sim/io/atomic_file.hpp"
#include "sim/io/inputs.hpp"

namespace hearsay {
namespace {

std::optional<std::size_t> whole_number(std::string_view text) {
    std::size_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::string text_of_variable(const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr ? text : "";
}

std::optional<std::size_t> variable(const char* name) { return whole_number(text_of_variable(name)); }

std::optional<Shard> slurm_task() {
    const std::optional<std::size_t> id = variable("SLURM_ARRAY_TASK_ID");
    const std::size_t count = variable("SLURM_ARRAY_TASK_COUNT").value_or(0);
    if (!id || count == 0) return {};
    const std::size_t first = variable("SLURM_ARRAY_TASK_MIN").value_or(0);
    const std::size_t step = std::max<std::size_t>(variable("SLURM_ARRAY_TASK_STEP").value_or(1), 1);
    const std::size_t last = variable("SLURM_ARRAY_TASK_MAX").value_or(first + (count - 1) * step);
    if (*id < first || *id > last)
        throw InputError("SLURM_ARRAY_TASK_ID lies outside the array's range: give --shard K/N");
    if (last == first + (count - 1) * step || count == 1) return Shard{(*id - first) / step % count, count};
    // For a list such as 1,3,5,7, Slurm gives only the ends and the length. Evenly spaced tasks do not collide.
    return Shard{(*id - first) * (count - 1) / (last - first), count, 1, std::to_string(*id)};
}

/// The shard of one task in the array first, first + step, ..., last.
std::optional<Shard> task_in_range(const char* id_name, std::size_t first, const char* last_name,
                                   const char* step_name) {
    const std::optional<std::size_t> id = variable(id_name);
    const std::size_t last = variable(last_name).value_or(0);
    const std::size_t step = std::max<std::size_t>(variable(step_name).value_or(1), 1);
    if (!id || *id < first || *id > last) return std::nullopt;
    return Shard{(*id - first) / step, (last - first) / step + 1};
}

/// LSF does not say where its array starts, and gives a job that is no array the index 0.
Shard array_task() {
    if (const auto task = slurm_task()) return *task;
    const std::size_t first_in_sge = variable("SGE_TASK_FIRST").value_or(1);
    if (const auto task = task_in_range("SGE_TASK_ID", first_in_sge, "SGE_TASK_LAST", "SGE_TASK_STEPSIZE"))
        return *task;
    return task_in_range("LSB_JOBINDEX", 1, "LSB_JOBINDEX_END", "LSB_JOBINDEX_STEP").value_or(Shard());
}

std::optional<std::size_t> pbs_task_number() {
    const std::optional<std::size_t> in_pbs_pro = variable("PBS_ARRAY_INDEX");
    return in_pbs_pro ? in_pbs_pro : variable("PBS_ARRAYID");
}

std::size_t task_number() {
    for (const std::optional<std::size_t> number :
         {pbs_task_number(), variable("SLURM_ARRAY_TASK_ID"), variable("SGE_TASK_ID"), variable("LSB_JOBINDEX")}) {
        if (number) return *number;
    }
    throw InputError("--shard array/N: this process is not a Slurm, PBS, SGE or LSF array task: give K/N");
}

struct Process {
    /// A shell with neither a script nor a command.
    [[nodiscard]] bool is_interactive_shell() const {
        const std::set<std::string> shells{"bash", "zsh", "sh", "dash", "ksh", "csh", "tcsh", "fish"};
        const auto is_option = [](const std::string& word) { return word.starts_with('-'); };
        return shells.contains(name) && !words.empty() && std::all_of(words.begin() + 1, words.end(), is_option);
    }

    std::string id;
    std::string name{};
    std::vector<std::string> words{};  ///< of its command line
};

/// This process, its parent and so on, as far as they are visible.
std::vector<Process> list_ancestors() {
    std::vector<Process> ancestors;
    for (std::string id = std::to_string(getpid()); !id.empty();) {
        Process& process = ancestors.emplace_back(Process{std::exchange(id, "")});
        std::ifstream status(fmt::format("/proc/{}/status", process.id));
        for (std::string key; status >> key;) {
            if (key == "Name:") status >> process.name;
            if (key == "PPid:") status >> id;
        }
        std::ifstream command(fmt::format("/proc/{}/cmdline", process.id));
        for (std::string word; std::getline(command, word, '\0');) process.words.push_back(word);
    }
    return ancestors;
}

/// Whether SLURM_PROCID and SLURM_STEP_NUM_TASKS describe this process, so that the step's other tasks run the same
/// command. An interactive shell has those variables too, and a batch job inherits them from where it was submitted.
bool is_task_of_slurm_step() {
    if (text_of_variable("SLURM_PROCID") != "0") return true;  // a shell and a batch script are always task 0
    const std::vector<Process> ancestors = list_ancestors();
    // The daemon that started the task calls itself "slurmstepd: [JOB.STEP]".
    const auto daemon = std::ranges::find(ancestors, "slurmstepd", &Process::name);
    const std::string title = daemon != ancestors.end() && !daemon->words.empty() ? daemon->words[0] : "";
    if (title.find(".batch]") != std::string::npos || title.find(".interactive]") != std::string::npos) return false;
    if (text_of_variable("SLURM_PTY_PORT").empty()) return true;
    if (title.find('[') != std::string::npos)
        return std::none_of(ancestors.begin(), daemon, std::mem_fn(&Process::is_interactive_shell));

    // If the daemon is hidden, as in a container, it is safer to repeat a run than to miss it.
    if (!text_of_variable("SLURM_ARRAY_TASK_ID").empty()) return false;
    const auto task = std::ranges::find(ancestors, text_of_variable("SLURM_TASK_PID"), &Process::id);
    const auto end = task != ancestors.end() ? task + 1 : daemon;
    return (task != ancestors.end() || daemon != ancestors.end()) &&
           std::none_of(ancestors.begin(), end, std::mem_fn(&Process::is_interactive_shell));
}

/// This process's part of a task that mpirun or srun may have split further.
Shard within(Shard task) {
    // SLURM_NTASKS is also set in a batch script, which is one process; SLURM_STEP_NUM_TASKS only under srun.
    for (const auto& [rank, size] :
         {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"), std::pair("PMI_RANK", "PMI_SIZE"),
          std::pair("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")}) {
        const std::optional<std::size_t> index = variable(rank);
        const std::size_t count = variable(size).value_or(0);
        const bool is_open_mpi = std::string_view(rank).starts_with("OMPI");
        const bool is_set_by_srun = !is_open_mpi && count == variable("SLURM_STEP_NUM_TASKS");
        if (is_set_by_srun && !is_task_of_slurm_step()) continue;
        if (index && *index < count)
            return {task.index * count + *index, task.count * count, count, task.array_task_id};
    }
    return task;
}

}  // namespace

Shard Shard::parse(const std::string& text) {
    const std::size_t slash = text.find('/');
    const std::optional<std::size_t> index = whole_number(std::string_view(text).substr(0, slash));
    const std::size_t count =
        slash == std::string::npos ? 0 : whole_number(std::string_view(text).substr(slash + 1)).value_or(0);
    if (text.starts_with("array/") && count > 0) return within({task_number() % count, count});
    if (!index || *index >= count)
        throw InputError(fmt::format("--shard {}: expected K/N with K from 0 to N − 1, such as 0/4, or array/N", text));
    return {*index, count};
}

// Each part has a file with the number of the task that took it first. A task that is started again finds its own.
void Shard::claim_index(const std::filesystem::path& folder) {
    if (array_task_id.empty()) return;
    const std::filesystem::path claims = folder / "shards" / std::to_string(variable("SLURM_ARRAY_JOB_ID").value_or(0));
    make_folder(claims);
    for (std::size_t tried = 0; tried < count; tried += processes_in_task) {
        const std::filesystem::path claim = claims / std::to_string(index / processes_in_task);
        AtomicFile file(claim);
        file.write(array_task_id);
        if (file.commit_if_new() || read_file(claim, limits::kScenarioBytes) == array_task_id) return;
        index = (index + processes_in_task) % count;
    }
    throw InputError(claims.string() +
                     ": other tasks have already claimed every shard: delete this folder, or give --shard K/N");
}

Shard Shard::from_launcher() { return within(array_task()); }

bool Shard::is_in_array_of_unknown_size() { return pbs_task_number().has_value(); }

}  // namespace hearsay
