#include <csignal>

#include <sys/prctl.h>

#include "sim/base/error.hpp"
#include "sim/base/interruption.hpp"
#include "tools/python/bridge.hpp"

namespace hearsay {

// C++ exceptions cannot pass through Python. So the package's _processes.py is told to stop by a returned False.
JobTally run_jobs_in_processes(std::size_t count, unsigned workers, const PooledJob& job, const JobWatcher& watch) {
    const py::module_ processes = py::module_::import("hearsay._processes");
    if (!processes.attr("should_fork")(workers).cast<bool>()) return run_jobs(count, 1, job, watch);

    const auto work = [&](std::size_t number, const py::function& goes_on) -> std::size_t {
        prctl(PR_SET_PDEATHSIG, SIGKILL);  // a killed study leaves no worker behind
        double progress = 0;
        const auto poll = [&](double part) {
            progress = part;
            if (!goes_on(part).cast<bool>()) throw Interrupted();
        };
        const InterruptionScope scope([&] { poll(progress); });
        try {
            return job(number, poll);
        } catch (const Interrupted&) {
            return 0;
        } catch (const std::system_error& error) {
            throw InputError(error.what());
        }
    };
    std::exception_ptr stop;
    const auto keeps_watching = [&](double done) {
        try {
            watch(done);
        } catch (...) {
            stop = std::current_exception();
        }
        return stop == nullptr;
    };
    JobTally tally;
    try {
        tally = processes.attr("run_jobs")(count, workers, py::cpp_function(work), py::cpp_function(keeps_watching))
                    .cast<JobTally>();
    } catch (py::error_already_set& error) {
        const bool is_bad_input = error.matches(py::module_::import("hearsay._core").attr("InputError"));
        if (is_bad_input && !py::hasattr(error.value(), "__notes__")) throw InputError(py::str(error.value()));
        throw;
    }
    if (stop) std::rethrow_exception(stop);
    return tally;
}

}  // namespace hearsay
