#pragma once

#include <vector>
#include "models/network/graph/graph.hpp"
#include "models/network/mobility/trajectories.hpp"

namespace hearsay {

/// A rectangle with sides along the axes.
struct Box {
    void include(const Position& point) {
        for (std::size_t axis = 0; axis < 2; ++axis) {
            low.at(axis) = std::min(low.at(axis), point.at(axis));
            high.at(axis) = std::max(high.at(axis), point.at(axis));
        }
    }

    Position low;
    Position high;
};

/// The pairs of boxes that come within `distance` of each other along both axes, each with its lower index first.
///
/// The spatial index is a hashed grid, so time is linear in the boxes and the pairs if few boxes are larger than
/// `size`.
std::vector<Edge> find_close_pairs(std::vector<Box> boxes, double distance, double size);

}  // namespace hearsay
