#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "sim/core/named_values.hpp"

namespace hearsay {

/// A node uses `blocks` batches of `batch` rows, in turn.
struct BatchCycle {
    std::size_t blocks = 1;
    std::size_t batch = 1;

    friend auto operator<=>(const BatchCycle&, const BatchCycle&) = default;
};

struct NodeFacts {
    std::size_t rows = 1;
    BatchCycle cycle{};
    std::size_t gradients_per_round = 1;  ///< as the algorithm declares
};

/// What an accountant must know of the run.
struct PrivacyFacts {
    std::size_t rounds = 0;  ///< 0 if there is no such limit
    std::size_t dimension = 0;
    std::vector<NodeFacts> nodes{};
    std::size_t initial_gradients = 0;  ///< that a node takes besides, in its first round
    /// The clients of a round, from 1, which the seed fixes beforehand. Empty if every node may work in every round.
    std::function<std::vector<std::uint32_t>(std::uint32_t round)> participants{};
    bool is_built_in = false;  ///< so the algorithm is known never to choose by the values how many gradients it takes
    bool timing_changes_counts = false;  ///< how many gradients a node takes can depend on how messages fare

    std::optional<double> public_smoothness{};  ///< holds for every possible sample
    std::optional<double> seen_smoothness{};    ///< holds for the samples in the data; empty if the loss is not smooth
    std::string obstacle{};                     ///< why no proof covers the run, and what would
    Lines inferred{};                           ///< from the private rows
};

}  // namespace hearsay
