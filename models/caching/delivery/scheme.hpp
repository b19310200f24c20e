#pragma once

#include <optional>

#include "models/caching/delivery/delivery.hpp"
#include "models/caching/placement/demands.hpp"
#include "models/caching/placement/placement.hpp"

namespace hearsay {

/// The inputs for building a scheme. All of them outlive it.
struct SchemeContext {
    const Placement& placement;
    std::size_t files;
    const Order& neediest_first;  ///< by rising cache, and then by rising strength
};

/// Turns demands into XORs.
struct Scheme {
    /// For which demands the messages are meant to be decodable.
    enum class Scope : std::uint8_t { proved_for_all, all, those_given };

    /// Empty if the scheme is not for these demands.
    std::function<std::optional<Broadcast>(const Packets&, const Demands&)> send;
    Scope scope = Scope::all;
    bool needs_sets = false;  ///< a packet for each set of holders, even where the placement numbers its own
    // Formulas, in files, which need no list of packets:
    std::function<double(const Demands&)> load{};
    std::function<double(const DemandLaw&)> mean_load{};  ///< NaN if it would take too long
};

constexpr Kind<Scheme(const Settings&, const SchemeContext&)> kScheme{"scheme"};

Broadcast send_uncoded(const Packets& packets, const Demands& demands);
/// The XOR of each group that has one of the leaders, who must demand every demanded file once.
Broadcast send_to_leaders(const Packets& packets, const Demands& demands, const Users& leaders);

}  // namespace hearsay
