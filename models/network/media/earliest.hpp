#pragma once

#include <vector>

#include "sim/core/state_visit.hpp"
#include "sim/core/types.hpp"

namespace hearsay {

/// A time for each of some numbered items, and the item whose time is earliest. It is a tournament tree, so a change
/// that leaves an item behind its nearest rival costs one comparison.
class Earliest {
public:
    /// The earliest time. An item that has not been set counts as never.
    [[nodiscard]] Time time() const { return tree_[1]; }
    /// The earliest item; ties go to the lowest number.
    [[nodiscard]] std::uint32_t item() const {
        std::size_t at = 1;
        while (at < leaves()) at = 2 * at + (tree_[2 * at] == tree_[at] ? 0 : 1);
        return static_cast<std::uint32_t>(at - leaves());
    }

    void set(std::uint32_t item, Time time) {
        while (item >= leaves()) grow();
        for (std::size_t at = leaves() + item; at >= 1 && tree_[at] != time; at /= 2) {
            tree_[at] = time;
            time = std::min(time, tree_[at ^ 1U]);
        }
    }

    void visit(StateVisit& state) { state.keep("tree", tree_); }

private:
    [[nodiscard]] std::size_t leaves() const { return tree_.size() / 2; }

    void grow() {
        std::vector<Time> larger(2 * tree_.size(), Time::never());
        std::copy_n(tree_.data() + leaves(), leaves(), larger.data() + tree_.size());
        for (std::size_t at = tree_.size() - 1; at >= 1; --at)
            larger[at] = std::min(larger[2 * at], larger[2 * at + 1]);
        tree_ = std::move(larger);
    }

    std::vector<Time> tree_{Time::never(), Time::never()};  ///< the root is at 1
};

}  // namespace hearsay
