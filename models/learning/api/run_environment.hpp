#pragma once

#include <utility>

#include "models/learning/api/node_weights.hpp"
#include "models/learning/robustness/byzantine.hpp"
#include "models/network/metrics/recording_schedule.hpp"
#include "models/network/mixing/mixing.hpp"
#include "models/network/runtime/exchange.hpp"
#include "models/network/transport/summing_medium.hpp"
#include "models/privacy/mechanisms/mechanism.hpp"
#include "sim/numeric/hash.hpp"

namespace hearsay {

/// The parts of a learning run that do not depend on its precision.
struct RunEnvironment {
    RunEnvironment(const Settings& algorithm, RunContext& context, Simulator& kernel);

    /// Counts a message that at least one link carries. `weight` is that of its sender's quantization error.
    void charge(const Message& message, const MessageCost& cost, double weight) {
        if (summing != nullptr && message.sender < setup.nodes) [[unlikely]]
            return charge_analog(message, cost, weight);
        Traffic& traffic = ledger.of_round(message.round);
        traffic.broadcast_bits += message.bits.count;
        traffic.nominal_bits += cost.nominal_bits;
        if (cost.variance != 0) traffic.quantization_variance += weight * weight * cost.variance;
    }
    void charge_analog(const Message& message, const MessageCost& cost, double weight);
    void diverge(std::uint32_t node, std::uint32_t round);
    [[nodiscard]] bool is_audited() const { return !release_listeners.empty(); }
    /// Of this node's protected unit.
    [[nodiscard]] Attendance attendance(std::uint32_t node) const {
        return node == probe.node ? probe.attendance : Attendance::drawn;
    }
    Availability& availability() { return transport.availability(); }
    /// Begins work of this length now. Returns when it is over, or is cut short since the node leaves.
    Time work_for(std::uint32_t node, Time span) {
        const Time end = availability().end_of_work(node, span);
        if (transport.energy() != nullptr && !availability().is_away(node))
            transport.spend(node, Effort::compute, kernel.now(), end);
        return end;
    }
    /// The time of the gradients that the node has taken in this round since it was last asked.
    Time take_work(std::uint32_t node, std::uint32_t round, DrawCounts& draws) {
        if (!availability().times_gradients()) return {};
        return availability().gradient_time(node, round, std::exchange(draws.timed_passes, draws.passes), draws.passes);
    }

    Settings algorithm;
    RunContext& context;
    Simulator& kernel;
    Agenda agenda;
    Topology topology;
    Byzantine byzantine;
    Setup setup;
    TrafficLedger ledger;
    Transport transport;
    SummingMedium* summing;  ///< the medium, if it is one
    std::optional<Exchanges> exchanges;
    std::optional<MixingSequence> mixing;  ///< among peers in rounds
    NodeWeights relative_shares;           ///< n · r_i
    NodeWeights conserved_weights;  ///< c_i, where mixing conserves Σ c_i x_i: those if W keeps the shares, or else 1
    std::unique_ptr<Mechanism> privacy;
    Streams privacy_streams;
    Probe probe;
    Lines cautions;           ///< that are known before the run
    bool has_worked = false;  ///< some node with data has been there for the whole of its part of a round
    std::vector<std::function<void(Release&)>> release_listeners;
};

/// A scalar travels in the run's precision.
template <class Real>
void append_scalar(Message& message, double scalar) {
    const auto rounded = static_cast<Real>(scalar);
    if (!std::isfinite(rounded)) throw NotFinite();
    message.payload.append_control(rounded);
    message.bits += Bits{8 * sizeof(Real)};
}

inline void seal(Message& message) { message.digest = hash_values(message.payload.bytes()); }

}  // namespace hearsay
