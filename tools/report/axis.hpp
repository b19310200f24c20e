#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/base/named_values.hpp"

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

}  // namespace hearsay
