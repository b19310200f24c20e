#include "tools/statistics/interval_text.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include "tools/scenario/catalog.hpp"
#include "tools/scenario/quantities.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

int exponent_of(double value) { return static_cast<int>(std::floor(std::log10(std::abs(value)) + 1e-12)); }

/// The power of ten of the margin's second digit, once it is rounded: 0.0996 is 0.10.
int last_place(double margin) { return exponent_of(std::strtod(fmt::format("{:.2g}", margin).c_str(), nullptr)) - 1; }

/// Keeps trailing zeros, since they show the precision.
std::string rounded_text(double value, int place, bool is_plain) {
    const double step = std::pow(10.0, place);
    const double rounded = std::round(value / step) * step;
    if (rounded == 0) return "0";
    if (is_plain) return fmt::format("{:.{}f}", rounded, std::max(-place, 0));
    return fmt::format("{:.{}e}", rounded, exponent_of(rounded) - place);
}

/// A narrower interval is rounding error.
bool has_width(double value, double low, double high) {
    return std::isfinite(high - low) && high - low > std::max(2e-9 * std::abs(value), 1e-300);
}

}  // namespace

std::string interval_text(double value, double low, double high, const std::string& unit) {
    const bool has_interval = has_width(value, low, high);
    const ScaledUnit scale = scaled_unit(has_interval ? std::max(std::abs(value), (high - low) / 2) : value, unit);
    if (!has_interval) return number_text(value / scale.factor) + scale.suffix;

    const double margin = (high - low) / 2;
    const int place = last_place(margin / scale.factor);
    const int exponent = exponent_of(std::max(std::abs(value), margin) / scale.factor);
    const bool is_plain = exponent >= -4 && exponent < 7;
    const auto text = [&](double number) { return rounded_text(number / scale.factor, place, is_plain); };
    const bool is_symmetric = std::abs(low + high - 2 * value) < 1e-6 * margin;
    if (is_symmetric) return fmt::format("{} ± {}{}", text(value), text(margin), scale.suffix);
    return fmt::format("{} [{}, {}]{}", text(value), text(low), text(high), scale.suffix);
}

std::string mean_text(const Average& average, const std::string& metric) {
    if (traits_of(metric).is_guarantee) return number_text(average.value(metric), metric);
    const auto [low, high] = average.interval(metric);
    return interval_text(average.value(metric), low, high, unit_of(metric));
}

}  // namespace hearsay
