#include "tools/report/quantities.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "sim/config/units.hpp"
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

struct Scale {
    double factor = 1;
    std::string suffix{};
};

/// Times get only prefixes below 1, and other units only prefixes above 1.
Scale scale_of(double value, const std::string& unit) {
    constexpr std::array<const char*, 9> kPrefixes{"n", "µ", "m", "", "k", "M", "G", "T", "P"};
    if (unit.empty() || value == 0 || !std::isfinite(value)) return {};
    const double thousands = std::floor(std::log10(std::abs(value)) / 3 + 1e-9);
    const double chosen = unit == "s" ? std::clamp(thousands, -3.0, 0.0) : std::clamp(thousands, 0.0, 5.0);
    return {std::pow(1000, chosen), fmt::format(" {}{}", kPrefixes.at(static_cast<std::size_t>(chosen + 3)), unit)};
}

/// Two significant digits, with no exponent where the mean has none.
std::string margin_text(double margin) {
    return number_text(std::stod(fmt::format("{:.2g}", std::max(margin, 1e-300))));
}

}  // namespace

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

std::string quantity_text(double value, const std::string& unit) {
    const Scale scale = scale_of(value, unit);
    return fmt::format("{:.6g}{}", value / scale.factor, scale.suffix);
}

std::string with_margin(const Average& average, const std::string& metric) {
    const Scale scale = scale_of(average.value(metric), unit_of(metric));
    const std::string value = number_text(average.value(metric) / scale.factor, metric);
    const auto [low, high] = average.interval(metric);
    if (!(high - low > 2e-9 * std::abs(average.mean))) return value + scale.suffix;
    const bool is_even = std::abs(low + high - 2 * average.mean) < 1e-6 * (high - low) && !traits_of(metric).is_event;
    if (is_even) return fmt::format("{} ± {}{}", value, margin_text((high - low) / 2 / scale.factor), scale.suffix);
    return fmt::format("{} [{:.3g}, {:.3g}]{}", value, low / scale.factor, high / scale.factor, scale.suffix);
}

}  // namespace hearsay
