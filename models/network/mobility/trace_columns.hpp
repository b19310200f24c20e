#pragma once

#include <set>
#include <unordered_map>
#include "sim/core/types.hpp"
#include "sim/io/table_head.hpp"

namespace hearsay {

// What the files of contacts and of positions have in common.

/// Numbers the nodes of a file, first as they are met and in the end by their sorted names.
class NodeNames {
public:
    struct Numbering {
        std::vector<std::uint32_t> numbers;  ///< the final number for each provisional one
        Lines names;                         ///< by final number
    };

    /// The node's provisional number.
    std::uint32_t add(std::string_view name);
    /// `nodes` is the scenario's count, which may be absent. If every name is a number below it, nodes keep those
    /// numbers.
    [[nodiscard]] Numbering finish(const Settings& nodes) const;

private:
    std::unordered_map<std::string, std::uint32_t> numbers_;
};

/// A number of units, which may be negative, or a date such as 2024-05-01 12:00:00. Empty if it is neither, or is past
/// the clock's range.
std::optional<Time> parse_timestamp(std::string_view text, Time unit);
/// The same for a cell. Fails, naming the line, if it is no time.
Time read_timestamp(const TextTable& table, std::size_t column, Time unit);

/// The names above a table's rows, in lower case and without units such as "(s)".
class ColumnNames {
public:
    explicit ColumnNames(const Lines& header);

    [[nodiscard]] std::size_t size() const { return names_.size(); }
    /// The column with the earliest of these names that any has.
    [[nodiscard]] std::optional<std::size_t> find(const Lines& names) const;
    /// The scenario's `unit`, or else the one in the column's name, or else a second.
    [[nodiscard]] Time time_unit(std::size_t column, const TextTable& table, const Settings& unit) const;
    /// The unit in the column's name. Both fail, at the table's current row, if that is unknown.
    [[nodiscard]] std::optional<Time> time_unit(std::size_t column, const TextTable& table) const;
    [[nodiscard]] double metres_in_unit(std::size_t column, const TextTable& table) const;

private:
    Lines names_;
    Lines units_;
};

/// Moves to the first row, and returns the header: a row of names, or a comment with a name for each column.
TableHead read_trace_head(TextTable& table, std::optional<bool> header);

Parameter time_unit_parameter();

}  // namespace hearsay
