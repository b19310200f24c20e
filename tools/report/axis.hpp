#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/core/named_values.hpp"

namespace hearsay {

/// What one direction of a plot shows, and how far.
struct Axis {
    struct Tick {
        double value;
        std::string text;
    };

    /// Sets the ends to the limits, or else to a little beyond these values.
    void fit(const Numbers& values);
    /// 0 at the low end and 1 at the high one. It stays within a few lengths of the axis.
    [[nodiscard]] double place(double value) const;
    /// The value, or the nearest one that `place` tells apart.
    [[nodiscard]] double within_reach(double value) const;
    [[nodiscard]] std::vector<Tick> ticks(std::size_t most) const;

    std::string name;   ///< a metric, a swept key or "variant"
    std::string label;  ///< what is written beside it
    std::string unit{};
    bool is_log = false;
    std::optional<Numbers> limits{};
    Lines categories{};       ///< if it is not a number: what 0, 1, ... stand for
    Lines category_labels{};  ///< the same, as they are shown
    double low = 0;
    double high = 1;
};

}  // namespace hearsay
