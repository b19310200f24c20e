#pragma once

#include <memory>
#include "models/caching/placement/library.hpp"

namespace hearsay {

/// One symbol of a file. Positions count through the file's packets in order.
struct Symbol {
    std::uint32_t file = 0;
    std::uint32_t position = 0;

    void visit(StateVisit& state) { state.keep("file", file, "position", position); }
};

inline Term term_of(const Symbol& symbol, const Arrangement& arrangement) {
    const std::vector<std::size_t>& starts = arrangement.starts;
    const auto packet = std::ranges::upper_bound(starts, symbol.position) - starts.begin() - 1;
    return {symbol.file, static_cast<std::uint32_t>(packet),
            static_cast<std::uint32_t>(symbol.position - starts[packet]), 1};
}

/// A user's side of an interactive scheme. It has the user's cache and what the user has heard, and nothing else but
/// the public description of each transmission.
class SymbolDecoder {
public:
    virtual ~SymbolDecoder() = default;

    virtual void hear(std::uint64_t transmission, std::span<const std::uint8_t> value) = 0;
    /// The user heard nothing in this transmission's channel use.
    virtual void miss(std::uint64_t /*transmission*/) {}
    /// How many more symbols the user needs.
    [[nodiscard]] virtual std::size_t missing() const = 0;
    /// Once none is missing: the symbols of its file by position, with zeros for those that it caches.
    virtual Bytes take_symbols() = 0;
    virtual void visit(StateVisit& state) = 0;
};

/// Chooses each transmission in turn, from what the users have heard so far. Transmissions count from 0.
class InteractiveScheme {
public:
    virtual ~InteractiveScheme() = default;

    /// XORs the next transmission into `value`, which is one symbol. Returns the users that it is meant for, or nothing
    /// if there is no transmission.
    virtual std::optional<UserSet> send(std::span<std::uint8_t> value) = 0;
    /// Is called once for each transmission, in order, when its channel use has ended.
    virtual void on_feedback(std::uint64_t transmission, UserSet heard) = 0;
    /// Is called if a channel use would be empty, which ends the delivery.
    virtual void on_end() {}
    virtual std::unique_ptr<SymbolDecoder> make_decoder(std::uint32_t user, const Cache& cache) = 0;
    virtual void visit(StateVisit& state) = 0;
};

/// How many symbols of the file are not in this cache.
inline std::size_t uncached_symbols(const Cache& cache, std::uint32_t file) {
    std::size_t count = 0;
    for (Term packet{file}; packet.packet + 1 < cache.arrangement(file).starts.size(); ++packet.packet)
        count += cache.holds(packet) ? 0 : cache.place(packet).second;
    return count;
}

}  // namespace hearsay
