#pragma once

#include <cmath>
#include <span>
#include "sim/base/named_values.hpp"

namespace hearsay {

/// Student's t-test that the mean of paired differences is 0. What is undefined for so few pairs is NaN.
struct PairedTest {
    std::size_t pairs = 0;
    double mean = NAN;
    double low = NAN;  ///< of the 95% interval
    double high = NAN;
    double p = NAN;  ///< two-sided. If the differences do not vary, it is 1 for zeros and otherwise 0
};

PairedTest test_differences(std::span<const double> differences);

/// The exact two-sided p that the nonzero differences are as often positive as negative. For values of 0 and 1 this is
/// McNemar's test.
double sign_test(std::span<const double> differences);

/// Holm's (1979) adjustment, which bounds the probability of any false finding among the tests. NaN stays NaN, and does
/// not count as a test.
Numbers holm_adjusted(std::span<const double> p_values);

}  // namespace hearsay
