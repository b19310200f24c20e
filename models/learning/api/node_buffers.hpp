#pragma once

#include "models/learning/api/simulated_size.hpp"
#include "models/learning/problems/problem.hpp"
#include "models/network/runtime/exchange.hpp"
#include "models/network/runtime/outbox.hpp"

namespace hearsay {

/// Each node's own copy of the model's buffers (Problem::buffer_start). If they are sent, they travel uncompressed as
/// the last part of a round's messages, unseen by the algorithm, and link noise does not touch them.
template <class Real>
class NodeBuffers {
public:
    /// `nodes` includes the servers, and one more for a model that passes between nodes.
    NodeBuffers(const Problem<Real>& problem, std::size_t nodes, SimulatedSize size)
        : problem_(problem), size_(size), are_sent_(problem.sends_buffers && exist()), by_node_(exist() ? nodes : 0) {}

    [[nodiscard]] bool exist() const { return !problem_.buffer_start.empty(); }
    [[nodiscard]] bool are_sent() const { return are_sent_; }
    /// What they add to a message that carries them.
    [[nodiscard]] Bits bits() const {
        return size_.scale(Bits{are_sent_ ? 8 * sizeof(Real) * problem_.buffer_start.size() : 0});
    }

    std::span<Real> of(std::uint32_t node) { return by_node_.empty() ? std::span<Real>() : span_of(own(node)); }
    void reset(std::uint32_t node) {
        if (exist()) by_node_[node] = {};
    }

    /// After a send handler. With `even_if_empty`, also to a message that is empty so far.
    void attach(std::uint32_t node, Outbox& outbox, bool even_if_empty = false);
    /// Before the handler that reads these messages: takes the weighted mean of their buffers and the node's own.
    void mix(std::uint32_t node, double own_weight, std::span<const ReceivedMessage> received);
    /// Those with which a node's model is measured. A node without data that is sent none takes the others' mean.
    [[nodiscard]] Vector<Real> to_measure(std::uint32_t node) const;
    /// Says how the buffers of that node's model are found, for a run's notes.
    [[nodiscard]] std::string describe(std::uint32_t measured_node) const;

    void visit(StateVisit& state) {
        if (exist()) state.keep("by_node", by_node_);
    }

private:
    Vector<Real>& own(std::uint32_t node);
    [[nodiscard]] Vector<Real> start() const;
    [[nodiscard]] bool has_data(std::uint32_t node) const { return node < problem_.shares.size(); }

    const Problem<Real>& problem_;
    SimulatedSize size_;
    bool are_sent_;
    std::vector<Vector<Real>> by_node_;  ///< empty for a node that has not touched its own
};

}  // namespace hearsay
