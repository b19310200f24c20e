#include "sim/numeric/elementary.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace hearsay::portable {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();
// ln 2 in two pieces; a whole exponent times the first is exact.
constexpr double kLn2High = 0x1.62e42feep-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

/// Taylor's series for |r| ≤ ln(2)/2.
double exp_near_zero(double r) {
    constexpr auto kInverseFactorials = [] {
        std::array<double, 14> terms{1};
        double factorial = 1;
        for (std::size_t k = 1; k < terms.size(); ++k) terms[k] = 1 / (factorial *= static_cast<double>(k));
        return terms;
    }();
    const double square = r * r;
    double even = 0;
    double odd = 0;
    for (std::size_t k = 12; k >= 2; k -= 2) {
        even = even * square + kInverseFactorials[k];
        odd = odd * square + kInverseFactorials[k + 1];
    }
    return 1 + (r + square * (even + r * odd));
}

struct Logarithm {
    double exponent;
    double of_mantissa;
};

/// x = 2^exponent · m with m in [√½, √2), and ln m = 2 atanh((m − 1)/(m + 1)).
Logarithm split_logarithm(double x) {
    const bool subnormal = x < std::numeric_limits<double>::min();
    const auto bits = std::bit_cast<std::int64_t>(subnormal ? x * 0x1p54 : x);
    const std::int64_t exponent = (bits - std::bit_cast<std::int64_t>(std::numbers::sqrt2 / 2)) >> 52;
    const double f = std::bit_cast<double>(bits - (exponent << 52)) - 1;
    const double s = f / (2 + f);
    const double z = s * s;
    const double w = z * z;
    const double tail = z * (2.0 / 3 + w * (2.0 / 7 + w * (2.0 / 11 + w * (2.0 / 15 + w * (2.0 / 19))))) +
                        w * (2.0 / 5 + w * (2.0 / 9 + w * (2.0 / 13 + w * (2.0 / 17 + w * (2.0 / 21)))));
    return {static_cast<double>(exponent - (subnormal ? 54 : 0)), f - s * (f - tail)};
}

double log_outside_domain(double x) { return x == 0 ? -kInfinite : x > 0 ? x : std::nan(""); }

}  // namespace

double exp(double x) {
    if (!(x < 710)) return x * kInfinite;
    if (x < -746) return 0;
    const double k = std::floor(x * std::numbers::log2e + 0.5);
    return std::ldexp(exp_near_zero((x - k * kLn2High) - k * kLn2Low), static_cast<int>(k));
}

double exp2(double x) {
    if (!(x < 1025)) return x * kInfinite;
    if (x < -1076) return 0;
    const double k = std::floor(x + 0.5);
    return std::ldexp(exp_near_zero((x - k) * std::numbers::ln2), static_cast<int>(k));
}

double log(double x) {
    if (!(x > 0 && x < kInfinite)) return log_outside_domain(x);
    const auto [exponent, of_mantissa] = split_logarithm(x);
    return exponent * kLn2High + (of_mantissa + exponent * kLn2Low);
}

double log2(double x) {
    if (!(x > 0 && x < kInfinite)) return log_outside_domain(x);
    const auto [exponent, of_mantissa] = split_logarithm(x);
    return exponent + of_mantissa * std::numbers::log2e;
}

double pow(double base, double exponent) {
    if (exponent == 0) return 1;
    if (exponent == 1) return base;
    if (exponent == 0.5) return std::sqrt(base);
    return exp(exponent * log(base));
}

double sin(double x) {
    const double turns = std::floor(x / std::numbers::pi + 0.5);
    const double r = x - turns * std::numbers::pi;
    double series = 1;
    for (int k = 22; k > 0; k -= 2) series = 1 - series * r * r / (k * (k + 1));
    return std::fmod(turns, 2) == 0 ? r * series : -r * series;
}

double cos(double x) { return sin(x + std::numbers::pi / 2); }

double asin(double x) {
    if (std::abs(x) > 0.5) return std::copysign(std::numbers::pi / 2 - 2 * asin(std::sqrt((1 - std::abs(x)) / 2)), x);
    double series = 1;
    for (int k = 51; k > 0; k -= 2) series = 1 + series * x * x * (k * k) / ((k + 1) * (k + 2));
    return x * series;
}

}  // namespace hearsay::portable
