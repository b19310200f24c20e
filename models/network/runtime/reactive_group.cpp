#include "models/network/runtime/reactive_group.hpp"

#include <fmt/format.h>

namespace hearsay {

ReactiveGroup::ReactiveGroup(RecordedWorld& world) : world(world) {
    refuse_partial_delivery(world.network.context.scenario["network"],
                            "on_missing fills in the lost coordinates, and only round-based methods support it");
    world.network.transport.serve_asynchronous_agents();
    world.network.kernel.on_idle = [this] { return resume(); };
}

void ReactiveGroup::tell_of_links(LinkInterest interest) {
    LinkEvents* links = world.network.transport.link_events();
    if (links != nullptr && interest != LinkInterest::none) links->tell_agents(interest == LinkInterest::waits);
}

NodeProgress& ReactiveGroup::shared_progress() {
    if (!shared_progress_)
        world.recorder->enrol(shared_progress_.emplace(NodeProgress{.node = world.recorder->rounds().first_node}));
    return *shared_progress_;
}

// A random walk reaches any node within about n² steps on the usual graphs.
bool ReactiveGroup::has_given_up() const {
    const std::uint64_t nodes = world.network.topology.graph.nodes();
    return fruitless_resumptions_ > std::min<std::uint64_t>(1000 + 20 * nodes * nodes, 10'000'000);
}

bool ReactiveGroup::resume() {
    Simulator& kernel = world.network.kernel;
    // That another node waits in vain is found at the first attempt, and need not be asked again.
    const auto waits = [](const Agent* agent) { return agent->waiting().has_value(); };
    const bool is_stuck = set_aside_.empty() || has_given_up() ||
                          (fruitless_resumptions_ == 0 && std::ranges::any_of(kernel.agents(), waits));
    has_fallen_silent_ = is_stuck;
    if (is_stuck) return false;
    for (const Event& event : std::exchange(set_aside_, {})) {
        ++fruitless_resumptions_;
        ++resumed_[index(event.node)];
        kernel.signal(kernel.now(), event.kind(), event.node, event.round(), event.detail(), event.peer);
    }
    return true;
}

bool ReactiveGroup::take_resumed(std::uint32_t node) {
    const auto found = resumed_.find(node);
    if (found == resumed_.end()) return false;
    if (--found->second == 0) resumed_.erase(found);
    return true;
}

void ReactiveGroup::note_done() {
    if (++done_ == world.network.topology.graph.nodes()) world.end_by_protocol();
}

bool ReactiveGroup::has_stalled() const {
    const Recorder& recorder = *world.recorder;
    const bool was_counting = world.stop.rounds != kNoRound && recorder.updates() > 0;
    return was_counting && (has_given_up() || done_ == 0);
}

void ReactiveGroup::remark(Measurements& measured) const {
    if (!has_fallen_silent_ || world.network.kernel.outcome().value().status != Status::ok) return;
    const std::uint32_t nodes = world.network.topology.graph.nodes();
    const bool has_lost = measured.last.number("erased") + measured.last.number("dropped") > 0;
    if (done_ > 0) {
        measured.notes.push_back(
            fmt::format("The run ended because no events were left. {} of its {} nodes had finished.", done_, nodes));
    } else {
        measured.notes.emplace_back("The run ended because no events were left.");
    }
    if (has_lost) measured.cautions.emplace_back("fell silent after messages were lost");
}

void ReactiveGroup::visit(StateVisit& state) {
    if (shared_progress_) state.keep("updated_at", shared_progress_->updated_at, "updates", shared_progress_->updates);
    state.keep("set_aside", set_aside_, "resumed", resumed_, "fruitless_resumptions", fruitless_resumptions_, "done",
               done_);
}

}  // namespace hearsay
