#pragma once

#include "models/coding/compressor.hpp"
#include "models/learning/api/algorithm_traits.hpp"
#include "models/learning/api/optimizer.hpp"
#include "sim/numeric/vector.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

/// What an algorithm's constructor may know about the run.
struct RunFacts {
    template <class Real>
    [[nodiscard]] Vector<Real> zeros() const {
        return Vector<Real>::Zero(static_cast<Eigen::Index>(dimension));
    }

    const bool is_private;    ///< the scenario gives `algorithm.privacy`
    const std::size_t nodes;  ///< that are not servers
    const std::size_t tiers;  ///< the most servers above any node
    const std::size_t dimension;
    const ModelShape shape;
    const bool has_common_start;
    const std::size_t batches_in_pass;            ///< at a node with the mean number of rows
    const std::size_t rounds;                     ///< 0 if the run has no such limit
    const std::function<Vector<double>()> start;  ///< the initial model of node 0, or of the server
    /// The Lipschitz constant of one sample's gradient: for any possible sample, or for those in the data.
    const std::function<std::optional<double>(bool for_any_sample)> smoothness;
};

/// An algorithm's constructor reads the facts, and fills in its traits.
struct Setup : RunFacts {
    explicit Setup(const RunFacts& facts) : RunFacts(facts) {}

    /// The number of nodes that compute in one round.
    [[nodiscard]] std::size_t nodes_at_work() const {
        return scheduling.clients_per_round > 0 ? scheduling.clients_per_round : nodes;
    }

    /// The most rounds of the lowest servers within one of the root's.
    [[nodiscard]] std::size_t answers_per_round() const {
        std::size_t answers = 1;
        for (std::size_t tier = 1; tier < tiers && scheduling.edge_rounds > 1; ++tier)
            answers *= scheduling.edge_rounds;
        return answers;
    }

    /// Each builds the component that a key names, and counts the state that it keeps at `holders` nodes; by default
    /// at all that work.
    template <class Real>
    CompressorPtr<Real> compressor(const Settings& key, std::optional<std::size_t> holders = {}) {
        CompressorPtr<Real> built = key.make(kCompressor<Real>, shape);
        memory.count_state(built->state.values, holders);
        return built;
    }
    template <class Real>
    OptimizerPtr<Real> optimizer(const Settings& key, std::optional<std::size_t> holders = {}) {
        OptimizerPtr<Real> built = key.make(kOptimizer<Real>, dimension);
        memory.count_state(built->state.values, holders);
        return built;
    }

    SchedulingTraits scheduling;
    NetworkTraits network;
    PrivacyTraits privacy;
    MemoryTraits memory;
    AnalysisTraits analysis;

    /// If the nodes conserve a sum or keep copies of one another's state: what goes wrong when a message is missed, as
    /// in "the copies drift apart". Lost messages are then sent again by default.
    const char* conserved_sum = nullptr;
    /// The maximum that a node takes, for which privacy noise is calibrated; `local_steps` by default.
    std::function<std::size_t(std::uint32_t node, std::size_t batches_in_pass)> gradients_per_round;
    std::size_t initial_gradients = 0;  ///< that a node also takes in its first round
};

template <class Algorithm, class Base>
constexpr bool defines_is_enough = !std::is_same_v<decltype(&Algorithm::is_enough), decltype(&Base::is_enough)>;

/// Fails unless the scenario has a problem to learn and a stop.
void require_learning_scenario(const Settings& scenario);

/// Registers an algorithm for both precisions. make(Real{}, settings, context) builds its world.
template <class Make>
Component& add_algorithm(Registry& registry, const char* name, const char* description, Parameters parameters,
                         const Make& make) {
    const auto is_privacy = [](const Parameter& parameter) { return parameter.name == "privacy"; };
    if (std::ranges::none_of(parameters, is_privacy)) parameters.push_back(privacy_parameter(DefaultNoise::gaussian));
    const auto make_world = [make](const Settings& settings, RunContext& context) {
        require_learning_scenario(context.scenario);
        const bool is_single = context.scenario["precision"].text() == "float32";
        return is_single ? make(0.0F, settings, context) : make(0.0, settings, context);
    };
    return registry.add(kAlgorithm, name, description, parameters, make_world);
}

}  // namespace hearsay
