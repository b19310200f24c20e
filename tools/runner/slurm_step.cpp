#include "tools/runner/slurm_step.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

namespace hearsay {
namespace {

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

std::string text_of_variable(const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr ? text : "";
}

}  // namespace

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

}  // namespace hearsay
