#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "sim/core/named_values.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// A bit for each user.
using UserSet = std::uint64_t;
constexpr std::size_t kMostListedUsers = 64;

constexpr UserSet only(std::size_t user) { return UserSet{1} << user; }

/// Ascending, or in an order of their own.
using Users = std::vector<std::uint32_t>;
using Order = std::vector<std::uint32_t>;
/// Each user's file.
using Demands = std::vector<std::uint32_t>;

inline Users members_of(UserSet users) {
    Users members;
    for (; users != 0; users &= users - 1) members.push_back(std::countr_zero(users));
    return members;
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

/// Where one file's packets lie.
struct Arrangement {
    std::vector<std::size_t> starts;     ///< of each packet in `order`, and then the end
    std::vector<std::uint32_t> order{};  ///< the file's symbols, packet by packet; empty if that is their own order
};

/// How every file is cut, and what each cache holds of the packets.
struct Packets {
    [[nodiscard]] std::size_t count() const { return shares.size(); }
    /// Uncoded, and of every file.
    [[nodiscard]] bool holds(std::uint32_t user, std::uint32_t packet) const {
        return holders.empty() ? !is_held.empty() && is_held[user][packet] : (holders[packet] & only(user)) != 0;
    }
    [[nodiscard]] std::span<const Xor> coded_at(std::uint32_t user) const {
        return coded.empty() ? std::span<const Xor>() : coded[user];
    }

    Numbers shares;  ///< of a file, by packet
    std::function<Arrangement(std::size_t symbols, const Streams& streams, std::uint32_t file)> arrange;
    std::vector<UserSet> holders{};            ///< by packet and ascending, if there is one packet for each such set
    std::vector<std::vector<bool>> is_held{};  ///< or else by user and packet
    std::vector<std::vector<Xor>> coded{};     ///< by user: the XORs that it holds besides
};

}  // namespace hearsay
