#pragma once

#include <optional>

#include "sim/config/json.hpp"
#include "tools/statistics/averages.hpp"

namespace hearsay {

struct Quantity {
    double amount;
    std::string unit;  ///< "s", "bit/s", "B", or empty
};

/// A swept value as a number: itself, a fraction, a time, a rate or a size.
std::optional<Quantity> quantity_of(const Json& value);

/// "bit" for a metric that counts bits. Others are written as plain numbers.
std::string unit_of(const std::string& metric);

/// As in "1.5 Gbit" or "20 ms".
std::string quantity_text(double value, const std::string& unit);

/// A metric's mean with its 95% margin, or with its interval if that is asymmetric.
std::string with_margin(const Average& average, const std::string& metric);

}  // namespace hearsay
