#pragma once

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

/// Merges the streams up to length `longest` whose weakest members are equally strong. Each member then decodes the
/// whole merged stream.
std::vector<Stream> merge_short_streams(const std::vector<Stream>& streams, double longest, const Matrix& ccdf);

/// Chooses each stream's rateless codes. The lengths must be in symbols.
void choose_codes(std::vector<Stream>& streams, std::size_t symbol_bytes, std::uint64_t seed);

}  // namespace hearsay
