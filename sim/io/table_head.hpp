#pragma once

#include <set>

#include "sim/config/settings.hpp"
#include "sim/io/text_table.hpp"

namespace hearsay {

/// What stands above a table's rows of data.
struct TableHead {
    Lines names{};           ///< of the columns; empty if there is no header
    bool has_index = false;  ///< the first column only names the rows, as pandas and R write it
    bool has_rows = false;
};

/// Passes over titles and the header, and stops at the first row of data. If `header` is not given and the text leaves
/// it in doubt, fails with `remedy` as the fix.
TableHead read_head(TextTable& table, std::optional<bool> header, std::string_view remedy);

/// Whether a cell of the current row is neither a number nor missing.
bool is_word(const TextTable& table, std::size_t column);
/// A column's name in lower case, with underscores for its spaces.
std::string plain_name(std::string_view name);
/// The columns whose plain names are among these.
std::vector<std::size_t> columns_named(const Lines& header, const std::set<std::string>& names);
/// Whether pandas gave this name to a row index that had none.
bool names_an_index(std::string_view name);

/// The keys `header` and `separator`.
Parameters table_parameters();
TableFormat read_table_format(const Settings& header, const Settings& separator);
/// The fix, where those keys exist.
constexpr std::string_view kSetHeader = "set \"header\" to true or false";

}  // namespace hearsay
