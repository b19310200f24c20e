#pragma once

#include <optional>
#include "sim/config/json.hpp"

namespace hearsay {

struct Quantity {
    double amount;
    std::string unit;  ///< "s", "bit/s", "B", or empty
};

/// A swept value as a number: itself, a fraction, a time, a rate or a size.
std::optional<Quantity> quantity_of(const Json& value);

/// "bit" for a metric that counts bits. Others are written as plain numbers.
std::string unit_of(const std::string& metric);

/// A unit with its SI prefix, such as 1000 and " kbit".
struct ScaledUnit {
    double factor = 1;
    std::string suffix{};
};

/// Times get only prefixes below 1, and other units only prefixes above 1.
ScaledUnit scaled_unit(double value, const std::string& unit);

/// As in "1.5 Gbit" or "20 ms".
std::string quantity_text(double value, const std::string& unit, int digits = 6);

}  // namespace hearsay
