#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace hearsay {

/// Numbered half-open intervals, filed under keys. Finding the k that contain a point takes O((k + 1) log n).
class IntervalIndex {
public:
    struct Entry {
        std::uint64_t key;
        std::int64_t start;
        std::int64_t end;
        std::size_t number;

        friend auto operator<=>(const Entry&, const Entry&) = default;
    };

    IntervalIndex() = default;
    explicit IntervalIndex(std::vector<Entry> entries) : entries_(std::move(entries)), latest_ends_(entries_.size()) {
        std::ranges::sort(entries_);
        for (std::size_t first = 0; first < entries_.size();) {
            const std::size_t last = range_of(entries_[first].key).second;
            build(first, last);
            first = last;
        }
    }

    /// Calls visit(number) for each interval under this key that contains the point.
    template <class Visit>
    void for_each_at(std::uint64_t key, std::int64_t point, const Visit& visit) const {
        const auto [first, last] = range_of(key);
        search(first, last, point, visit);
    }

private:
    // The entries of one key form an implicit search tree, with the middle one as its root.

    [[nodiscard]] std::pair<std::size_t, std::size_t> range_of(std::uint64_t key) const {
        const auto found = std::ranges::equal_range(entries_, key, {}, &Entry::key);
        return {found.begin() - entries_.begin(), found.end() - entries_.begin()};
    }

    std::int64_t build(std::size_t first, std::size_t last) {
        if (first == last) return 0;
        const std::size_t root = (first + last) / 2;
        return latest_ends_[root] = std::max({entries_[root].end, build(first, root), build(root + 1, last)});
    }

    template <class Visit>
    void search(std::size_t first, std::size_t last, std::int64_t point, const Visit& visit) const {
        const std::size_t root = (first + last) / 2;
        if (first == last || latest_ends_[root] <= point) return;
        search(first, root, point, visit);
        if (entries_[root].start > point) return;
        if (entries_[root].end > point) visit(entries_[root].number);
        search(root + 1, last, point, visit);
    }

    std::vector<Entry> entries_;
    std::vector<std::int64_t> latest_ends_;  ///< of the subtree at each entry
};

}  // namespace hearsay
