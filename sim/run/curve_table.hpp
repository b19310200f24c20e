#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <span>

#include "sim/core/state_visit.hpp"

namespace hearsay {

constexpr const char* kUnevenCurveNote =
    "The run was continued from a checkpoint, so its earlier points have a different spacing. Set record.every for "
    "even spacing.";

/// A run's recorded points: a row for each, at eight bytes a metric. The first two columns are rounds and seconds.
class CurveTable {
public:
    CurveTable() = default;
    explicit CurveTable(Lines columns) : columns_(std::move(columns)) {}

    /// Appends a point. The first point defines the columns, unless they are set already; missing values are NaN.
    void add(const NamedValues& point);
    /// Whole rows, in order.
    void add(std::span<const double> cells) { cells_.insert(cells_.end(), cells.begin(), cells.end()); }
    void remove_last() { cells_.resize(cells_.size() - columns_.size()); }
    void keep_only(const std::function<bool(std::size_t row)>& is_kept);

    [[nodiscard]] const Lines& columns() const { return columns_; }
    [[nodiscard]] std::optional<std::size_t> column(std::string_view name) const;
    [[nodiscard]] std::size_t size() const { return columns_.empty() ? 0 : cells_.size() / columns_.size(); }
    [[nodiscard]] double at(std::size_t row, std::size_t column) const {
        return cells_[row * columns_.size() + column];
    }
    [[nodiscard]] double rounds(std::size_t row) const { return at(row, 0); }
    [[nodiscard]] double seconds(std::size_t row) const { return at(row, 1); }
    [[nodiscard]] NamedValues operator[](std::size_t row) const;
    [[nodiscard]] NamedValues back() const { return (*this)[size() - 1]; }

    void visit(StateVisit& state) { state.keep("columns", columns_, "cells", cells_); }

private:
    Lines columns_;
    std::deque<double> cells_;  ///< grows without being copied
};

}  // namespace hearsay
