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

/// For each group of users: each member with the packet that it lacks and that all the others hold.
using Groups = std::map<UserSet, std::vector<std::pair<std::uint32_t, std::uint32_t>>>;
Groups groups_of(const Packets& packets, std::size_t users);

Broadcast send_uncoded(const Packets& packets, const Demands& demands);
/// The XOR of each group that has one of the leaders, who must demand every demanded file once.
Broadcast send_to_leaders(const Packets& packets, const Demands& demands, const Users& leaders);

/// The result of testing a scheme on many demand vectors.
struct DemandSearch {
    std::size_t checked = 0;
    std::size_t declined = 0;  ///< vectors that the scheme does not support
    bool is_complete = false;
    Demands worst{};  ///< with the maximum load
    double worst_load = 0;
    double mean_load = NAN;  ///< if the law is random, and all were checked
};

/// Tries all demands where they are few, and otherwise a sample that has the most and the fewest different files.
/// Throws an InputError if a user cannot decode.
DemandSearch search_demands(const Scheme& scheme, const Packets& packets, const SchemeContext& context,
                            const DemandLaw& law);

}  // namespace hearsay
