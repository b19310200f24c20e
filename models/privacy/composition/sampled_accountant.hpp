#pragma once

#include <compare>
#include <cstddef>
#include <vector>

namespace hearsay {

/// The noise of a sum over a Poisson sample, and the settings for computing its epsilon.
struct SampledNoise {
    bool is_gaussian = true;
    double multiplier = 1;  ///< the deviation over the L2 sensitivity, or the Laplace scale over the L1 sensitivity
    bool replaces = true;   ///< or else neighbouring sets differ by one more member
    double delta = 1e-5;

    friend auto operator<=>(const SampledNoise&, const SampledNoise&) = default;
};

/// `count` releases, each of which includes every member with probability `rate`.
struct Releases {
    double rate = 1;
    std::size_t count = 0;

    friend auto operator<=>(const Releases&, const Releases&) = default;
};

constexpr const char* kSampledAccountant = "privacy-loss distribution";

/// An upper bound that has the same bits on every machine.
double sampled_epsilon(const SampledNoise& noise, const Releases& releases);

/// Rounds a count up by at most 0.4% and not past `cap`, so that a long curve needs few epsilon computations.
std::size_t coarse_count(std::size_t count, std::size_t cap);

/// The maximum epsilon over several nodes. It is computed for only a few of them.
double worst_epsilon(const SampledNoise& noise, std::vector<Releases> nodes);

}  // namespace hearsay
