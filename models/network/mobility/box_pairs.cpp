#include "models/network/mobility/box_pairs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

namespace hearsay {
namespace {

bool overlap(const Box& a, const Box& b) {
    // Without branches, which could not be predicted.
    return static_cast<bool>(
        static_cast<unsigned>(a.low[0] <= b.high[0]) & static_cast<unsigned>(b.low[0] <= a.high[0]) &
        static_cast<unsigned>(a.low[1] <= b.high[1]) & static_cast<unsigned>(b.low[1] <= a.high[1]));
}

/// Each box is filed under the cell of its low corner. It is at most one cell wide, so it can overlap only the boxes
/// of that cell and the eight around it.
class Grid {
public:
    Grid(const std::vector<Box>& boxes, const std::vector<std::uint32_t>& members, double side)
        : side_(side), starts_(std::bit_ceil(2 * members.size() + 4) + 1), entries_(members.size()) {
        std::vector<Entry> unsorted;
        unsorted.reserve(members.size());
        for (const std::uint32_t member : members) {
            const Box& box = boxes[member];
            ++starts_[bucket_of(
                unsorted.emplace_back(Entry{box, {cell_of(box.low[0]), cell_of(box.low[1])}, member}).cell)];
        }
        std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
        for (const Entry& entry : unsorted) entries_[--starts_[bucket_of(entry.cell)]] = entry;
    }

    /// Each box meets the later ones of its cell and those of the cell above, and three cells of the next column.
    void add_overlapping_pairs(std::vector<Edge>& pairs) const {
        for (std::size_t place = 0; place < entries_.size(); ++place) {
            const Entry& entry = entries_[place];
            const auto [column, row] = entry.cell;
            add_pairs_in_column(entry, {column, row}, 2, place + 1, pairs);
            add_pairs_in_column(entry, {column + 1, row - 1}, 3, std::nullopt, pairs);
        }
    }

private:
    using Cell = std::array<std::int64_t, 2>;
    struct Entry {
        Box box;
        Cell cell;
        std::uint32_t index;
    };

    /// With the boxes of `cells` cells from `lowest` upward, which start at the entry `first` if that is given.
    void add_pairs_in_column(const Entry& entry, Cell lowest, std::size_t cells, std::optional<std::size_t> first,
                             std::vector<Edge>& pairs) const {
        const auto scan = [&](std::size_t from, std::size_t until) {
            for (std::size_t at = from; at < until; ++at) {
                const Entry& other = entries_[at];
                if (!overlap(entry.box, other.box)) continue;
                const bool is_in_cells = other.cell[0] == lowest[0] && other.cell[1] >= lowest[1];
                if (is_in_cells)
                    pairs.push_back({std::min(entry.index, other.index), std::max(entry.index, other.index)});
            }
        };
        const std::size_t buckets = starts_.size() - 1;
        const std::size_t bucket = bucket_of(lowest);
        scan(first.value_or(starts_[bucket]), starts_[std::min(bucket + cells, buckets)]);
        if (bucket + cells > buckets) scan(0, starts_[bucket + cells - buckets]);
    }

    [[nodiscard]] std::int64_t cell_of(double coordinate) const {
        return static_cast<std::int64_t>(std::floor(std::clamp(coordinate / side_, -0x1p50, 0x1p50)));
    }
    /// The cells of one column follow each other, so a search reads few cache lines.
    [[nodiscard]] std::size_t bucket_of(const Cell& cell) const {
        const std::uint64_t column = static_cast<std::uint64_t>(cell[0]) * 0x9e3779b97f4a7c15U >> 32U;
        return (column + static_cast<std::uint64_t>(cell[1])) & (starts_.size() - 2);
    }

    double side_;
    std::vector<std::uint32_t> starts_;  ///< by bucket
    std::vector<Entry> entries_;
};

}  // namespace

std::vector<Edge> find_close_pairs(std::vector<Box> boxes, double distance, double size) {
    constexpr double kMargin = 1.001;  // for rounding errors
    std::vector<std::uint32_t> small;
    std::vector<std::uint32_t> large;
    double side = 0;
    for (std::uint32_t at = 0; at < boxes.size(); ++at) {
        Box& box = boxes[at];
        const double width = std::max(box.high[0] - box.low[0], box.high[1] - box.low[1]);
        const bool is_small = width <= kMargin * size;
        (is_small ? small : large).push_back(at);
        if (is_small) side = std::max(side, width);
        for (double& coordinate : box.high) coordinate += kMargin * distance;
    }

    std::vector<Edge> pairs;
    Grid(boxes, small, kMargin * (side + kMargin * distance)).add_overlapping_pairs(pairs);
    std::vector<std::uint32_t>& earlier = small;
    for (const std::uint32_t box : large) {
        for (const std::uint32_t other : earlier) {
            if (overlap(boxes[box], boxes[other])) pairs.push_back({std::min(box, other), std::max(box, other)});
        }
        earlier.push_back(box);
    }
    return pairs;
}

}  // namespace hearsay
