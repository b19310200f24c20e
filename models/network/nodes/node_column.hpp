#pragma once

#include <map>

#include "sim/io/text_table.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

/// The column of a table that says which node a row is about: by a name from the graph's file, or by its position.
class NodeColumn {
public:
    /// `table` must be at its first data row. `settings` may have `node_numbers`.
    NodeColumn(const TextTable& table, std::size_t column, std::size_t nodes, const Settings& settings,
               const RunContext& context);

    /// The node in the table's current row.
    [[nodiscard]] std::uint32_t read(const TextTable& table) const;

private:
    [[nodiscard]] std::optional<std::uint32_t> by_name(const TextTable& table) const;
    [[nodiscard]] std::optional<std::uint32_t> by_position(const TextTable& table) const;
    [[nodiscard]] bool decide_whether_numbers_are_names(TextTable table) const;

    std::size_t column_;
    std::size_t nodes_;
    std::multimap<std::string, std::uint32_t> exact_names_;
    std::multimap<std::string, std::uint32_t> folded_names_;
    bool numbers_are_names_;
};

Parameter node_numbers_parameter();

}  // namespace hearsay
