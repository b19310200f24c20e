#pragma once

#include <optional>
#include "sim/base/named_values.hpp"

namespace hearsay {

/// One axis of a chart.
struct Axis {
    struct Tick {
        double value;
        std::string text;
    };

    /// Sets the range to `limits`, or else to that of these values plus a margin.
    void fit(const Numbers& values);
    [[nodiscard]] bool holds(double value) const { return value >= low && value <= high; }
    /// 0 at the low end and 1 at the high end, clamped to a few axis lengths.
    [[nodiscard]] double place(double value) const;
    /// The inverse of `place`.
    [[nodiscard]] double value_at(double place) const;
    /// Clamps a value to the range that `place` can represent.
    [[nodiscard]] double clamped(double value) const;
    /// The page's script has the same rule, for the ranges that a reader zooms to.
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

/// Labels in one notation: with a unit's prefixes, as plain decimals, or all with powers of ten, as in 2×10⁻⁴.
Lines tick_labels(const Numbers& values, const std::string& unit);

/// Every character that `tick_labels` may use.
constexpr std::string_view kTickCharacters = "0123456789.-+ ×⁻⁰¹²³⁴⁵⁶⁷⁸⁹nµmkMGTPbit/sBe";

}  // namespace hearsay
