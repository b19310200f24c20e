#pragma once

#include <map>

#include "models/network/nodes/profiles.hpp"
#include "sim/core/wide_sum.hpp"

namespace hearsay {

enum class Effort : std::uint8_t { compute, send, receive };

/// Integrates the nodes' power over time. It observes only. Efforts of one kind that overlap at a node count once.
class EnergyMeter {
public:
    EnergyMeter(const ProfileTable<NodeProfile>& profiles, std::uint32_t nodes);

    /// `at` is not in the past. Each effort that begins must end.
    void begin(std::uint32_t node, Effort effort, Time at) { add({at, 0, node, effort, true}); }
    void end(std::uint32_t node, Effort effort, Time at) { add({at, 0, node, effort, false}); }
    /// Applies the changes up to `now`, so that few are pending.
    void advance(Time now);
    /// The total energy of all nodes up to `now`.
    double joules(Time now);
    /// Records the total energy when a node ends a round. The last node's reading is kept.
    void mark(std::uint32_t round, Time now) { marks_[round] = joules(now); }
    /// Returns a round's reading, and discards those of earlier rounds.
    double take_mark(std::uint32_t round);

    void visit(StateVisit& state);

private:
    struct Change {
        Time time;
        std::uint64_t serial;  ///< fixes the order of the sums
        std::uint32_t node;
        Effort effort;
        bool begins;

        void visit(StateVisit& state) {
            state.keep("time", time, "serial", serial, "node", node, "effort", effort, "begins", begins);
        }
    };

    static bool is_later(const Change& a, const Change& b) {
        return std::pair(a.time, a.serial) > std::pair(b.time, b.serial);
    }
    void add(Change change);
    [[nodiscard]] double watts_of(std::uint32_t node) const;

    const ProfileTable<NodeProfile>& profiles_;
    std::vector<std::array<std::uint32_t, 3>> efforts_;  ///< under way, by node and kind
    std::vector<Change> pending_;                        ///< a heap
    std::uint64_t serial_ = 0;
    WideSum watts_;
    WideSum joules_;  ///< up to the last change
    Time last_change_;
    std::map<std::uint32_t, double> marks_;
};

}  // namespace hearsay
