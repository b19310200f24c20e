#include "tools/study/checkpointer.hpp"

#include <fmt/format.h>

namespace hearsay {

Checkpointer::Checkpointer(Run& run, CheckpointFiles files, double every_seconds)
    : run_(run), files_(std::move(files)), interval_(every_seconds) {
    run_.world().on_last_open_state = [this] { save(false); };
}

Checkpointer::~Checkpointer() { run_.world().on_last_open_state = nullptr; }

void Checkpointer::restore(const SavedRun& saved) {
    try {
        run_.restore(saved.state, saved.version);
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", files_.path(saved.is_closing).string(), error.what()));
    }
    if (saved.is_closing) run_.world().pass_last_open_state();
    saved_at_ = Clock::now();
}

// The first save comes at once, so that a run which cannot be saved says so before it has cost much.
void Checkpointer::poll(const std::function<void(double)>& outer, double progress) {
    World& world = run_.world();
    if (world.simulator().outcome()) return;  // nothing is left to do but to store it
    try {
        outer(progress);
    } catch (...) {
        save(world.is_past_last_open_state());
        throw;
    }
    if (!saved_at_ || Clock::now() - *saved_at_ >= interval_) save(world.is_past_last_open_state());
}

void Checkpointer::save(bool is_closing) {
    World& world = run_.world();
    try {
        files_.write(
            {run_.resolved()["stop"], run_.context().pins, world.simulator().events(), is_closing, world.save()});
    } catch (const StateVisit::Unlisted& cause) {
        run_.context().scenario["algorithm"].fail(fmt::format("cannot be checkpointed, since {}", cause.what()));
    }
    saved_at_ = Clock::now();
}

}  // namespace hearsay
