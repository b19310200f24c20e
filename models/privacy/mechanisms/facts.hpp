#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "sim/base/named_values.hpp"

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
    std::size_t initial_gradients = 0;  ///< extra gradients in a node's first round
    /// The clients of a round, from 1, which the seed fixes beforehand. Empty if every node may work in every round.
    std::function<std::vector<std::uint32_t>(std::uint32_t round)> participants{};
    bool is_built_in = false;            ///< so its number of gradients is known not to depend on the values
    bool timing_changes_counts = false;  ///< the number of gradients can depend on message delays and losses

    std::optional<double> public_smoothness{};  ///< holds for every possible sample
    std::optional<double> seen_smoothness{};    ///< holds for the samples in the data; empty if the loss is not smooth
    std::string obstacle{};                     ///< why no proof covers the run, and what would
    Lines inferred{};                           ///< properties inferred from the private rows
};

}  // namespace hearsay
