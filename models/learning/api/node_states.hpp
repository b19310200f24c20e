#pragma once

#include <array>
#include <map>
#include <vector>

#include "models/coding/component_state.hpp"

namespace hearsay {

/// What optimizers and compressors keep at each node. Only a node's own handlers touch its entry.
template <class Real>
class NodeStates {
public:
    /// Tells apart the uses of one component at one node.
    using Use = std::array<std::uint64_t, 3>;

    /// Before the run, if some component declares a state.
    void prepare(std::size_t nodes) { by_node_.resize(nodes); }

    ComponentState<Real>& of(std::uint32_t node, const StateDeclaration& component, const Use& use) {
        return by_node_.at(node)[{component.owner, use}];
    }
    void reset(std::uint32_t node) {
        if (!by_node_.empty()) by_node_[node].clear();
    }
    void visit(StateVisit& state) {
        if (!by_node_.empty()) state.keep("component_states", by_node_);
    }

private:
    std::vector<std::map<std::pair<std::uint64_t, Use>, ComponentState<Real>>> by_node_;
};

}  // namespace hearsay
