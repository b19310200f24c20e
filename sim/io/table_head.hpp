#pragma once

#include <set>

#include "sim/config/settings.hpp"
#include "sim/io/text_table.hpp"

namespace hearsay {

/// The header above a table's data rows.
struct TableHead {
    Lines names{};           ///< column names; empty if there is no header
    bool has_index = false;  ///< the first column only names the rows, as pandas and R write it
    bool has_rows = false;
};

/// Skips titles and the header, up to the first data row. Fails with `remedy` if the header is ambiguous.
TableHead read_head(TextTable& table, std::optional<bool> header, std::string_view remedy);

/// Whether a cell of the current row is neither a number nor missing.
bool is_word(const TextTable& table, std::size_t column);
/// A column's name in lower case, with underscores for its spaces.
std::string plain_name(std::string_view name);
/// The columns whose `plain_name` is in `names`.
std::vector<std::size_t> columns_named(const Lines& header, const std::set<std::string>& names);
/// Whether pandas gave this name to a row index that had none.
bool names_an_index(std::string_view name);

/// The index of each graph node among the `names` from another file, ignoring case. Empty if that file does not use the
/// graph's names. Fails at `key` if it has only some of them, unless those are just numbers.
std::optional<std::vector<std::size_t>> find_nodes_among(const Lines& names, const Lines& nodes, const Settings& key);

Parameters table_parameters();
TableFormat read_table_format(const Settings& header, const Settings& separator);
/// The remedy for readers that have the key `header`.
constexpr std::string_view kSetHeader = "set \"header\" to true or false";

}  // namespace hearsay
