#pragma once

#include "models/network/nodes/churn.hpp"
#include "models/network/nodes/profiles.hpp"

namespace hearsay {

/// When each node is online, and how long its work takes.
class Availability {
public:
    Availability(const Settings& network, const Topology& topology, const ProfileTable<NodeProfile>& profiles,
                 RunContext& context, const Simulator& kernel);

    [[nodiscard]] bool has_churn() const { return churn_.has_value(); }
    [[nodiscard]] const std::optional<Churn>& churn() const { return churn_; }
    /// If the node is away at `at`, which is not in the past: when it returns.
    std::optional<Time> away_until(std::uint32_t node, Time at) {
        return churn_ ? churn_->away_until(node, kernel_.now(), at) : std::nullopt;
    }
    bool is_away(std::uint32_t node) { return churn_ && away_until(node, kernel_.now()); }
    /// The first time from `from` on at which the node is away.
    Time next_departure(std::uint32_t node, Time from) {
        return churn_ ? churn_->next_away(node, kernel_.now(), from) : Time::never();
    }
    /// If every node but a server is away: when the first returns.
    std::optional<Time> deserted_until() {
        return churn_ && is_everyone_away() ? std::optional(deserted_until_) : std::nullopt;
    }
    /// Whether the node has come back, with its memory wiped, since this was last asked.
    bool has_forgotten(std::uint32_t node) { return churn_ && churn_->has_forgotten(node, kernel_.now()); }

    /// The fixed cost of a round.
    [[nodiscard]] Time compute_time(std::uint32_t node, std::uint32_t round, std::uint32_t exchange = 0) const {
        return profiles_[node].compute(compute_streams_, {node, 0, round, exchange});
    }
    [[nodiscard]] bool times_gradients() const { return times_gradients_; }
    /// The total time of a round's gradients from number `first` up to `end`.
    [[nodiscard]] Time gradient_time(std::uint32_t node, std::uint32_t round, std::uint32_t first,
                                     std::uint32_t end) const;
    /// What this many rows add to that. `draw` tells apart the calls of one round.
    [[nodiscard]] Time sample_time(std::uint32_t node, std::uint32_t round, std::uint32_t draw, std::size_t rows) const;
    /// When work of this length, begun now, is over. Others wait for it, so it is cut short if the node leaves.
    Time end_of_work(std::uint32_t node, Time span) {
        return churn_ ? end_or_leaving(node, span) : kernel_.now() + span;
    }

    /// Whether a round can pass without the clock moving.
    [[nodiscard]] bool computes_in_no_time(bool takes_gradients) const;
    void visit(StateVisit& state);

private:
    bool is_everyone_away();
    Time end_or_leaving(std::uint32_t node, Time span);

    const ProfileTable<NodeProfile>& profiles_;
    const Simulator& kernel_;
    std::optional<Churn> churn_;
    Streams compute_streams_;
    Streams gradient_streams_;
    bool times_gradients_;
    std::uint32_t workers_ = 0;  ///< all nodes but a server
    // Round times of the fastest node.
    Time min_round_;
    Time mean_round_;
    // Cached results, for speed only.
    std::uint32_t last_online_ = 0;  ///< a node that was online at the last check
    Time deserted_until_;
};

}  // namespace hearsay
