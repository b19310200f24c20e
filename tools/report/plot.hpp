#pragma once

#include <span>
#include "tools/chart/chart.hpp"

namespace hearsay {

constexpr std::size_t kMarkers = 5;

/// Markers and dashes keep a plot readable in greyscale.
struct Style {
    static constexpr std::size_t kDotted = 4;  ///< only for failed runs

    std::size_t colour = 0;
    std::size_t marker = 0;
    std::size_t dash = 0;
};

struct Series {
    enum class Role : std::uint8_t { mean, theory, failed };
    struct ColouredSample : Sample {
        std::optional<std::size_t> colour{};  ///< if it is not the series' own
    };

    std::string name;   ///< for files
    std::string label;  ///< in the legend
    Style style;
    Role role = Role::mean;
    std::vector<ColouredSample> samples{};
};

/// The curves or the final values of a plot, before they become marks.
struct Plot {
    [[nodiscard]] Chart describe() const;

    std::string name;  ///< of its files
    std::string title;
    Axis x;
    Axis y;
    bool shows_final_values = false;  ///< so each sample gets a marker, and a star if it has a remark
    std::optional<double> target{};
    std::vector<Series> series{};
    Lines remarks{};  ///< on runs that failed, and on whatever is not drawn
};

/// Fits the axes to the series, and to the target if there is one.
void fit_axes(std::span<const Series* const> series, std::optional<double> target, Axis& x, Axis& y);

/// Gives a categorical axis numbers in place of long labels, and returns the legend entries that explain them.
std::vector<LegendEntry> number_long_categories(Axis& axis, std::size_t first_number = 1);

}  // namespace hearsay
