#pragma once

#include "sim/core/state_visit.hpp"
#include "sim/numeric/random.hpp"
#include "sim/numeric/schedule.hpp"
#include "sim/numeric/vector.hpp"

namespace hearsay {

template <class Real>
struct NodeServices;
template <class Real>
struct Workspace;

/// How many draws a node has made in its round, so that each has a stream of its own.
struct DrawCounts {
    std::uint32_t gradients = 0;
    std::uint32_t others = 0;
    std::uint32_t passes = 0;  ///< over its data, each of which takes `gradient_time`
    std::uint32_t timed_passes = 0;
    std::uint64_t untimed_rows = 0;  ///< of the other passes, each of which takes `sample_time`

    void visit(StateVisit& state) {
        state.keep("gradients", gradients, "others", others, "passes", passes, "timed_passes", timed_passes,
                   "untimed_rows", untimed_rows);
    }
};

/// Where and when a handler runs, and its random streams. A vector that a call returns is valid until the handler ends.
template <class Real>
class StepContext {
public:
    StepContext(NodeServices<Real>& services, unsigned thread, Time now, std::uint32_t node, std::uint32_t round,
                DrawCounts& draws);

    /// The schedule's value in this round.
    Real at(const Schedule& schedule);
    /// n · r_i: a node's share of f, relative to the mean share. A method that does not mix by W needs it.
    [[nodiscard]] double relative_share(std::uint32_t of_node) const;

    /// r_i: this node's share of f. It is 0 at a relay.
    [[nodiscard]] double share() const;

    /// A new stream, which depends on the seed, the node, the round and the number of such calls in it.
    Random random();
    /// The stream that every node gets for this round and tag.
    Random shared_random(std::uint32_t tag = 0);
    /// The stream that this node and `other` alone get for this round and tag.
    Random pair_random(std::uint32_t other, std::uint32_t tag = 0);

    /// Sets this node's value of a number that the algorithm has declared among its `logs`.
    void log(std::string_view name, double value);
    /// Makes this the node's model for the metrics, in place of x. The algorithm must declare that it `publishes`.
    void publish(const Vector<Real>& model);
    /// Ends the run as ok, once this handler's work is done. The algorithm must declare that it `ends_run`.
    void end_run();
    [[nodiscard]] bool ends_run() const { return ends_run_; }

    /// Adds to a sum over rounds that one of the algorithm's own metrics reads. Not for peers or clients.
    void tally(std::size_t slot, double amount);
    /// A vector with undefined values. Its memory is reused, which for a large model saves page faults.
    Vector<Real>& temporary(std::size_t size);
    /// Invalidates all vectors that have been returned, so that their memory is reused.
    void recycle_vectors();

    std::uint32_t t;
    std::uint32_t node;
    Time now;

protected:
    void require_dimension(const Vector<Real>& values) const;
    void require_declared_end() const;

    NodeServices<Real>& services_;
    Workspace<Real>& workspace_;
    DrawCounts& draws_;
    std::uint32_t round_;

private:
    bool ends_run_ = false;
};

}  // namespace hearsay
