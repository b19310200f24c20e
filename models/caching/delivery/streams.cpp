#include "models/caching/delivery/streams.hpp"

#include <numeric>

#include "models/caching/bounds/rates.hpp"
#include "sim/numeric/hash.hpp"

namespace hearsay {
namespace {

void join(Block& block, const Block& other) {
    Users solvers;
    std::ranges::set_union(block.solvers, other.solvers, std::back_inserter(solvers));
    block.solvers = std::move(solvers);
    block.messages.insert(block.messages.end(), other.messages.begin(), other.messages.end());
    block.length += other.length;
}

/// A stream for each value of key_of(message, the users that need it).
template <class Key, class KeyOf>
std::vector<Stream> streams_by(const Delivery& delivery, const LengthOf& length_of, KeyOf key_of) {
    const std::vector<Users> in_need = delivery.users_in_need();
    std::map<Key, StreamBuilder> builders;
    for (std::uint32_t message = 0; message < in_need.size(); ++message) {
        const Xor& terms = delivery.sent.messages[message];
        builders[key_of(terms, in_need[message])].add(message, in_need[message], length_of(terms));
    }
    std::vector<Stream> streams;
    for (auto& [key, builder] : builders) {
        if (!builder.is_empty()) streams.push_back(builder.finish());
    }
    return streams;
}

/// Rounding leaves some parts one symbol longer than the rest. A separate block for that costs more than it saves.
void merge_tiny_blocks(std::vector<Block>& blocks) {
    while (blocks.size() > 1 && blocks.back().length <= 1 + blocks[0].length / 2000 &&
           std::ranges::includes(blocks[0].solvers, blocks.back().solvers)) {
        join(blocks[0], blocks.back());
        blocks.pop_back();
    }
}

}  // namespace

std::map<std::uint32_t, double> Stream::needs() const {
    std::map<std::uint32_t, double> lengths;
    for (const Block& block : blocks) {
        for (const std::uint32_t user : block.solvers) lengths[user] += block.length;
    }
    return lengths;
}

UserSet Stream::labelled_members() const {
    UserSet members = 0;
    for (const Block& block : blocks) members |= set_of(block.solvers);
    return members;
}

double Stream::reception(const Numbers& ccdf) const {
    return std::inner_product(ccdf.begin(), ccdf.end(), levels.begin(), 0.0);
}

void StreamBuilder::add(std::uint32_t message, const Users& solvers, double length) {
    if (solvers.empty() || length == 0) return;
    Block& block = blocks_.try_emplace(solvers, Block{solvers}).first->second;
    block.messages.push_back(message);
    block.length += length;
}

Stream StreamBuilder::finish(Numbers levels) {
    constexpr std::size_t kMaxBlocks = 16;
    Stream stream{{}, std::move(levels)};
    for (auto& [solvers, block] : blocks_) stream.blocks.push_back(std::move(block));
    std::ranges::stable_sort(stream.blocks, std::greater(), &Block::length);
    for (std::size_t at = kMaxBlocks; at < stream.blocks.size(); ++at)
        join(stream.blocks[kMaxBlocks - 1], stream.blocks[at]);
    stream.blocks.resize(std::min(stream.blocks.size(), kMaxBlocks));
    return stream;
}

std::vector<Stream> streams_by_need(const Delivery& delivery, const LengthOf& length_of) {
    return streams_by<Users>(delivery, length_of, [](const Xor&, const Users& users) { return users; });
}

std::vector<Stream> streams_by_file(const Delivery& delivery, const LengthOf& length_of) {
    return streams_by<std::uint32_t>(delivery, length_of, [](const Xor& terms, const Users&) { return terms[0].file; });
}

std::vector<Stream> merge_short_streams(const std::vector<Stream>& streams, const Merging& merging,
                                        const Matrix& ccdf) {
    std::vector<Stream> kept;
    // By their weakest member's strength, and by the teams of their members.
    std::map<std::pair<double, UserSet>, std::vector<const Stream*>> short_ones;
    for (const Stream& stream : streams) {
        double length = 0;
        double weakest = INFINITY;
        UserSet teams = 0;
        for (const Block& block : stream.blocks) {
            length += block.length;
            for (const std::uint32_t user : block.solvers) {
                weakest = std::min(weakest, strength(ccdf[user]));
                teams |= only(user * merging.teams / ccdf.size());
            }
        }
        if (length <= merging.longest) {
            short_ones[{weakest, teams}].push_back(&stream);
        } else {
            kept.push_back(stream);
        }
    }
    for (const auto& [kind, parts] : short_ones) {
        Stream merged{{Block()}, Numbers(parts[0]->levels.size())};
        for (const Stream* part : parts) {
            for (const Block& block : part->blocks) join(merged.blocks[0], block);
            std::ranges::transform(merged.levels, part->levels, merged.levels.begin(), std::plus());
        }
        kept.push_back(parts.size() > 1 ? merged : *parts[0]);
    }
    return kept;
}

void choose_codes(std::vector<Stream>& streams, std::size_t symbol_bytes, std::uint64_t seed) {
    for (std::size_t number = 0; number < streams.size(); ++number) {
        Stream& stream = streams[number];
        merge_tiny_blocks(stream.blocks);
        const std::map<std::uint32_t, double> needs = stream.needs();
        std::vector<BlockShape> shapes;
        for (const Block& block : stream.blocks) {
            double minimum = INFINITY;
            for (const std::uint32_t user : block.solvers) minimum = std::min(minimum, needs.at(user));
            shapes.push_back({static_cast<std::size_t>(block.length), static_cast<std::size_t>(minimum)});
        }
        stream.codes = RatelessCode::for_stream(shapes, symbol_bytes, hash_words({seed, number}));
    }
}

}  // namespace hearsay
