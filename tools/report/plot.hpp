#pragma once

#include <array>
#include <optional>

#include "sim/config/json.hpp"
#include "tools/report/picture.hpp"

namespace hearsay {

/// One axis of a plot.
struct Axis {
    struct Tick {
        double value;
        std::string text;
    };

    /// Sets the range to `limits`, or else to that of these values plus a margin.
    void fit(const Numbers& values);
    /// 0 at the low end and 1 at the high end, clamped to a few axis lengths.
    [[nodiscard]] double place(double value) const;
    /// Clamps a value to the range that `place` can represent.
    [[nodiscard]] double clamped(double value) const;
    [[nodiscard]] std::vector<Tick> ticks(std::size_t max_ticks) const;

    std::string name;   ///< a metric, a swept key or "variant"
    std::string label;  ///< the displayed text
    std::string unit{};
    bool is_log = false;
    std::optional<Numbers> limits{};
    Lines categories{};       ///< for a categorical axis: the names of positions 0, 1, ...
    Lines category_labels{};  ///< their displayed text
    double low = 0;
    double high = 1;
};

/// Okabe and Ito's colours for colour-blind readers, then six of Tol's, and black for what belongs to no variant.
constexpr std::array<const char*, 13> kColours{"0072B2", "D55E00", "009E73", "CC79A7", "E69F00", "56B4E9", "332288",
                                               "999933", "882255", "44AA99", "888888", "AA4499", "000000"};
constexpr std::size_t kNeutralColour = kColours.size() - 1;
constexpr std::size_t kMarkers = 5;

/// Markers and dashes keep a plot readable in greyscale.
struct Style {
    /// Lengths on and off, in line widths; none for a solid line.
    [[nodiscard]] Numbers dashes() const;

    static constexpr std::size_t kDotted = 4;  ///< only for failed runs

    std::size_t colour = 0;
    std::size_t marker = 0;
    std::size_t dash = 0;
};

struct Series {
    enum class Role : std::uint8_t { mean, theory, failed };
    struct Sample {
        double x;
        double y;
        double low = y;  ///< of the 95% band
        double high = y;
        std::string remark{};                 ///< if the mean is not of all runs, or some of them failed
        std::optional<std::size_t> colour{};  ///< if it is not the series' own
        bool has_blown_up = false;            ///< if so, it is ignored when fitting the axis
    };

    std::string name;   ///< in full
    std::string label;  ///< in the legend
    Style style;
    Role role = Role::mean;
    std::vector<Sample> samples{};
};

struct Plot {
    /// `width` is in units of the text's size.
    [[nodiscard]] Picture draw(double width) const;
    /// The series without their samples. The failed runs of a point share one entry.
    [[nodiscard]] std::vector<Series> legend_entries() const;
    [[nodiscard]] std::string as_csv() const;
    [[nodiscard]] std::string as_pgfplots() const;
    /// For the page's script.
    [[nodiscard]] Json as_json() const;

    std::string name;  ///< of its files
    std::string title;
    Axis x;
    Axis y;
    bool shows_final_values = false;  ///< so each sample gets a marker, and a star if it has a remark
    std::optional<double> target{};
    std::vector<Series> series{};
    std::string legend_title{};  ///< what the shortened names have in common
    Lines remarks{};             ///< on runs that failed, and on whatever is not drawn
};

}  // namespace hearsay
