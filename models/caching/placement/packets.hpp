#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "sim/base/named_values.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// A bit for each user.
using UserSet = std::uint64_t;
constexpr std::size_t kMaxListedUsers = 64;

constexpr UserSet only(std::size_t user) { return UserSet{1} << user; }
// A double cannot hold 64 bits, so a set is stored as two halves.
constexpr double high_half(UserSet users) { return static_cast<double>(users >> 32U); }
constexpr double low_half(UserSet users) { return static_cast<double>(users & 0xffffffffU); }

/// `Users` is ascending; `Order` may have any order.
using Users = std::vector<std::uint32_t>;
using Order = std::vector<std::uint32_t>;
/// Each user's file.
using Demands = std::vector<std::uint32_t>;

inline Users members_of(UserSet users) {
    Users members;
    for (; users != 0; users &= users - 1) members.push_back(std::countr_zero(users));
    return members;
}

/// Users beyond the first kMaxListedUsers are left out.
inline UserSet set_of(const Users& members) {
    UserSet users = 0;
    for (const std::uint32_t user : members) users |= user < kMaxListedUsers ? only(user) : 0;
    return users;
}

/// A packet of a file, or some of its symbols.
struct Term {
    static constexpr std::uint32_t kWhole = ~0U;

    std::uint32_t file = 0;
    std::uint32_t packet = 0;
    std::uint32_t first = 0;
    std::uint32_t count = kWhole;

    friend auto operator<=>(const Term&, const Term&) = default;
};

/// The shorter terms are padded with zeros.
using Xor = std::vector<Term>;

/// The layout of one file's packets.
struct Arrangement {
    std::vector<std::size_t> starts;     ///< of each packet in `order`, and then the end
    std::vector<std::uint32_t> order{};  ///< the file's symbols, packet by packet; empty for the identity
};

/// How every file is split, and which packets each cache holds.
struct Packets {
    [[nodiscard]] std::size_t count() const { return shares.size(); }
    /// Whether the user caches this packet of every file, uncoded.
    [[nodiscard]] bool holds(std::uint32_t user, std::uint32_t packet) const {
        return holders.empty() ? !is_held.empty() && is_held[user][packet] : (holders[packet] & only(user)) != 0;
    }
    [[nodiscard]] std::span<const Xor> coded_at(std::uint32_t user) const {
        return coded.empty() ? std::span<const Xor>() : coded[user];
    }

    Numbers shares;  ///< each packet's fraction of a file
    std::function<Arrangement(std::size_t symbols, const Streams& streams, std::uint32_t file)> arrange;
    std::vector<UserSet> holders{};            ///< by packet and ascending, if there is one packet for each such set
    std::vector<std::vector<bool>> is_held{};  ///< or else by user and packet
    std::vector<std::vector<Xor>> coded{};     ///< by user: additional cached XORs
};

}  // namespace hearsay
