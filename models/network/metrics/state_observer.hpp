#pragma once

#include <any>
#include <cstdint>

#include "sim/core/types.hpp"

namespace hearsay {

/// How far one node has come.
struct NodeProgress {
    Time updated_at{};
    std::uint32_t updates = 0;
    std::uint32_t node = 0;
};

/// What a round is in a protocol: an update by each of some consecutive nodes, or by any one node.
struct RoundDefinition {
    /// Every update is a round, as with one model that passes from node to node. The rounds are counted under the
    /// number after the last node's.
    static RoundDefinition shared_by(std::uint32_t all_nodes) {
        return {.first_node = all_nodes, .nodes = 1, .is_common = false, .is_shared = true};
    }

    [[nodiscard]] bool counts(std::uint32_t node) const { return is_shared || node - first_node < nodes; }
    [[nodiscard]] std::uint32_t end_node() const { return first_node + nodes; }

    std::uint32_t first_node = 0;
    std::uint32_t nodes = 0;
    bool is_common = true;  ///< they wait for one another; otherwise a round is any n updates among the n nodes
    bool drifts = false;    ///< their states after t updates may never have existed at the same time
    bool is_shared = false;
};

/// Reads what the nodes have published, such as their models, for a library's metrics. It changes nothing.
/// Work is counted in vectorised multiplications, of which a processor does about 20 in a nanosecond.
class StateObserver {
public:
    virtual ~StateObserver() = default;
    /// Before the run: what the recorded metrics need.
    virtual void plan(unsigned /*needs*/) {}
    /// Adds the state with which a node has ended a round to that round's point.
    virtual void add(std::uint32_t /*round*/, std::uint32_t /*node*/, unsigned /*needs*/) {}
    /// Ends a round's point. The result becomes Moment::states.
    virtual std::any close(std::uint32_t /*round*/, unsigned /*needs*/) { return {}; }
    virtual void discard(std::uint32_t /*round*/) {}
    /// A whole point, from the nodes' present states.
    virtual std::any read_now(unsigned /*needs*/) { return {}; }

    [[nodiscard]] virtual double work_of_point(unsigned /*needs*/) const { return 1000; }
    [[nodiscard]] virtual double work_of_round() const { return 5000; }
    [[nodiscard]] virtual double work_of_setup() const { return 0; }
};

}  // namespace hearsay
