#pragma once

#include "tools/statistics/averages.hpp"

namespace hearsay {

/// "0.0103 ± 0.0013", or "28 [0, 58]" if the interval is asymmetric. The margin has two significant digits, and the
/// value is rounded to the same place.
std::string interval_text(double value, double low, double high, const std::string& unit = "");

/// A metric's mean with its 95% interval.
std::string mean_text(const Average& average, const std::string& metric);

}  // namespace hearsay
