#pragma once

#include <deque>

#include "models/learning/api/node_buffers.hpp"
#include "models/learning/api/run_environment.hpp"
#include "models/network/metrics/recorder.hpp"
#include "models/network/runtime/tasks.hpp"

namespace hearsay {

/// One thread's room to work in.
template <class Real>
struct Workspace {
    struct Remembered {
        Schedule schedule;
        std::uint32_t t = kNoRound;
        Real value = 0;
    };

    ProblemScratch<Real> problem;
    CodecScratch<Real> codec;
    std::vector<std::unique_ptr<Vector<Real>>> vectors;  ///< that a handler has been given
    std::size_t used_vectors = 0;
    Vector<double> disagreement;     ///< see Round::disagreement
    std::span<const Real> own_term;  ///< see Step::set_own_term
    Vector<Real> forged;             ///< what omniscient nodes send in the aggregation in hand
    std::optional<std::size_t> forged_part;
    std::array<Remembered, 8> schedules;
    std::size_t next_schedule = 0;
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

/// The services that a node's agent uses: the stage, and these.
template <class Real>
struct NodeServices : RunEnvironment {
    NodeServices(const Settings& algorithm, RunContext& context, Simulator& kernel)
        : RunEnvironment(algorithm, context, kernel),
          problem(context.scenario["problem"].make(kProblem<Real>, setup.nodes, context)),
          buffers(*problem, topology.graph.nodes()),
          streams(context.seed()),
          workspaces(context.threads) {}

    ProblemPtr<Real> problem;
    NodeBuffers<Real> buffers;
    HandlerStreams streams;
    std::vector<Workspace<Real>> workspaces;
    std::optional<Recorder<Real>> recorder;
    Tasks tasks;
};

}  // namespace hearsay
