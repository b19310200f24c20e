#pragma once

#include <map>
#include "models/network/mobility/box_pairs.hpp"
#include "models/network/mobility/contact_plan.hpp"

namespace hearsay {

/// Links that are up while their nodes are within range. The times at which they cross it are solved for, leg by leg.
class RangeContacts final : public ContactPlan {
public:
    RangeContacts(std::shared_ptr<const Trajectories> trajectories, double range)
        : trajectories_(std::move(trajectories)), range_(range) {}

    [[nodiscard]] ChangeBatch changes_from(Time start) const override;
    [[nodiscard]] std::vector<Edge> edges_at(Time time) const override;
    [[nodiscard]] std::optional<Time> first_down(Edge link, Time start, Time end) const override;
    [[nodiscard]] Time end() const override { return trajectories_->end(); }
    [[nodiscard]] const Trajectories* trajectories() const override { return trajectories_.get(); }
    [[nodiscard]] double range() const override { return range_; }

private:
    /// A span of time in which few nodes travel further than `reach`.
    struct Window {
        Time start;
        Time end;
        double reach;
        std::vector<Leg> first_legs;  ///< by node, from just before the start
    };

    [[nodiscard]] Leg leg_at(std::uint32_t node, const Leg& earlier, Time time) const {
        return time < earlier.end ? earlier : trajectories_->leg(node, time);
    }
    [[nodiscard]] Time time_to_travel(std::uint32_t node, const Window& window) const;
    [[nodiscard]] Window open_window(Time start, double reach) const;
    [[nodiscard]] std::vector<Edge> find_candidates(const Window& window) const;
    void add_changes(Edge pair, const Window& window, std::vector<LinkChange>& changes) const;
    [[nodiscard]] ChangeBatch search_from(Time start) const;

    std::shared_ptr<const Trajectories> trajectories_;
    double range_;
    /// The first batches of an endless motion, which both the analysis and the run read.
    mutable std::map<Time, ChangeBatch> remembered_;
    mutable std::size_t remembered_changes_ = 0;
};

}  // namespace hearsay
