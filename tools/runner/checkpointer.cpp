#include "tools/runner/checkpointer.hpp"

#include <fmt/format.h>

#include "sim/config/units.hpp"
#include "tools/results/used_file.hpp"

namespace hearsay {

Checkpointer::Checkpointer(Run& run, CheckpointFiles files, double every_seconds, std::string resume_key)
    : run_(run), files_(std::move(files)), resume_key_(std::move(resume_key)), interval_(every_seconds) {
    run_.world().on_last_open_state = [this] { save(false); };
}

Checkpointer::~Checkpointer() { run_.world().on_last_open_state = nullptr; }

bool Checkpointer::restore(const SavedRun& saved) {
    try {
        if (const std::optional<std::string> changed = find_changed_file(saved.files_read))
            throw InputError(*changed + ", which the run's code reads, has changed: restore it, or add --force");
        run_.restore(saved.open_state());
    } catch (const StateVisit::Mismatch&) {
        return false;
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", saved.path.string(), error.what()));
    }
    if (saved.is_closing) run_.world().pass_last_open_state();
    files_read_before_ = saved.files_read;
    saved_at_ = Clock::now();
    return true;
}

Json Checkpointer::files_read() const {
    Json files = files_read_before_;
    files.update(run_.files_read());
    return files;
}

// The first save is immediate, so that a run which cannot be saved fails early.
void Checkpointer::poll(const std::function<void(double)>& outer, double progress) {
    World& world = run_.world();
    if (world.simulator().outcome()) return;  // the run has ended
    try {
        outer(progress);
    } catch (...) {
        save(world.is_past_last_open_state());
        throw;
    }
    if (!saved_at_ || Clock::now() - *saved_at_ >= interval_) save(world.is_past_last_open_state());
}

void Checkpointer::save(bool is_closing) {
    Simulator& kernel = run_.world().simulator();
    SavedRun saved{run_.resolved()["stop"], run_.context().pins, kernel.events(), is_closing};
    saved.fingerprint = hex(kernel.fingerprint().current().payload);
    saved.resume_key = resume_key_;
    saved.files_read = files_read();
    try {
        files_.write(saved, std::bind_front(&Run::save, &run_));
    } catch (const StateVisit::Unlisted& cause) {
        run_.context().scenario["algorithm"].fail(fmt::format("cannot be checkpointed, since {}", cause.what()));
    }
    saved_at_ = Clock::now();
}

}  // namespace hearsay
