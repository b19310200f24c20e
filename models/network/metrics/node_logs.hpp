#pragma once

#include "sim/config/settings.hpp"
#include "sim/core/state_visit.hpp"

namespace hearsay {

/// A number that nodes log. It becomes a metric, which combines the latest value of each node that has one.
struct LoggedNumber {
    enum class Over : std::uint8_t { mean, sum, min, max };

    std::string name;
    Over over = Over::mean;
    double initial = NAN;  ///< each node's value until it logs one; NaN is none
};

/// Combines nodes' values of one logged number.
struct LogSummary {
    void add(LoggedNumber::Over over, double value);
    [[nodiscard]] double result(LoggedNumber::Over over) const;
    void visit(StateVisit& state) { state.keep("combined", combined, "count", count); }

    double combined = 0;
    std::size_t count = 0;
};

/// The latest value that each node has logged under each name. Different nodes may be written at the same time.
class NodeLogs {
public:
    /// Fails if a name cannot be a metric's.
    void declare(std::vector<LoggedNumber> numbers, std::uint32_t nodes, const Settings& algorithm);

    [[nodiscard]] const std::vector<LoggedNumber>& numbers() const { return numbers_; }
    /// Fails if the name has not been declared.
    [[nodiscard]] std::size_t slot_of(std::string_view name) const;
    void set(std::size_t slot, std::uint32_t node, double value) { values_[slot][node] = value; }
    /// Adds the values of the nodes from `first` up to `end` to a summary for each number.
    void add_to(std::vector<LogSummary>& summaries, std::uint32_t first, std::uint32_t end) const;
    [[nodiscard]] Numbers results(const std::vector<LogSummary>& summaries) const;
    void prefetch(std::uint32_t node) const {
        if (!values_.empty()) __builtin_prefetch(&values_[0][node]);
    }
    [[nodiscard]] std::uint32_t nodes() const { return nodes_; }
    void visit(StateVisit& state) { state.keep("values", values_); }

private:
    std::vector<LoggedNumber> numbers_;
    std::uint32_t nodes_ = 0;
    Matrix values_;  ///< by slot and node
};

}  // namespace hearsay
