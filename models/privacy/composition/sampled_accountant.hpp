#pragma once

#include <compare>
#include <cstddef>
#include <vector>

namespace hearsay {

/// The noise of a sum over a Poisson sample, and the terms on which it is priced.
struct SampledNoise {
    bool is_gaussian = true;
    double multiplier = 1;  ///< the deviation over the L2 sensitivity, or the Laplace scale over the L1 sensitivity
    bool replaces = true;   ///< or else neighbouring sets differ by one more member
    double delta = 1e-5;

    friend auto operator<=>(const SampledNoise&, const SampledNoise&) = default;
};

/// So many releases, each of which takes every member with this chance.
struct Releases {
    double rate = 1;
    std::size_t count = 0;

    friend auto operator<=>(const Releases&, const Releases&) = default;
};

constexpr const char* kSampledAccountant = "privacy-loss distribution";

/// An upper bound that has the same bits on every machine.
double sampled_epsilon(const SampledNoise& noise, const Releases& releases);

/// A count that is at most 0.4% larger and no more than `cap`, so that a long curve needs few prices.
std::size_t coarse_count(std::size_t count, std::size_t cap);

/// The greatest over several nodes, for which few of them need be priced.
double worst_epsilon(const SampledNoise& noise, std::vector<Releases> nodes);

}  // namespace hearsay
