#pragma once

#include <algorithm>
#include <cstdint>

#include "sim/base/named_values.hpp"

namespace hearsay {

/// A weight for each node, scaled to a mean of 1. Equal weights are exactly 1, and take no memory.
class NodeWeights {
public:
    NodeWeights() = default;
    /// `shares` sum to 1.
    explicit NodeWeights(const Numbers& shares) {
        if (std::ranges::min(shares) == std::ranges::max(shares)) return;
        weights_ = shares;
        for (double& weight : weights_) weight *= static_cast<double>(shares.size());
    }

    [[nodiscard]] bool are_equal() const { return weights_.empty(); }
    double operator[](std::uint32_t node) const { return node < weights_.size() ? weights_[node] : 1; }

private:
    Numbers weights_;
};

}  // namespace hearsay
