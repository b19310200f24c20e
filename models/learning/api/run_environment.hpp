#pragma once

#include "models/coding/compressor.hpp"
#include "models/learning/api/setup.hpp"
#include "models/learning/api/simulated_size.hpp"
#include "models/learning/robustness/byzantine.hpp"
#include "models/network/metrics/stop_condition.hpp"
#include "models/network/mixing/mixing.hpp"
#include "models/network/runtime/network.hpp"
#include "models/privacy/mechanisms/mechanism.hpp"
#include "sim/base/workers.hpp"

namespace hearsay {

/// A weight for each node, scaled to a mean of 1. Equal weights are exactly 1, and take no memory.
class NodeWeights {
public:
    NodeWeights() = default;
    /// `shares` sum to 1.
    explicit NodeWeights(const Numbers& shares) {
        if (std::ranges::min(shares) == std::ranges::max(shares)) return;
        weights_ = shares;
        for (double& weight : weights_) weight *= static_cast<double>(shares.size());
    }

    [[nodiscard]] bool are_equal() const { return weights_.empty(); }
    double operator[](std::uint32_t node) const { return node < weights_.size() ? weights_[node] : 1; }

private:
    Numbers weights_;
};

/// What a learning run adds to its network, as far as that does not depend on the precision.
struct RunEnvironment {
    RunEnvironment(Network& network, const StopCondition& stop, Byzantine byzantine, const RunFacts& facts);

    /// Ends the run as diverged.
    void diverge(std::uint32_t node, std::uint32_t round);
    [[nodiscard]] bool is_relay(std::uint32_t node) const { return std::ranges::binary_search(relays, node); }
    /// The run's threads. Null if it has only one, or has code or listeners that must stay on one.
    Workers* workers();
    [[nodiscard]] bool is_audited() const { return !release_listeners.empty(); }
    /// Whether an audit forces this node's protected unit into or out of its batches.
    [[nodiscard]] Attendance attendance(std::uint32_t node) const {
        return node == probe.node ? probe.attendance : Attendance::drawn;
    }
    [[nodiscard]] Availability& availability() const { return network.availability(); }

    Network& network;
    Simulator& kernel;
    const StopCondition& stop;
    Settings scenario;
    Settings algorithm;
    Byzantine byzantine;
    std::vector<std::uint32_t> relays;  ///< ascending
    Setup setup;
    SimulatedSize simulated_size;
    std::optional<MixingSequence> mixing;  ///< among peers in rounds
    NodeWeights relative_shares;           ///< n · r_i
    NodeWeights conserved_weights;         ///< see Round::conserved_weight
    std::unique_ptr<Mechanism> privacy;
    Streams privacy_streams;
    Probe probe;
    std::vector<std::function<void(Release&)>> release_listeners;
    Lines cautions;           ///< that are known before the run
    bool has_worked = false;  ///< some node with data has been present for the whole of its part of a round

private:
    std::optional<Workers> workers_;
};

/// A scalar travels in the run's precision.
template <class Real>
void append_scalar(Message& message, double scalar) {
    const auto rounded = static_cast<Real>(scalar);
    if (!std::isfinite(rounded)) throw NotFinite();
    message.payload.append_control(rounded);
    message.bits += Bits{8 * sizeof(Real)};
}

}  // namespace hearsay
