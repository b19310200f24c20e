#pragma once

#include <map>

#include "models/caching/placement/library.hpp"

namespace hearsay {

/// What a scheme sends for one vector of demands.
struct Broadcast {
    /// An XOR that is not sent, since these messages add up to it. It only saves the users a search.
    struct Sum {
        Xor terms;
        std::vector<std::uint32_t> messages;
    };

    std::vector<Xor> messages;
    std::vector<Sum> sums{};
    Users senders{};  ///< by message, if there is no server
};

/// How one user decodes its missing packets. The equations are numbered in this order: messages, sums, cached XORs.
struct Decoding {
    /// The equations add up to the target and to terms that the user knows by then.
    void add_step(const Term& target, std::span<const std::uint32_t> summed) {
        equations.insert(equations.end(), summed.begin(), summed.end());
        steps.emplace_back(target, equations.size());
    }
    /// Ascending.
    [[nodiscard]] std::vector<std::uint32_t> needed_messages(const Broadcast& sent) const;

    std::vector<std::pair<Term, std::size_t>> steps;  ///< each with the end of its equations
    std::vector<std::uint32_t> equations;
};

/// Public: it follows from the demands and the placement.
struct Delivery {
    /// By message.
    [[nodiscard]] std::vector<Users> users_in_need() const;

    Broadcast sent;
    std::vector<Decoding> decodings;  ///< by user
};

/// Finds each user's decoding over GF(2): by peeling, and by elimination where that stops. All terms must be whole
/// packets. Throws an InputError that names the first user and packet that cannot be decoded.
Delivery find_decodings(Broadcast sent, const Packets& packets, const Demands& demands);

/// In files, assuming files long enough for every packet to have its exact share.
double nominal_length(const Xor& terms, const Packets& packets);
double nominal_load(const Broadcast& sent, const Packets& packets);

/// The messages that a user has received, by number. An empty one need not be there.
using Received = std::map<std::uint32_t, Bytes>;

/// Adds the cached packets to the decoded ones in `arranged`, and puts the symbols in the file's order.
Bytes assemble_file(std::uint32_t file, const Cache& cache, Bytes arranged);

/// Decodes a user's file, in whole symbols, using only its cache and the received messages.
Bytes rebuild(std::uint32_t file, const Decoding& decoding, const Broadcast& sent, const Cache& cache,
              const Received& received);

}  // namespace hearsay
