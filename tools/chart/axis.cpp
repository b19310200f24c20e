#include "tools/chart/axis.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "tools/scenario/quantities.hpp"

namespace hearsay {
namespace {

constexpr double kReach = 5;

double to_scale(const Axis& axis, double value) { return axis.is_log ? std::log10(std::max(value, 1e-320)) : value; }
double from_scale(const Axis& axis, double place) {
    return std::clamp(axis.is_log ? std::pow(10, place) : place, axis.is_log ? 1e-320 : -8e307, 8e307);
}

Numbers even_ticks(double low, double high, std::size_t max_ticks) {
    const double min_step = (high - low) / static_cast<double>(max_ticks);
    const double power = std::pow(10, std::floor(std::log10(min_step)));
    const double step = power * (min_step <= 2 * power ? 2 : min_step <= 5 * power ? 5 : 10);
    Numbers ticks;
    const double first_multiple = std::ceil(low / step);
    for (std::size_t count = 0; count <= max_ticks; ++count) {
        const double tick = (first_multiple + static_cast<double>(count)) * step;
        if (tick <= high) ticks.push_back(tick);
    }
    return ticks;
}

/// The fewest digits in each decade that give enough ticks.
Numbers logarithmic_ticks(double low, double high, std::size_t max_ticks) {
    constexpr std::size_t kEnough = 3;
    const double decades = std::log10(high) - std::log10(low);
    const int stride = std::max(static_cast<int>(std::ceil(decades / static_cast<double>(max_ticks))), 1);
    const int first = static_cast<int>(std::floor(std::log10(low) / stride)) * stride;
    for (const Numbers& digits : {Numbers{1}, Numbers{1, 2, 5}, Numbers{1, 2, 3, 5, 7}}) {
        Numbers ticks;
        for (int power = first; power <= std::log10(high); power += stride) {
            for (const double digit : digits) {
                const double tick = digit * std::pow(10, power);
                if (tick >= low && tick <= high) ticks.push_back(tick);
            }
        }
        if (ticks.size() >= kEnough || stride > 1) return ticks;
    }
    return even_ticks(low, high, max_ticks);
}

std::string with_power_of_ten(double value) {
    constexpr std::array<const char*, 10> kSuperscripts{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    const int power = static_cast<int>(std::floor(std::log10(std::abs(value)) + 1e-9));
    const std::string factor = fmt::format("{:.9g}", value / std::pow(10, power));
    std::string text = factor == "1" ? "10" : factor + "×10";
    for (const char digit : std::to_string(power)) text += digit == '-' ? "⁻" : kSuperscripts.at(digit - '0');
    return text;
}

}  // namespace

Lines tick_labels(const Numbers& values, const std::string& unit) {
    const auto is_plain = [](double value) {
        return value == 0 || (std::abs(value) < 1e5 && std::abs(value) > 9.9e-5);
    };
    const bool are_plain = std::ranges::all_of(values, is_plain);
    Lines labels;
    for (const double value : values) {
        if (value == 0) {
            labels.emplace_back("0");
        } else if (are_plain || !unit.empty()) {
            labels.push_back(quantity_text(value, unit, 9));
        } else {
            labels.push_back(with_power_of_ten(value));
        }
    }
    return labels;
}

void Axis::fit(const Numbers& values) {
    if (!categories.empty()) {
        std::tie(low, high) = std::pair(-0.5, static_cast<double>(categories.size()) - 0.5);
        return;
    }
    if (limits) {
        std::tie(low, high) = std::pair(limits->front(), limits->back());
        return;
    }
    const double minimum = values.empty() ? 0 : to_scale(*this, std::ranges::min(values));
    const double maximum = values.empty() ? 0 : to_scale(*this, std::ranges::max(values));
    const bool is_flat = maximum - minimum <= 1e-7 * std::max(std::abs(maximum), is_log ? 1.0 : 0.0);
    const double room_around_one_value = is_log || maximum == 0 ? 0.5 : 0.05 * std::abs(maximum);
    const double room = is_flat ? room_around_one_value : 0.03 * maximum - 0.03 * minimum;
    low = from_scale(*this, minimum - room);
    high = from_scale(*this, maximum + room);
}

double Axis::place(double value) const {
    const double start = to_scale(*this, low);
    return std::clamp((to_scale(*this, value) - start) / (to_scale(*this, high) - start), -kReach, 1 + kReach);
}

double Axis::value_at(double place) const {
    return from_scale(*this, to_scale(*this, low) + place * (to_scale(*this, high) - to_scale(*this, low)));
}

double Axis::clamped(double value) const {
    const double at = place(value);
    return at > -kReach && at < 1 + kReach ? value : value_at(at);
}

std::vector<Axis::Tick> Axis::ticks(std::size_t max_ticks) const {
    std::vector<Tick> ticks;
    ticks.reserve(category_labels.size());
    for (const std::string& category : category_labels) ticks.push_back({static_cast<double>(ticks.size()), category});
    if (!ticks.empty()) return ticks;
    const Numbers values = is_log ? logarithmic_ticks(low, high, max_ticks) : even_ticks(low, high, max_ticks);
    for (const std::string& label : tick_labels(values, unit)) ticks.push_back({values[ticks.size()], label});
    return ticks;
}

}  // namespace hearsay
