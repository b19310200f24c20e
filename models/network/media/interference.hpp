#pragma once

#include <map>
#include "models/network/media/link_fading.hpp"

namespace hearsay {

/// Reception by the ratio of a signal to the noise and to all the other signals of its slot.
class Interference {
public:
    /// A node with data, and the probability that it transmits in a given slot.
    struct Contender {
        std::uint32_t node;
        double chance;
    };

    Interference(const Settings& medium, const Topology& topology, std::uint64_t seed);

    void book(std::uint32_t sender, std::int64_t slot) { senders_[slot].push_back(sender); }
    /// As the slot ends; earlier slots are forgotten. The receiver must not transmit in it.
    std::uint32_t levels_heard(std::uint32_t from, std::uint32_t to, std::int64_t slot);
    /// An upper bound on the probability of hearing a level among these others. It is exact under Rayleigh fading.
    [[nodiscard]] double chance_of_hearing(std::uint32_t from, std::uint32_t to, std::span<const Contender> others,
                                           Time time) const;

    void visit(StateVisit& state) { state.keep("senders", senders_); }

private:
    [[nodiscard]] double power(std::uint32_t from, std::uint32_t to, std::int64_t slot) const;

    Propagation propagation_;
    Streams streams_;
    Time slot_;
    std::int64_t coherence_;
    std::size_t levels_;
    std::map<std::int64_t, std::vector<std::uint32_t>> senders_;  ///< by slot
};

}  // namespace hearsay
