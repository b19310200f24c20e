#include "sim/run/curve_table.hpp"

#include <algorithm>
#include <cmath>

namespace hearsay {

void CurveTable::add(const NamedValues& point) {
    if (columns_.empty()) {
        for (const auto& [name, entry] : point) {
            if (std::holds_alternative<double>(entry)) columns_.push_back(name);
        }
    }
    auto next = point.begin();
    for (const std::string& name : columns_) {
        const bool is_in_order = next != point.end() && next->first == name;
        const double value = is_in_order ? std::get<double>((next++)->second) : point.number(name);
        cells_.push_back(std::isfinite(value) ? value : NAN);
    }
}

void CurveTable::keep_only(const std::function<bool(std::size_t)>& is_kept) {
    const std::size_t width = columns_.size();
    std::size_t kept = 0;
    for (std::size_t row = 0; row < size(); ++row) {
        if (!is_kept(row)) continue;
        for (std::size_t column = 0; column < width; ++column) cells_[kept * width + column] = at(row, column);
        ++kept;
    }
    cells_.resize(kept * width);
}

std::optional<std::size_t> CurveTable::column(std::string_view name) const {
    const auto found = std::ranges::find(columns_, name);
    return found != columns_.end() ? std::optional(static_cast<std::size_t>(found - columns_.begin())) : std::nullopt;
}

NamedValues CurveTable::operator[](std::size_t row) const {
    NamedValues point;
    for (std::size_t column = 0; column < columns_.size(); ++column) point.set(columns_[column], at(row, column));
    return point;
}

}  // namespace hearsay
