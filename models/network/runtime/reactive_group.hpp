#pragma once

#include "models/network/runtime/network_world.hpp"

namespace hearsay {

/// What agents without common rounds do with the events of links.
enum class LinkInterest : std::uint8_t {
    none,
    reacts,  ///< they handle them, but never wait for one
    waits    ///< the run goes on while links change
};

/// What the nodes of a run without common rounds share: how it ends.
///
/// A node that has made its last update starts no more work. But others may depend on it, as when a token passes
/// through it. So its timers and computations are set aside, and are resumed if nothing else is left to happen.
class ReactiveGroup {
public:
    explicit ReactiveGroup(RecordedWorld& world);
    ReactiveGroup(const ReactiveGroup&) = delete;
    ReactiveGroup& operator=(const ReactiveGroup&) = delete;

    /// Lets the agents hear of links that come and go.
    void tell_of_links(LinkInterest interest);
    /// The count of rounds, if the nodes share one. The first call enrols it with the recorder.
    NodeProgress& shared_progress();
    void set_aside(const Event& event) { set_aside_.push_back(event); }
    /// Whether this timer or computation of a halted node has been resumed.
    bool take_resumed(std::uint32_t node);
    void note_update() { fruitless_resumptions_ = 0; }
    /// A node has done its work. The run ends when all have.
    void note_done();
    /// Whether the nodes that are short of `stop.rounds` have stalled, now that nothing is left to happen.
    [[nodiscard]] bool has_stalled() const;
    [[nodiscard]] bool has_fallen_silent() const { return has_fallen_silent_; }
    /// Adds a caution if the run fell silent before its work was done.
    void remark(Measurements& measured) const;
    void visit(StateVisit& state);

    RecordedWorld& world;

private:
    bool resume();
    [[nodiscard]] bool has_given_up() const;

    std::optional<NodeProgress> shared_progress_;
    std::vector<Event> set_aside_;
    std::map<std::uint32_t, std::uint32_t> resumed_;  ///< how many events, by node
    std::uint64_t fruitless_resumptions_ = 0;         ///< since the last update
    std::uint32_t done_ = 0;
    bool has_fallen_silent_ = false;
};

}  // namespace hearsay
