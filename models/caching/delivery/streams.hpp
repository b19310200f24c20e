#pragma once

#include "models/caching/bounds/allocation.hpp"
#include "models/caching/delivery/delivery.hpp"

namespace hearsay {

/// Consecutive messages that the same users decode. The stream's other members cache all their terms.
struct Block {
    Users solvers;
    std::vector<std::uint32_t> messages{};
    double length = 0;
};

/// What goes over a lossy channel under one rateless code.
struct Stream {
    /// Each member, with the length that it solves for.
    [[nodiscard]] std::map<std::uint32_t, double> needs() const;
    /// The members among the first 64 users, for labels.
    [[nodiscard]] UserSet labelled_members() const;
    /// The mean number of coded symbols that a user receives in a channel use.
    [[nodiscard]] double reception(const Numbers& ccdf) const;

    std::vector<Block> blocks;
    Numbers levels{};                   ///< y(l, S): its share of each level's time
    std::vector<RatelessCode> codes{};  ///< by block, once it is ready to be sent
};

/// A delivery, and the streams that carry its messages. On the shared link there are none.
struct DeliveryPlan {
    Delivery delivery;
    std::vector<Stream> streams{};
};

/// A message's length, in symbols or in files.
using LengthOf = std::function<double(const Xor&)>;

/// Sorts messages into the blocks of one stream.
class StreamBuilder {
public:
    void add(std::uint32_t message, const Users& solvers, double length);
    /// Many blocks make the code expensive, so the smallest are merged and decoded by all their users.
    [[nodiscard]] Stream finish(Numbers levels = {});
    [[nodiscard]] bool is_empty() const { return blocks_.empty(); }

private:
    std::map<Users, Block> blocks_;
};

/// A stream for each set of users that need the same messages.
std::vector<Stream> streams_by_need(const Delivery& delivery, const LengthOf& length_of);
/// A stream for each file, which all its users share. Each message must be one packet.
std::vector<Stream> streams_by_file(const Delivery& delivery, const LengthOf& length_of);

/// Which short streams are merged.
struct Merging {
    double longest = 0;
    /// The users are split into this many teams, and only streams for the same teams are merged.
    std::size_t teams = 1;
};

/// Merges short streams whose weakest members are equally strong. Each member then decodes the whole merged stream.
std::vector<Stream> merge_short_streams(const std::vector<Stream>& streams, const Merging& merging, const Matrix& ccdf);

/// Assigns the actual symbols to an allocation's streams. The library must be cut by sets of users.
DeliveryPlan assign_symbols(const Allocation& allocation, const Library& library, const Demands& demands);

/// The maximum rate at which every member receives its streams in time. Their lengths must be in files.
double nominal_rate(const std::vector<Stream>& streams, const Matrix& ccdf);

enum class Pace : std::uint8_t { of_members, of_weakest_user };

/// Picks the fastest of several plans for the same demands, with lengths in symbols. Also tries each with its short
/// streams merged. Time shares account for the real lengths, the code's overhead and a margin for losses.
/// A solver's optimum is not unique, so the choice is read from the pins, or added to them.
DeliveryPlan fit_to_real_lengths(std::vector<DeliveryPlan> plans, const Matrix& ccdf, Pace pace, NamedValues& pins);

/// Chooses each stream's rateless codes. The lengths must be in symbols.
void choose_codes(std::vector<Stream>& streams, std::size_t symbol_bytes, std::uint64_t seed);

}  // namespace hearsay
