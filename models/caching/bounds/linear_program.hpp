#pragma once

#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "sim/base/named_values.hpp"

namespace hearsay {

/// Maximises a linear function of non-negative variables, under rows of the form Σ a·x ≤ limit.
class LinearProgram {
public:
    using Terms = std::vector<std::pair<std::size_t, double>>;

    /// Returns the index of the first new variable.
    std::size_t add_variables(std::size_t count, double gain = 0);
    void add_row(const Terms& terms, double limit);

    /// The program must be bounded.
    [[nodiscard]] Numbers maximize() const;

private:
    Numbers gains_;
    Numbers limits_;
    std::vector<int> rows_;
    std::vector<int> columns_;
    Numbers entries_;
};

/// The linear program that divides each level's time among streams. Each stream's y is scaled to be near 1.
class DeliveryProgram {
public:
    DeliveryProgram(const Matrix& ccdf, std::size_t streams)
        : ccdf_(ccdf), scale_(static_cast<double>(streams)), level_rows_(ccdf[0].size()) {
        program.add_variables(1, scale_);
    }

    /// `solve` writes its shares to `levels`. Returns its first variable.
    std::size_t add_stream(Numbers& levels, double unit) {
        const std::size_t first = program.add_variables(level_rows_.size());
        for (std::size_t level = 0; level < level_rows_.size(); ++level)
            level_rows_[level].emplace_back(first + level, unit * scale_);
        streams_.emplace_back(&levels, first, unit);
        return first;
    }

    /// Requires that what the user receives of a stream covers `need`.
    void add_need(std::uint32_t user, std::size_t first, LinearProgram::Terms need) {
        for (std::size_t level = 0; level < level_rows_.size(); ++level)
            need.emplace_back(first + level, -ccdf_[user][level]);
        program.add_row(need, 0);
    }

    Numbers solve() {
        for (const LinearProgram::Terms& row : level_rows_) program.add_row(row, scale_);
        Numbers solution = program.maximize();
        for (const auto& [levels, first, unit] : streams_) {
            levels->clear();
            for (std::size_t level = 0; level < level_rows_.size(); ++level)
                levels->push_back(unit * solution[first + level]);
        }
        return solution;
    }

    static constexpr std::size_t kRate = 0;
    static constexpr double kMaxRows = 40'000;
    LinearProgram program;

private:
    const Matrix& ccdf_;
    double scale_;
    std::vector<LinearProgram::Terms> level_rows_;
    std::vector<std::tuple<Numbers*, std::size_t, double>> streams_;
};

}  // namespace hearsay
