#pragma once

#include <utility>
#include <vector>

#include "sim/base/named_values.hpp"

namespace hearsay {

/// Maximises a linear function of non-negative variables, under rows of the form Σ a·x ≤ limit.
class LinearProgram {
public:
    using Terms = std::vector<std::pair<std::size_t, double>>;

    /// Returns the index of the first new variable.
    std::size_t add_variables(std::size_t count, double gain = 0);
    void add_row(const Terms& terms, double limit);

    /// The program must be bounded.
    [[nodiscard]] Numbers maximize() const;

private:
    Numbers gains_;
    Numbers limits_;
    std::vector<int> rows_;
    std::vector<int> columns_;
    Numbers entries_;
};

}  // namespace hearsay
