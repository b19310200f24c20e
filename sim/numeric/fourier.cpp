#include "sim/numeric/fourier.hpp"

#include <numbers>

#include "sim/numeric/elementary.hpp"

namespace hearsay {
namespace {

/// Separate arrays for the two parts, since GCC may fuse the multiplications of std::complex.
struct Complexes {
    std::vector<double> real;
    std::vector<double> imaginary;
};

/// exp(iπk/half) is at index half + k, for each power of two `half`.
Complexes roots_of_unity(std::size_t size) {
    Complexes roots{std::vector<double>(size), std::vector<double>(size)};
    const std::size_t half = size / 2;
    for (std::size_t k = 0; k <= half / 2; ++k) {
        const double sine = portable::sin(std::numbers::pi * static_cast<double>(k) / static_cast<double>(half));
        roots.imaginary[half + k] = roots.real[half + half / 2 - k] = sine;
        if (k > 0) roots.imaginary[size - k] = sine;
        if (k < half / 2) roots.real[half + half / 2 + k] = -sine;
    }
    for (std::size_t at = half; at-- > 1;) {
        roots.real[at] = roots.real[2 * at];
        roots.imaginary[at] = roots.imaginary[2 * at];
    }
    return roots;
}

/// Leaves the frequencies in bit-reversed order, which `transform_back` takes.
void transform(Complexes& values, const Complexes& roots) {
    auto& [real, imaginary] = values;
    for (std::size_t half = real.size() / 2; half >= 1; half /= 2) {
        for (std::size_t first = 0; first < real.size(); first += 2 * half) {
            for (std::size_t k = 0, low = first, high = first + half; k < half; ++k, ++low, ++high) {
                const double x = real[low] - real[high];
                const double y = imaginary[low] - imaginary[high];
                real[low] += real[high];
                imaginary[low] += imaginary[high];
                real[high] = x * roots.real[half + k] - y * roots.imaginary[half + k];
                imaginary[high] = x * roots.imaginary[half + k] + y * roots.real[half + k];
            }
        }
    }
}

void transform_back(Complexes& values, const Complexes& roots) {
    auto& [real, imaginary] = values;
    for (std::size_t half = 1; half < real.size(); half *= 2) {
        for (std::size_t first = 0; first < real.size(); first += 2 * half) {
            for (std::size_t k = 0, low = first, high = first + half; k < half; ++k, ++low, ++high) {
                const double x = real[high] * roots.real[half + k] + imaginary[high] * roots.imaginary[half + k];
                const double y = imaginary[high] * roots.real[half + k] - real[high] * roots.imaginary[half + k];
                real[high] = real[low] - x;
                imaginary[high] = imaginary[low] - y;
                real[low] += x;
                imaginary[low] += y;
            }
        }
    }
}

/// By repeated squaring, for a magnitude of at most 1.
void raise_to(double& real, double& imaginary, std::size_t exponent) {
    constexpr double kNegligibleSquare = 1e-60;
    double x = real;
    double y = imaginary;
    real = 1;
    imaginary = 0;
    for (; exponent > 0; exponent /= 2) {
        if (x * x + y * y < kNegligibleSquare) {
            real = imaginary = 0;
            return;
        }
        if (exponent % 2 == 1) {
            const double before = real;
            real = before * x - imaginary * y;
            imaginary = before * y + imaginary * x;
        }
        const double square = x * x - y * y;
        y = 2 * x * y;
        x = square;
    }
}

}  // namespace

std::vector<double> circular_self_convolution(const std::vector<double>& masses, std::size_t count) {
    const Complexes roots = roots_of_unity(masses.size());
    Complexes values{masses, std::vector<double>(masses.size())};
    transform(values, roots);
    for (std::size_t at = 0; at < masses.size(); ++at) raise_to(values.real[at], values.imaginary[at], count);
    transform_back(values, roots);
    for (double& value : values.real) value /= static_cast<double>(masses.size());
    return std::move(values.real);
}

}  // namespace hearsay
