#pragma once

#include <cmath>
#include "tools/chart/chart.hpp"

namespace hearsay {

/// One number over a grid of two keys.
struct HeatMap {
    enum class Scale : std::uint8_t { values, differences, ratios };
    struct Key {
        std::string name;
        std::string label;
        std::vector<Json> values;
    };
    struct Cell {
        Json parameters;     ///< has both keys
        double value = NAN;  ///< NaN if no run gave one
        double low = value;
        double high = value;
        std::string remark{};
        bool has_failures = false;  ///< so it cannot be the best cell
        bool is_significant = false;
    };

    /// `range` is the minimum and the maximum that the colours must cover.
    [[nodiscard]] Chart describe(std::pair<double, double> range) const;
    [[nodiscard]] std::string as_csv() const;
    /// Null if every cell has failures, if all are equal, or if they are theory without a direction.
    [[nodiscard]] const Cell* best_cell() const;

    std::string name;  ///< of its files
    std::string title;
    std::string metric;
    std::optional<bool> prefers_higher;
    Scale scale;
    Key x;
    Key y;
    std::vector<Cell> cells{};
    Lines remarks{};
};

}  // namespace hearsay
