#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include "models/network/graph/graph.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// A value for each link, which starts as T{}. In an implicit graph, only the links that are used take memory.
template <class T>
class LinkTable {
public:
    /// Until this is called, the table is empty.
    void allocate(const Graph& graph) {
        if (graph.is_implicit()) {
            by_sender_.resize(graph.nodes());
        } else {
            by_link_.resize(graph.link_count());
        }
    }
    [[nodiscard]] bool empty() const { return by_link_.empty() && by_sender_.empty(); }

    /// `link` is the graph's number for the link with these ends. The reference lasts until a call for another link.
    /// A value that `is_spent` means the same as T{}, so its memory may go to another link.
    template <class Test>
    T& at(std::uint32_t link, Edge ends, Test is_spent) {
        if (!by_link_.empty()) [[likely]]
            return by_link_[link];
        return find_or_add(ends, is_spent);
    }
    T& at(std::uint32_t link, Edge ends) {
        return at(link, ends, [](const T& value) { return value == T{}; });
    }
    void prefetch(std::uint32_t link) const {
        if (!by_link_.empty()) return prefetch_values<kLinksFetchedAhead>(by_link_.data() + link);
        if (by_sender_.size() > 1) prefetch_bytes(&by_sender_[link / (by_sender_.size() - 1)], sizeof(Row));
    }
    void visit(StateVisit& state) { state.keep("by_link", by_link_, "by_sender", by_sender_); }

private:
    using Entry = std::pair<std::uint32_t, T>;

    using Row = boost::container::small_vector<Entry, 2>;

    template <class Test>
    [[gnu::noinline]] T& find_or_add(Edge ends, Test is_spent) {
        Row& row = by_sender_[ends.from];
        const auto find = [&] { return std::ranges::lower_bound(row, ends.to, {}, &Entry::first); };
        if (const auto entry = find(); entry != row.end() && entry->first == ends.to) return entry->second;
        if (row.size() == row.capacity())
            row.erase(
                std::remove_if(row.begin(), row.end(), [&](const Entry& entry) { return is_spent(entry.second); }),
                row.end());
        return row.insert(find(), {ends.to, T{}})->second;
    }

    std::vector<T> by_link_;
    std::vector<Row> by_sender_;  ///< each row is sorted by receiver
};

}  // namespace hearsay
