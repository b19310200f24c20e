#pragma once

#include "sim/base/named_values.hpp"

// Bits b ≥ 0 with Σ b = B that minimise Σ w_i 2^(−b_i): chapter 3 of the thesis.
namespace hearsay {

/// b_i = max(log2 w_i − v, 0). A zero weight gets no bits, unless all are zero.
/// `half_log` halves the logarithm, for the regime where one more bit quarters the variance.
Numbers water_fill(const Numbers& weights, double budget, bool half_log = false);

/// The best share of `total` bits for the first of two nodes; `own` is what it holds now.
double equalize(double own_weight, double other_weight, double own, double total);

}  // namespace hearsay
