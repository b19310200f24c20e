#pragma once

#include <vector>

#include "models/network/nodes/availability.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {

/// Which clients a server asks in each round, ascending.
class ClientSelection {
public:
    /// `per_round` is 0 for all.
    ClientSelection(std::uint64_t seed, std::size_t clients, std::size_t per_round)
        : streams_(seed, "client sampling"), clients_(clients), per_round_(per_round > 0 ? per_round : clients) {}

    [[nodiscard]] bool are_for_all() const { return per_round_ == clients_; }
    [[nodiscard]] double rate() const { return static_cast<double>(per_round_) / static_cast<double>(clients_); }

    /// Always the same number of them.
    [[nodiscard]] std::vector<std::uint32_t> uniform(std::uint32_t round) const {
        return streams_({.round = round}).distinct_below(clients_, per_round_);
    }

    /// The same among those that are there now; all of them, if they are too few.
    [[nodiscard]] std::vector<std::uint32_t> among_present(std::uint32_t round, Availability& availability) const;
    /// Each on its own, at the `rate`.
    [[nodiscard]] std::vector<std::uint32_t> poisson(std::uint32_t round, std::uint32_t trial) const {
        std::vector<std::uint32_t> invited;
        streams_({.round = round, .attempt = trial}).each_with_chance(clients_, rate(), invited);
        return invited;
    }

private:
    Streams streams_;
    std::size_t clients_;
    std::size_t per_round_;
};

}  // namespace hearsay
