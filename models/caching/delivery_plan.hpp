#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "models/caching/allocation.hpp"
#include "models/codecs/rateless.hpp"

namespace hearsay {

using Bytes = std::vector<std::uint8_t>;

/// Pieces of files: by file, then by the users that hold the piece. The library has all, and a cache those of its user.
using Pieces = std::vector<std::map<UserSet, std::shared_ptr<const Bytes>>>;
/// The pieces' lengths in symbols, which are public.
using PieceSizes = std::vector<std::map<UserSet, std::size_t>>;

/// Symbols of one piece.
struct Segment {
    UserSet holders;
    std::size_t first;
    std::size_t count;
};

/// What one message carries for one user.
struct Portion {
    std::uint32_t user = 0;
    std::uint32_t file = 0;
    std::vector<Segment> segments{};
    std::size_t symbols = 0;
};

/// Portions of about one length. They are XORed first and then encoded once.
struct Strand {
    RatelessCode code;
    std::vector<Portion> portions;

    /// The XOR of the portions, but for that of user `without`.
    [[nodiscard]] Bytes combine(const Pieces& pieces, std::uint32_t without) const;
};

/// A message's coded symbol is the XOR of its strands' coded symbols.
struct Multicast {
    UserSet members;
    Numbers levels;
    std::vector<Strand> strands;
};

/// Everyone can work this out from the demands, the placement and the channel's statistics.
struct DeliveryPlan {
    std::vector<Multicast> messages;
};

struct PlanInputs {
    const Allocation& allocation;
    const Matrix& ccdf;
    const PieceSizes& sizes;
    std::size_t symbol_bytes;
    double nominal_uses;  ///< at the allocation's rate
    bool is_as_given;     ///< the user's own shares are never adjusted
    std::uint64_t seed;
};

DeliveryPlan plan_delivery(const PlanInputs& inputs, const std::vector<std::uint32_t>& demands);

/// Coded symbols of a message that the user hears in a channel use, on average.
double reception(const Multicast& message, const Numbers& ccdf);

}  // namespace hearsay
