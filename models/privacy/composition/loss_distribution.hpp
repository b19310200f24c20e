#pragma once

#include <utility>

#include "sim/base/named_values.hpp"

namespace hearsay {

/// Two distributions that dominate one release, in units of the clip norm. With F(a) the noise centred at a,
/// P = (1 − up) F(0) + up F(1) and Q = (1 − down) F(0) + down F(−1). The privacy loss ln P/Q rises with x.
struct DominatingPair {
    [[nodiscard]] double loss_at(double x) const;
    /// The largest x whose loss is at most this one; it may be infinite.
    [[nodiscard]] double last_within(double loss) const;
    /// The probabilities of a value above x, under P and under Q.
    [[nodiscard]] std::pair<double, double> tails(double x) const;
    /// The interval that holds all of P, except for about `tail` on each side.
    [[nodiscard]] std::pair<double, double> span(double tail) const;
    /// ln F(1)/F(0) at x.
    [[nodiscard]] double log_ratio(double x) const;

    bool is_gaussian;
    double multiplier;
    double up;
    double down;
};

/// The privacy loss under P, on the multiples of `interval`. It is never more private than the pair.
struct LossDistribution {
    /// By pessimistic connect-the-dots (Doroshenko, Ghazi, Kamath, Kumar and Manurangsi, 2022).
    LossDistribution(const DominatingPair& pair, double tail, double interval);

    [[nodiscard]] double loss(std::size_t at) const { return (first + static_cast<double>(at)) * interval; }
    /// ln E exp(order · loss), over the finite losses.
    [[nodiscard]] double log_moment(double order) const;
    [[nodiscard]] double deviation() const;

    double interval;
    double first;  ///< the minimum loss, in intervals
    Numbers masses;
    double infinite_mass;
};

}  // namespace hearsay
