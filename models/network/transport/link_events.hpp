#pragma once

#include <map>
#include "models/network/graph/topology.hpp"
#include "models/network/mobility/contact_plan.hpp"
#include "models/network/transport/events.hpp"
#include "sim/core/simulator.hpp"

namespace hearsay {

/// In the detail of a link's event: only this node is told, since it was away when the link changed.
constexpr std::uint32_t kToldLater = 1;

/// Turns a contact plan into `link_up` and `link_down` events, of which one at a time is pending. The agents at both
/// ends of the link are told, if they listen.
///
/// These events alone keep a run going only if agents wait for them, or a message for its link. Where no link changes
/// for very long, a `link_up` without a peer continues the search.
class LinkEvents final : public Agent {
public:
    LinkEvents(const Topology& topology, Simulator& kernel);

    void tell_agents(bool they_wait) {
        tells_agents_ = true;
        agents_wait_ = they_wait;
    }
    /// After the agents have started.
    void start() override;
    void handle(const Event& event) override;

    [[nodiscard]] const ContactPlan& plan() const { return plan_; }
    /// The links of this instant, even if some of its events are still to come.
    const NeighbourLists& current();
    /// Whether no link will change again, and no node will move.
    [[nodiscard]] bool has_settled() const { return kernel_.now() >= plan_.end(); }

    /// Holds a `nack` until the link from its node to its peer comes up.
    void hold_until_up(const Event& nack);
    [[nodiscard]] bool holds_messages() const { return !held_.empty(); }
    /// One of the links for which they wait.
    [[nodiscard]] Edge awaited_link() const { return {held_.begin()->first.first, held_.begin()->first.second}; }

    void visit(StateVisit& state) override;

private:
    void schedule_next();
    void prefetch() const;
    void update_background();
    void release(std::uint32_t from, std::uint32_t to);

    const ContactPlan& plan_;
    Simulator& kernel_;
    bool is_directed_;
    bool tells_agents_ = false;
    bool agents_wait_ = false;
    bool is_pending_ = false;
    ChangeBatch batch_;
    std::size_t scheduled_ = 0;  ///< of the batch's changes
    std::size_t applied_ = 0;    ///< of those, to `neighbours_`
    NeighbourLists neighbours_;
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<Event>> held_;  ///< by link
};

}  // namespace hearsay
