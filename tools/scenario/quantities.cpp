#include "tools/scenario/quantities.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "sim/config/units.hpp"
#include "tools/scenario/catalog.hpp"

namespace hearsay {

ScaledUnit scaled_unit(double value, const std::string& unit) {
    constexpr std::array<const char*, 9> kPrefixes{"n", "µ", "m", "", "k", "M", "G", "T", "P"};
    if (unit.empty() || value == 0 || !std::isfinite(value)) return {};
    const double thousands = std::floor(std::log10(std::abs(value)) / 3 + 1e-9);
    const double chosen = unit == "s" ? std::clamp(thousands, -3.0, 0.0) : std::clamp(thousands, 0.0, 5.0);
    return {std::pow(1000, chosen), fmt::format(" {}{}", kPrefixes.at(static_cast<std::size_t>(chosen + 3)), unit)};
}

std::optional<Quantity> quantity_of(const Json& value) {
    if (value.is_number()) return Quantity{value.get<double>(), ""};
    if (!value.is_string()) return std::nullopt;
    const std::string text = value;
    if (const auto number = parse_number(text)) return Quantity{*number, ""};
    if (const auto time = parse_time(text)) return Quantity{time->seconds(), "s"};
    if (const auto rate = parse_rate(text)) return Quantity{*rate, "bit/s"};
    if (const auto size = parse_size(text)) return Quantity{*size, "B"};
    return std::nullopt;
}

std::string unit_of(const std::string& metric) {
    return traits_of(metric).unit == std::string_view("bits") ? "bit" : "";
}

std::string quantity_text(double value, const std::string& unit, int digits) {
    const ScaledUnit scale = scaled_unit(value, unit);
    return fmt::format("{:.{}g}{}", value / scale.factor, digits, scale.suffix);
}

}  // namespace hearsay
