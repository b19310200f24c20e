#include "tools/python/remote_runs.hpp"

#include "sim/base/interruption.hpp"

namespace hearsay {
namespace {

/// A path need not be UTF-8.
py::object to_python_path(const std::string& path) {
    return py::module_::import("os").attr("fsdecode")(py::bytes(path));
}

/// Performs the runs of one study that reach one process, and parses each input file once.
class TaskRunner {
public:
    /// `copies` has the local copy of each of the task's inputs, in order. Returns a RunStart.
    int perform(const std::string& serialized, const Lines& copies, const py::iterable& definitions,
                const std::string& folder) {
        const InterruptionScope scope(poll_interpreter);
        const RunTask task = RunTask::deserialize(serialized);
        for (std::size_t at = 0; at < copies.size(); ++at) {
            const std::string& path = task.inputs.at(at);
            if (!path.starts_with(kMemoryPrefix)) {
                lab_.store.copies[path] = copies[at];
            } else if (!lab_.store.memory.contains(path)) {
                lab_.store.memory[path] = read_file(copies[at], std::numeric_limits<std::size_t>::max());
            }
        }
        lab_.registry = built_in_components();
        add_definitions(lab_.registry, definitions);
        return static_cast<int>(task.perform(lab_, folder, [](double) { poll_interpreter(); }));
    }

private:
    Lab lab_;
};

}  // namespace

RunDelegate delegate_to(const py::object& dispatcher) {
    return [dispatcher](const std::filesystem::path& folder, std::size_t count,
                        const std::function<RunTask(std::size_t)>& task_of) {
        const auto describe = [&](std::size_t number) {
            const RunTask task = task_of(number);
            py::list inputs;
            for (const std::string& path : task.inputs) inputs.append(to_python_path(path));
            return py::make_tuple(task.name["id"].get<std::string>(), py::bytes(task.serialize()), inputs,
                                  task.checkpoint_paths(), task.scripts.get<std::map<std::string, std::string>>());
        };
        std::vector<std::optional<RunStart>> starts;
        for (const py::handle start : dispatcher.attr("run")(to_python_path(folder), count, py::cpp_function(describe)))
            starts.push_back(start.is_none() ? std::nullopt : std::optional(static_cast<RunStart>(start.cast<int>())));
        return starts;
    };
}

void bind_task_runner(py::module_& module) {
    module.attr("sources_hash") = sources_hash();
    py::class_<TaskRunner>(module, "TaskRunner").def(py::init<>()).def("perform", &TaskRunner::perform);
}

}  // namespace hearsay
