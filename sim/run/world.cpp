#include "sim/run/world.hpp"

#include <algorithm>

namespace hearsay {

void World::start() {
    populate();
    begin();
}

void World::restore(StateVisit& state) {
    populate();
    visit(state);
}

void World::visit(StateVisit& state) {
    visit_models(state);
    state.keep("kernel", kernel_);
}

void World::advance(std::uint64_t event_limit, Time until) {
    while (!kernel_.outcome()) {
        if (is_near_end()) offer_last_state();
        if (is_done() || kernel_.events() >= last_event_) return conclude(kernel_.now());
        const Time next = std::min(next_observation(), last_time_);
        kernel_.run(std::min(until, next), std::min(event_limit, last_event_));
        if (kernel_.outcome()) return;
        if (kernel_.is_paused() || kernel_.events() >= last_event_) continue;
        if (kernel_.events() >= event_limit || until < next) return;
        if (next == last_time_ || !observe(next)) return conclude(next);
    }
}

void World::offer_last_state() {
    if (!std::exchange(has_offered_last_state_, true) && on_last_open_state) on_last_open_state();
}

void World::conclude(Time time) {
    offer_last_state();
    stopped_at_ = time;
    kernel_.end(outcome_at_stop());
}

}  // namespace hearsay
