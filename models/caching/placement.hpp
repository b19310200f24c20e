#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "sim/config/run_context.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// A bit for each user.
using UserSet = std::uint64_t;
constexpr std::size_t kMostListedUsers = 64;

constexpr UserSet only(std::size_t user) { return UserSet{1} << user; }
std::vector<std::uint32_t> members_of(UserSet users);

/// a_T: the share of a file that exactly the users T hold. Only positive shares are listed.
using Shares = std::map<UserSet, double>;
/// Which symbols of a file exactly the users T hold.
using Layout = std::map<UserSet, std::vector<std::uint32_t>>;

/// Who caches what. It treats every file alike, and knows no demand.
struct Placement {
    [[nodiscard]] bool is_symmetric() const { return !miss_by_count.empty(); }
    /// For k = 1, 2, ...: the share of a file that none of the first k of these users holds.
    [[nodiscard]] Numbers misses(const std::vector<std::uint32_t>& order) const;

    Numbers miss_by_count{};  ///< by the number of users, if it does not matter which
    double parts = 0;         ///< pairs of a set T and a user outside it
    double load = 0;          ///< Σ_S max_k a_{S−k}, in files
    // These list sets of users, so call them only if `parts` is small.
    std::function<Shares()> shares{};
    std::function<Layout(std::size_t symbols, const Streams& streams, std::uint32_t file)> layout{};
};

constexpr Kind<Placement(const Settings&, std::size_t users)> kPlacement{"placement"};
void add_placements(Registry& registry);

}  // namespace hearsay
