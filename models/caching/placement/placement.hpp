#pragma once

#include <map>
#include <memory>

#include "models/caching/placement/packets.hpp"
#include "sim/io/text_table.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

/// a_T: the share of a file that exactly the users T hold. Only positive shares are listed.
using Shares = std::map<UserSet, double>;

/// A placement delivery array: by packet and user, the number of an XOR, or kCached.
using DeliveryArray = std::vector<std::vector<std::int64_t>>;
constexpr std::int64_t kCached = -1;

/// Which user caches what. It does not depend on the demands.
struct Placement {
    [[nodiscard]] std::size_t users() const { return caches.size(); }
    [[nodiscard]] bool is_symmetric() const { return !miss_by_count.empty(); }
    /// Whether it is uncoded and treats every file alike, so that the members from `miss_by_count` on are set.
    [[nodiscard]] bool is_by_sets() const { return bool(shares); }
    /// For k = 1, 2, ...: the share of a file that none of the first k of these users holds.
    [[nodiscard]] Numbers misses(const Order& order) const;
    /// The share of a file that all these users hold.
    [[nodiscard]] double held_by_all(const Users& group) const;

    Numbers caches{};                         ///< by user: its size, as a share of the library
    std::shared_ptr<const Packets> listed{};  ///< if the scenario numbers the packets
    std::shared_ptr<const DeliveryArray> array{};

    Numbers miss_by_count{};      ///< by q: the share that none of q users holds, if symmetric
    Numbers layers{};             ///< by t: the share of a file that exactly t users hold
    bool is_independent = false;  ///< each user caches each symbol independently
    double parts = 0;             ///< pairs of a set T and a user outside it
    double load = 0;              ///< Σ_S max_k a_{S−k}, in files
    // These list sets of users, so call them only if `parts` is small.
    std::function<Shares()> shares{};
    std::function<Packets()> cut_by_sets{};
};

/// The inputs for building a placement.
struct PlacementContext {
    std::size_t users;
    std::size_t files;
    Inputs& inputs;
};

constexpr Kind<Placement(const Settings&, const PlacementContext&)> kPlacement{"placement"};

/// Consecutive segments of a file, each with its holders and its share.
using Segments = std::vector<std::pair<UserSet, double>>;
Placement place_segments(const Segments& segments, std::size_t users);

/// Packets of one length, each with the users that cache it.
Placement place_equal_packets(const std::vector<Users>& holders, std::size_t users);

/// A list of XORs, each a list of [file, packet].
Type xors_type();
std::vector<Xor> read_xors(const Settings& list, std::size_t files, std::size_t packets);

/// Parses a table of stars and numbers. Skips any title, header and row names.
DeliveryArray parse_array(std::string_view text, const std::string& file, const TableFormat& format, std::size_t users);

}  // namespace hearsay
