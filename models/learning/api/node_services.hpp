#pragma once

#include <deque>

#include "models/coding/compressor.hpp"
#include "models/learning/api/node_buffers.hpp"
#include "models/learning/api/node_reports.hpp"
#include "models/learning/api/node_states.hpp"
#include "models/learning/api/run_environment.hpp"
#include "models/learning/api/step_context.hpp"
#include "models/learning/robustness/forgery.hpp"
#include "models/network/runtime/tasks.hpp"

namespace hearsay {

/// One thread's scratch space.
template <class Real>
struct Workspace {
    struct CachedSchedule {
        Schedule schedule;
        std::uint32_t t = kNoRound;
        Real value = 0;
    };

    ProblemScratch<Real> problem;
    CodecScratch<Real> codec;
    std::vector<std::unique_ptr<Vector<Real>>> vectors;  ///< that a handler has been given
    std::size_t used_vectors = 0;
    Vector<double> disagreement;  ///< see Round::disagreement
    Forgery<Real> forgery;
    ComponentState<Real> no_state;  ///< for components that declare none
    /// By round modulo 4, since nodes may be in different rounds; then in the order in which they are asked for.
    std::array<std::array<CachedSchedule, 6>, 4> schedules;
};

/// The keyed streams that handlers draw from.
struct HandlerStreams {
    explicit HandlerStreams(std::uint64_t seed)
        : own(seed, "algorithm"),
          shared(seed, "shared"),
          pair(seed, "pair"),
          compressor(seed, "compressor"),
          link_noise(seed, "link noise") {}

    Streams own, shared, pair, compressor, link_noise;
};

/// All that a node's handlers use.
template <class Real>
struct NodeServices : RunEnvironment {
    NodeServices(Network& network, const StopCondition& stop, Byzantine faulty, const RunFacts& facts,
                 ProblemPtr<Real> given)
        : RunEnvironment(network, stop, std::move(faulty), facts),
          problem(std::move(given)),
          buffers(*problem, network.topology.graph.nodes() + 1, simulated_size),
          streams(network.context.seed()),
          workspaces(network.context.threads) {
        relative_shares = NodeWeights(problem->claimed_shares());
    }

    /// The time of the gradients that the node has taken in this round since it was last asked.
    Time take_work(std::uint32_t node, std::uint32_t round, DrawCounts& draws) {
        if (!availability().times_gradients()) return {};
        const std::uint32_t first = std::exchange(draws.timed_passes, draws.passes);
        return availability().gradient_time(node, round, first, draws.passes) +
               availability().sample_time(node, round, first, std::exchange(draws.untimed_rows, 0));
    }

    /// When churn resets the node: drops all that the run keeps for it.
    void forget(std::uint32_t node) {
        buffers.reset(node);
        states.reset(node);
        reports.forget(node);
    }

    ProblemPtr<Real> problem;
    NodeBuffers<Real> buffers;
    NodeStates<Real> states;
    NodeReports<Real> reports;
    HandlerStreams streams;
    std::vector<Workspace<Real>> workspaces;
    Tasks tasks;
};

}  // namespace hearsay
